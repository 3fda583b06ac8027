//! Number-theoretic transforms between coefficients, and evaluations in bit-reversed order.

use std::marker::PhantomData;

use ark_ff::{Field, One, Zero};

use crate::curve::SCALAR_WORDS;
use crate::device::constants::NTT_TILE_BITS;
use crate::device::{Buffer, Span, Stream};
use crate::error::require;
use crate::scalars::montgomery_words;
use crate::{Curve, CurveId, Device, Result, Scalars};

/// The kernels index three polynomials with 32 bits.
pub(crate) const LARGEST_LOG_SIZE: u32 = 30;

/// The twiddle factors of one coset, in one direction.
pub(crate) struct Twiddles {
    curve: CurveId,
    log_size: u32,
    unshifted: bool,
    table: Buffer,
}

impl Twiddles {
    /// To `split` on the points `shift * root^i`; made from the inverses of both, to `merge` from them. They are
    /// ready once `stream` has passed.
    pub fn new<E: Curve>(
        stream: &Stream,
        log_size: u32,
        root: E::ScalarField,
        shift: E::ScalarField,
    ) -> Result<Self> {
        let table = stream.device().allocate((SCALAR_WORDS << log_size) + 2 * SCALAR_WORDS)?;
        let seeds = table.span().from(SCALAR_WORDS << log_size);
        // SAFETY: the table is new, and holds 2^log_size scalars before the seeds.
        unsafe {
            stream.upload(&montgomery_words(&[root, shift]), seeds)?;
            stream.make_twiddles(E::ID, 1 << log_size, log_size, seeds, table.span())?;
        }
        Ok(Self { curve: E::ID, log_size, unshifted: shift.is_one(), table })
    }

    /// Coefficients to evaluations, for each of the polynomials that lie end to end in `values`.
    ///
    /// # Safety
    /// `values` is live, holds whole polynomials, and no other stream uses it.
    pub unsafe fn split(&self, stream: &Stream, values: Span) -> Result<()> {
        let (table, unshifted) = (self.table.span(), self.unshifted.into());
        for (low, stages, tiles) in self.passes(values).into_iter().rev() {
            // SAFETY: the tiles cover `values` exactly.
            unsafe {
                stream.split_pass(
                    self.curve,
                    tiles,
                    values,
                    table,
                    self.log_size,
                    low,
                    stages,
                    unshifted,
                )?
            };
        }
        Ok(())
    }

    /// Evaluations to coefficients, times the size.
    ///
    /// # Safety
    /// As for `split`.
    pub unsafe fn merge(&self, stream: &Stream, values: Span) -> Result<()> {
        let (table, unshifted) = (self.table.span(), self.unshifted.into());
        for (low, stages, tiles) in self.passes(values) {
            // SAFETY: the tiles cover `values` exactly.
            unsafe {
                stream.merge_pass(
                    self.curve,
                    tiles,
                    values,
                    table,
                    self.log_size,
                    low,
                    stages,
                    unshifted,
                )?
            };
        }
        Ok(())
    }

    /// Each pass's lowest index bit, stages and tiles. The lowest pass fills a tile; the others share the rest evenly,
    /// in even numbers because a thread takes two stages at a time.
    fn passes(&self, values: Span) -> Vec<(u32, u32, usize)> {
        let (mut passes, mut low) = (Vec::new(), 0);
        while low < self.log_size {
            let left = self.log_size - low;
            let most = NTT_TILE_BITS - 2;
            let share = if low == 0 {
                NTT_TILE_BITS
            } else {
                left.div_ceil(left.div_ceil(most)).next_multiple_of(2)
            };
            let stages = share.min(left);
            passes.push((
                low,
                stages,
                (values.len() / SCALAR_WORDS) >> NTT_TILE_BITS.min(low + stages),
            ));
            low += stages;
        }
        passes
    }
}

/// Transforms of one size over the points `shift * root^i`.
pub struct Ntt<E> {
    stream: Stream,
    forward: Twiddles,
    backward: Twiddles,
    curve: PhantomData<E>,
}

impl<E: Curve> Ntt<E> {
    /// `root` must have order 2^`log_size`. It is an argument because snarkjs and arkworks choose different ones.
    pub fn new(
        device: &Device,
        log_size: u32,
        root: E::ScalarField,
        shift: E::ScalarField,
    ) -> Result<Self> {
        require!(
            log_size <= LARGEST_LOG_SIZE,
            "a transform has at most 2^{LARGEST_LOG_SIZE} points"
        );
        let primitive =
            if log_size == 0 { root.is_one() } else { (-root.pow([1 << (log_size - 1)])).is_one() };
        require!(primitive, "the root does not have order 2^{log_size}");
        require!(!shift.is_zero(), "the shift is zero");
        let (stream, one) = (device.stream()?, E::ScalarField::one());
        let forward = Twiddles::new::<E>(&stream, log_size, root, shift)?;
        let backward = Twiddles::new::<E>(&stream, log_size, one / root, one / shift)?;
        stream.finish()?;
        Ok(Self { stream, forward, backward, curve: PhantomData })
    }

    /// Turns coefficients into evaluations in bit-reversed order.
    pub fn evaluate(&self, values: &mut Scalars<E::ScalarField>) -> Result<()> {
        // SAFETY: the span is one polynomial, borrowed exclusively until the stream finishes.
        unsafe { self.forward.split(&self.stream, self.span_of(values)?)? };
        self.stream.finish()
    }

    /// Turns evaluations in bit-reversed order into coefficients, each times the size.
    pub fn interpolate(&self, values: &mut Scalars<E::ScalarField>) -> Result<()> {
        // SAFETY: as in `evaluate`.
        unsafe { self.backward.merge(&self.stream, self.span_of(values)?)? };
        self.stream.finish()
    }

    fn span_of(&self, values: &Scalars<E::ScalarField>) -> Result<Span> {
        let size = 1usize << self.forward.log_size;
        require!(values.len() == size, "{} values for a transform of {size}", values.len());
        require!(
            values.buffer.device().is(self.stream.device()),
            "the values are on another device"
        );
        Ok(values.buffer.span())
    }
}
