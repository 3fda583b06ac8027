//! Arrays of affine points in host memory.

use std::marker::PhantomData;

use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ec::{AffineRepr, PrimeGroup, ScalarMul};
use ark_ff::AdditiveGroup;
use rayon::prelude::*;

use crate::shared::SharedWords;
use crate::{Backend, Error, Group, GroupId, Result, Words, msm, scalars};

/// Points of a group that only a value names. Clones share the memory.
#[derive(Clone)]
pub(crate) struct RawPoints {
    pub group: GroupId,
    /// Points at infinity that come before the stored ones.
    padding: usize,
    stored: SharedWords,
}

impl RawPoints {
    pub fn len(&self) -> usize {
        self.padding + self.stored.len() / self.group.affine_words()
    }

    #[inline]
    pub fn point(&self, index: usize) -> &[u32] {
        const INFINITY: [u32; 48] = [0; _];
        let words = self.group.affine_words();
        match index.checked_sub(self.padding) {
            Some(index) => &self.stored[index * words..][..words],
            None => &INFINITY[..words],
        }
    }

    pub fn is_infinity(&self, index: usize) -> bool {
        self.point(index).iter().all(|&word| word == 0)
    }

    /// Fills `out` with the points from `first` on: of all, or of those that `picks` names.
    pub fn copy_to(&self, picks: Option<&[u32]>, first: usize, out: &mut [u32]) {
        let words = self.group.affine_words();
        if let (None, Some(first)) = (picks, first.checked_sub(self.padding)) {
            return out.copy_from_slice(&self.stored[first * words..][..out.len()]);
        }
        for (index, place) in (first..).zip(out.chunks_mut(words)) {
            place.copy_from_slice(self.point(picks.map_or(index, |picks| picks[index] as usize)));
        }
    }
}

/// Affine points as the kernels read them: x, then y, in Montgomery form, and all zeros for infinity.
pub struct Points<G> {
    pub(crate) raw: RawPoints,
    group: PhantomData<fn() -> G>,
}

impl<G: Group> Points<G> {
    const WORDS: usize = 2 * G::BaseField::WORDS;

    /// Converts arkworks' points.
    pub fn new(points: &[Affine<G>]) -> Self {
        Self::padded(0, points)
    }

    /// `scalars[i]` times the group's generator.
    pub fn multiples_of_generator(scalars: &[G::ScalarField], backend: &Backend) -> Result<Self> {
        let generator = Projective::<G>::generator();
        let Backend::Device(device) = backend else {
            return Ok(Self::new(&generator.batch_mul(scalars)));
        };
        let (mut multiples, mut step) = (Vec::new(), generator);
        for _byte in 0..32 {
            let mut multiple = Projective::ZERO;
            for _value in 0..256 {
                multiples.push(multiple);
                multiple += step;
            }
            step = multiple;
        }
        let multiples = Self::new(&Projective::batch_convert_to_mul_base(&multiples));
        let words = msm::multiply_generator(
            device,
            G::ID,
            multiples.words(),
            &scalars::plain_words(scalars),
        )?;
        Ok(Self::from_words(0, words.into()))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The points' memory.
    pub fn words(&self) -> &[u32] {
        &self.raw.stored
    }

    /// Converts to arkworks' points.
    pub fn to_vec(&self) -> Vec<Affine<G>> {
        (0..self.len()).into_par_iter().map(|index| Self::decode(self.raw.point(index))).collect()
    }

    /// `points`, after `infinities` points at infinity.
    pub(crate) fn padded(infinities: usize, points: &[Affine<G>]) -> Self {
        let mut words = vec![0; points.len() * Self::WORDS];
        words.par_chunks_mut(Self::WORDS).zip(points).for_each(|(place, point)| {
            if let Some((x, y)) = point.xy() {
                x.write(place);
                y.write(&mut place[G::BaseField::WORDS..]);
            }
        });
        Self::from_words(infinities, words.into())
    }

    /// Fails unless each stored point is on the curve. `name` is for the error.
    pub(crate) fn check(&self, name: &str) -> Result<()> {
        let points = self.words().par_chunks(Self::WORDS).enumerate();
        match points.find_map_first(|(index, point)| Some((index, Self::fault(point)?))) {
            Some((index, fault)) => {
                Err(Error::input(format_args!("point {index} of {name} {fault}")))
            }
            None => Ok(()),
        }
    }

    fn fault(words: &[u32]) -> Option<&'static str> {
        if !words.chunks(G::BaseField::WORDS).all(G::BaseField::in_range) {
            Some("has a coordinate out of range")
        } else if !Self::decode(words).is_on_curve() {
            Some("is not on the curve")
        } else {
            None
        }
    }

    /// `padding` points at infinity, and then `stored`, which nobody need have checked.
    pub(crate) fn from_words(padding: usize, stored: SharedWords) -> Self {
        Self { raw: RawPoints { group: G::ID, padding, stored }, group: PhantomData }
    }

    fn decode(words: &[u32]) -> Affine<G> {
        if words.iter().all(|&word| word == 0) {
            return Affine::identity();
        }
        Affine::new_unchecked(Words::read(words), Words::read(&words[G::BaseField::WORDS..]))
    }
}
