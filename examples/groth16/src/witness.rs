//! The values of a circuit's variables.

use std::marker::PhantomData;

use rayon::prelude::*;

use crate::curve::SCALAR_WORDS;
use crate::scalars::{from_plain_words, plain_words};
use crate::shared::SharedWords;
use crate::{Curve, Error, Result, Words};

/// One, then the public values, then the private ones.
pub struct Witness<E> {
    /// Plain integers, each below the modulus.
    pub(crate) words: SharedWords,
    /// How many of them are neither zero nor one.
    pub(crate) wide: usize,
    /// A's rows and then B's, times the witness and in Montgomery form, for a key that has no matrix.
    pub(crate) rows: Option<Vec<u32>>,
    curve: PhantomData<E>,
}

impl<E: Curve> Witness<E> {
    /// A witness for a key that holds its constraints, as a zkey does.
    pub fn new(values: &[E::ScalarField]) -> Self {
        Self::checked(plain_words(values).into()).expect("a field's values are below its prime")
    }

    /// All the values.
    pub fn to_vec(&self) -> Vec<E::ScalarField> {
        from_plain_words(&self.words)
    }

    /// From plain integers that nobody has checked.
    pub(crate) fn checked(words: SharedWords) -> Result<Self> {
        // Less is not worth waking another thread.
        const BLOCK: usize = 1 << 16;
        let count_wide = |(block, words): (usize, &[u32])| {
            let mut values = (block * BLOCK..).zip(words.as_chunks::<SCALAR_WORDS>().0);
            values.try_fold(0, |wide, (index, value)| {
                let above_one = value[1..].iter().fold(value[0] >> 1, |any, word| any | word) != 0;
                if E::ScalarField::in_range(value) {
                    Ok(wide + usize::from(above_one))
                } else {
                    Err(index)
                }
            })
        };
        let counts: Vec<_> =
            words.par_chunks(BLOCK * SCALAR_WORDS).enumerate().map(count_wide).collect();
        let wide = counts.into_iter().sum::<std::result::Result<_, usize>>().map_err(|index| {
            Error::input(format_args!("value {index} is out of range: it is not below the prime"))
        })?;
        Ok(Self { words, wide, rows: None, curve: PhantomData })
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len() / SCALAR_WORDS
    }

    pub(crate) fn first(&self, count: usize) -> Vec<E::ScalarField> {
        from_plain_words(&self.words[..count * SCALAR_WORDS])
    }
}
