//! The sort of scalars' digits into bucket lists.

use super::shape::Shape;
use crate::curve::{SCALAR_WORDS, write_integer};
use crate::device::constants::{SCAN_TILE, SORT_TILE};
use crate::device::{Buffer, Span, Stream, Windows};
use crate::{CurveId, Device, Result};

pub(super) struct Sorter {
    modulus: [u32; SCALAR_WORDS],
    /// Bucket b's entries run from `offsets[b]` to `offsets[b + 1]`, once the rounds of pairs have halved them.
    pub offsets: Buffer,
    pub entries: Buffer,
    cursors: Buffer,
    totals: Buffer,
    /// For large sorts: the digits in their bins, and the bins' offsets.
    digits: Buffer,
    bins: Buffer,
}

impl Sorter {
    pub fn new(device: &Device, curve: CurveId, shape: Shape) -> Result<Self> {
        let mut modulus = [0; SCALAR_WORDS];
        write_integer(curve.order(), &mut modulus);
        let counters = shape.tiles() * SCAN_TILE as usize;
        let [digits, bins] = shape.bin_words(device).map(|words| device.allocate(words));
        Ok(Self {
            modulus,
            offsets: device.allocate(counters)?,
            entries: device.allocate(shape.list_length(0))?,
            cursors: device.allocate(counters)?,
            totals: device.allocate(shape.tiles())?,
            digits: digits?,
            bins: bins?,
        })
    }

    /// Sorts the digits of `count` scalars: the first ones, or those that `picks` names.
    ///
    /// # Safety
    /// The spans hold what is named, every scalar is reduced, they make at most the shape's entries, and no other
    /// stream uses this sorter.
    pub unsafe fn enqueue(
        &self,
        stream: &Stream,
        shape: &Shape,
        scalars: Span,
        picks: Span,
        count: usize,
    ) -> Result<()> {
        assert!(count <= shape.chunk);
        let [offsets, entries, cursors, totals, digits, bins] =
            [&self.offsets, &self.entries, &self.cursors, &self.totals, &self.digits, &self.bins]
                .map(Buffer::span);
        let windows = Windows {
            modulus: self.modulus,
            bits: shape.bits as u32,
            count: shape.windows as u32,
            sets: shape.sets as u32,
        };
        let (entries, points) = (entries.part(0, shape.list_length(0)), count as u32);
        // Runs `tally`, which adds to the sizes of `keys` lists, and turns those into cursors and `offsets`.
        let lay_out = |keys: usize, rounds: usize, offsets, tally: &dyn Fn() -> Result<()>| {
            let tiles = (keys + 1).div_ceil(SCAN_TILE as usize);
            // SAFETY: the counters cover whole tiles, and there are no more bins than buckets.
            unsafe {
                stream.fill(cursors.part(0, tiles * SCAN_TILE as usize), 0)?;
                tally()?;
                stream.sum_tiles(tiles, rounds as u32, cursors, totals)?;
                stream.scan_tiles(tiles, rounds as u32, cursors, totals, offsets)
            }
        };
        // SAFETY: `entries` and `digits` have room for every digit of a chunk, and no tile to place exceeds SORT_TILE.
        unsafe {
            if shape.rounds > 0 {
                // Whatever no digit overwrites is padding.
                stream.fill(entries, 0xff)?;
            }
            if !shape.binned(stream.device()) {
                let tally = || stream.count_digits(count, windows, scalars, picks, points, cursors);
                lay_out(shape.buckets(), shape.rounds, offsets, &tally)?;
                return stream
                    .place_digits(count, windows, scalars, picks, points, cursors, entries);
            }
            let shift = bin_shift(shape.buckets());
            let (keys, length) = (shape.buckets().div_ceil(1 << shift), SORT_TILE / windows.count);
            // Counting holds no digits in shared memory, so its tile can be longer.
            let tally = || {
                stream.count_bins(
                    count,
                    4 * length,
                    windows,
                    scalars,
                    picks,
                    points,
                    shift,
                    cursors,
                )
            };
            lay_out(keys, 0, bins, &tally)?;
            stream.fill_bins(
                count, length, windows, scalars, picks, points, shift, cursors, digits,
            )?;

            let total = bins.part(keys, 1);
            let tally =
                || stream.count_binned(shape.entries, SORT_TILE, digits, total, shift, cursors);
            lay_out(shape.buckets(), shape.rounds, offsets, &tally)?;
            stream.place_binned(shape.entries, SORT_TILE, digits, total, shift, cursors, entries)
        }
    }
}

/// The log of the buckets in a bin. Both passes get about as many keys, but no more bins than a block can count.
fn bin_shift(buckets: usize) -> u32 {
    let bits = buckets.next_power_of_two().ilog2();
    bits - (bits / 2).min(SCAN_TILE.ilog2())
}
