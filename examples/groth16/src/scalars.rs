//! Arrays of scalars as plain integers, which is how MSMs cut them into digits.

use std::marker::PhantomData;

use ark_ff::{BigInt, PrimeField};
use rayon::prelude::*;

use crate::curve::{SCALAR_WORDS, read_integer, write_integer};
use crate::device::Buffer;
use crate::{Device, Result};

/// Scalars in a device's memory.
pub struct Scalars<F> {
    pub(crate) buffer: Buffer,
    field: PhantomData<F>,
}

impl<F: PrimeField<BigInt = BigInt<4>>> Scalars<F> {
    /// Copies `values` to `device`.
    pub fn upload(device: &Device, values: &[F]) -> Result<Self> {
        Ok(Self { buffer: device.stream()?.resident(&plain_words(values))?, field: PhantomData })
    }

    /// Copies the scalars back.
    pub fn download(&self) -> Result<Vec<F>> {
        Ok(from_plain_words(&self.buffer.device().stream()?.fetch(self.buffer.span())?))
    }

    pub(crate) fn len(&self) -> usize {
        self.buffer.span().len() / SCALAR_WORDS
    }
}

pub(crate) fn plain_words<F: PrimeField>(values: &[F]) -> Vec<u32> {
    let mut words = vec![0; values.len() * SCALAR_WORDS];
    let places = words.par_chunks_mut(SCALAR_WORDS);
    places
        .zip(values)
        .for_each(|(place, value)| write_integer(value.into_bigint().as_ref(), place));
    words
}

/// The words must hold values below the modulus.
pub(crate) fn from_plain_words<F: PrimeField<BigInt = BigInt<4>>>(words: &[u32]) -> Vec<F> {
    let value = |words| {
        F::from_bigint(read_integer(words)).expect("scalars are checked when they are read")
    };
    // A proof's few public values are not worth waking other threads.
    words.par_chunks(SCALAR_WORDS).with_min_len(1 << 10).map(value).collect()
}

pub(crate) fn montgomery_words<F: crate::Words>(values: &[F]) -> Vec<u32> {
    let mut words = vec![0; values.len() * F::WORDS];
    words.par_chunks_mut(F::WORDS).zip(values).for_each(|(place, value)| value.write(place));
    words
}

/// Fills `words` from little-endian bytes.
#[inline]
pub(crate) fn read_words(bytes: &[u8], words: &mut [u32]) {
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
}
