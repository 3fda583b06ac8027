//! Groth16's set-up, with secrets that everybody knows.

use std::sync::Arc;

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field, PrimeField, batch_inversion};
use ark_groth16::VerifyingKey;
use rayon::prelude::*;

use super::random::random_scalars;
use crate::key::{Basis, Domain};
use crate::matrix::Matrix;
use crate::{Backend, Curve, Group, Key, Options, Points, Result};

/// As in snarkjs, a row of A for each public variable follows the constraints.
pub(super) struct Shape {
    pub constraints: usize,
    /// With the leading one.
    pub public: usize,
    pub log_size: u32,
}

/// Gives each variable's polynomial in A, B or C (0, 1 or 2) at a point, from the Lagrange basis at that point.
type ColumnsAt<'a, F> = &'a dyn Fn(usize, &[F]) -> Vec<F>;

/// `matrix` has the public variables' rows; `columns_at` leaves them out.
pub(super) fn insecure_key<E: Curve>(
    Shape { constraints, public, log_size }: Shape,
    columns_at: ColumnsAt<'_, E::ScalarField>,
    matrix: Matrix,
    backend: &Backend,
    options: &Options,
) -> Result<Key<E>> {
    let secrets = random_scalars::<E::ScalarField>(5, u64::MAX);
    let [tau, alpha, beta, gamma, delta] = std::array::from_fn(|i| secrets[i]);
    let domain = Domain::<E::ScalarField>::new(1 << log_size, Basis::Evaluations)?;
    let (size, one) = (E::ScalarField::from(domain.size() as u64), E::ScalarField::ONE);
    let tau_n = tau.pow([domain.size() as u64]);

    let basis = lagrange(&domain, one, tau, (tau_n - one) / size);
    let [mut a, b, mut l] = [0, 1, 2].map(|matrix| columns_at(matrix, &basis));
    (0..public).for_each(|input| a[input] += basis[constraints + input]);
    let (over_gamma, over_delta) = (one / gamma, one / delta);
    l.par_iter_mut().zip(&a).zip(&b).for_each(|((l, a), b)| *l += beta * a + alpha * b);
    let inputs: Vec<_> = l[..public].iter_mut().map(|l| std::mem::take(l) * over_gamma).collect();
    l.par_iter_mut().for_each(|l| *l *= over_delta);
    // The odd points of the domain of twice the size.
    let h =
        lagrange(&domain, domain.shift, tau, (tau_n.square() - one) / size.double() * over_delta);

    let g1 = |scalar| (E::G1Affine::generator() * scalar).into_affine();
    let g2 = |scalar| (E::G2Affine::generator() * scalar).into_affine();
    let gamma_abc_g1 = inputs.into_iter().map(g1).collect();
    Ok(Key {
        verifying: VerifyingKey {
            alpha_g1: g1(alpha),
            beta_g2: g2(beta),
            gamma_g2: g2(gamma),
            delta_g2: g2(delta),
            gamma_abc_g1,
        },
        beta_g1: g1(beta),
        delta_g1: g1(delta),
        domain,
        matrix: Some(Arc::new(matrix)),
        a: query("A", &a, backend, options)?,
        b1: query("B1", &b, backend, options)?,
        b2: query("B2", &b, backend, options)?,
        l: query("L", &l, backend, options)?,
        h: query("H", &h, backend, options)?,
    })
}

fn query<G: Group>(
    name: &str,
    scalars: &[G::ScalarField],
    backend: &Backend,
    options: &Options,
) -> Result<Points<G>> {
    options.report(format_args!("making the {name} query"));
    Points::multiples_of_generator(scalars, backend)
}

/// `scale * x / (tau - x)` for each x = `shift * root^i`: Lagrange polynomials at `tau`, given the right scale.
fn lagrange<F: PrimeField>(domain: &Domain<F>, shift: F, tau: F, scale: F) -> Vec<F> {
    const BLOCK: usize = 1 << 12;
    let mut values = vec![F::ZERO; domain.size()];
    let over_root = F::ONE / domain.root;
    values.par_chunks_mut(BLOCK).enumerate().for_each(|(index, block)| {
        let mut ratio = tau / shift * over_root.pow([(index * BLOCK) as u64]);
        for value in block {
            *value = ratio - F::ONE;
            ratio *= over_root;
        }
    });
    batch_inversion(&mut values);
    values.par_iter_mut().for_each(|value| *value *= scale);
    values
}
