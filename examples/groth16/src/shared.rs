//! Words in host memory that clones share: their own, or a part of a file's bytes.

use std::ops::Deref;

use bytes::Bytes;
use rayon::prelude::*;

use crate::scalars::read_words;

/// Always whole words, and aligned as words are.
#[derive(Clone)]
pub(crate) struct SharedWords(Bytes);

impl SharedWords {
    /// The little-endian words of `bytes`: in place if they are an aligned part of `file`, else a copy.
    pub fn read(bytes: &[u8], file: Option<&Bytes>) -> Self {
        if let (Some(file), Ok([_, ..])) = (file, bytemuck::try_cast_slice::<u8, u32>(bytes)) {
            return Self(file.slice_ref(bytes));
        }
        const PIECE: usize = 1 << 18;
        let mut words = vec![0; bytes.len() / 4];
        let pieces = words.par_chunks_mut(PIECE).zip(bytes.par_chunks(4 * PIECE));
        pieces.for_each(|(words, bytes)| read_words(bytes, words));
        words.into()
    }
}

impl From<Vec<u32>> for SharedWords {
    fn from(words: Vec<u32>) -> Self {
        struct Owner(Vec<u32>);
        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Self(Bytes::from_owner(Owner(words)))
    }
}

impl Deref for SharedWords {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }
}
