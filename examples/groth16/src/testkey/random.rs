//! Seeded random values.

use ark_ff::PrimeField;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rayon::prelude::*;

/// Values drawn from one seed, so that results do not depend on the number of cores.
const BLOCK: usize = 3 << 10;

/// `count` scalars that depend only on `seed`.
pub fn random_scalars<F: PrimeField>(count: usize, seed: u64) -> Vec<F> {
    let mut values = vec![F::ZERO; count];
    each_block(&mut values, seed, |block, random| block.fill_with(|| F::rand(random)));
    values
}

pub(super) fn each_block<F: Send>(
    values: &mut [F],
    seed: u64,
    fill: impl Fn(&mut [F], &mut StdRng) + Sync,
) {
    let blocks = values.par_chunks_mut(BLOCK).enumerate();
    blocks.for_each(|(index, block)| {
        fill(block, &mut StdRng::seed_from_u64(seed.rotate_left(32) ^ index as u64))
    });
}
