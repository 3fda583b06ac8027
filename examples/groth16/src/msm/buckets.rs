//! One MSM's points and buckets on the device, and the last few additions on the host.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ark_ec::short_weierstrass::Projective;
use ark_ff::{AdditiveGroup, Zero};

use super::shape::Shape;
use super::sort::Sorter;
use super::table;
use crate::device::constants::POINT_THREADS;
use crate::device::{Buffer, Event, Pinned, Span, Staging, Stream};
use crate::error::require;
use crate::points::RawPoints;
use crate::{Group, GroupId, Result, Words};

/// The points that an MSM keeps on the GPU.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Table {
    /// Whose points they are.
    pub group: GroupId,
    /// Bits in a digit.
    pub window_bits: usize,
    /// Multiples kept of each point. One means the points alone.
    pub rows: usize,
    /// How many pieces the points are uploaded in for each run, or `None` if they stay on the GPU.
    pub streamed_chunks: Option<usize>,
    /// The size on the GPU.
    pub bytes: usize,
    /// The time to upload the points and compute the multiples.
    pub build_time: Duration,
}

/// An MSM's points on the host: all of `points`, or those that `picks` names.
pub(super) struct Source {
    pub points: RawPoints,
    pub picks: Option<Arc<[u32]>>,
}

/// Where one run of an MSM leaves its results on the host.
pub(crate) struct Output {
    /// For each chunk, a few sums for each set of buckets. The last word is set if a point is off its curve.
    words: Pinned,
    shape: Shape,
    pub ready: Event,
}

pub(super) struct Buckets {
    pub stream: Stream,
    pub summary: Table,
    /// The points, if the next run must upload them.
    source: Option<Source>,
    table: Buffer,
    /// The rounds of pairs write to these in turn.
    halves: [Buffer; 2],
    products: Buffer,
    /// The buckets, then a slot for each segment.
    sums: Buffer,
    joins: Buffer,
    results: Buffer,
    /// The curve's b, and then a word that a point off the curve sets.
    check: Buffer,
}

impl Buckets {
    /// If `lazy`, points that need no multiples go up in the first run, while other MSMs keep the GPU busy.
    pub fn new(
        stream: Stream,
        staging: &mut Staging,
        source: Source,
        shape: Shape,
        lazy: bool,
    ) -> Result<Self> {
        let (device, group, started) =
            (stream.device().clone(), source.points.group, Instant::now());
        let [odd, even, products] = shape.round_words(group).map(|words| device.allocate(words));
        let mut buckets = Self {
            summary: Table {
                group,
                window_bits: shape.bits,
                rows: shape.rows(),
                streamed_chunks: shape.streamed.then(|| shape.chunks()),
                bytes: 4 * shape.table_words(group),
                build_time: Duration::ZERO,
            },
            source: Some(source),
            table: device.allocate(shape.table_words(group))?,
            halves: [odd?, even?],
            products: products?,
            sums: device.allocate(shape.sum_words(group, &device))?,
            joins: device.allocate(shape.segments(group, &device))?,
            results: device.allocate(shape.result_words(group))?,
            check: stream.resident(&[group.coefficient_b(), vec![0]].concat())?,
            stream,
        };
        if !shape.streamed && (!lazy || shape.rows() > 1) {
            buckets.upload(staging, 0, shape.points)?;
            table::build(&buckets.stream, group, &shape, &buckets.table, &buckets.sums)?;
        }
        buckets.summary.build_time = started.elapsed();
        Ok(buckets)
    }

    /// Room for the results of `shape`, and of any that is narrowed from it.
    pub fn output(&self, shape: Shape) -> Result<Output> {
        let (device, words) = (self.stream.device(), shape.chunks() * self.results.span().len());
        Ok(Output { words: device.pin(words + 1)?, shape, ready: device.event()? })
    }

    fn fault(&self) -> Span {
        self.check.span().from(self.check.span().len() - 1)
    }

    /// Queues the upload and the check of `count` points from `first` on, unless they are on the device already.
    pub fn upload(&mut self, staging: &mut Staging, first: usize, count: usize) -> Result<()> {
        let Some(Source { points, picks }) = &self.source else { return Ok(()) };
        let (group, words) = (points.group, points.group.affine_words());
        let table = self.table.span().part(0, count * words);
        let copy = |index, out: &mut [u32]| points.copy_to(picks.as_deref(), first + index, out);
        // SAFETY: only this stream uses the table and the check.
        unsafe {
            staging.upload_items(&self.stream, words, &copy, table)?;
            self.stream.check_points(
                group,
                count,
                table,
                count as u32,
                self.check.span(),
                self.fault(),
            )?;
        }
        self.source.take_if(|_| self.summary.streamed_chunks.is_none());
        Ok(())
    }

    /// Bucket accumulation: adds each point that `sorter` lists into its bucket.
    ///
    /// # Safety
    /// This stream follows `upload` and a sort of the same shape, and nothing sorts again until it has passed.
    pub unsafe fn accumulate(&self, sorter: &Sorter, shape: &Shape) -> Result<()> {
        let (stream, group) = (&self.stream, self.summary.group);
        let [mut points, mut entries, offsets, products, sums, joins] = [
            &self.table,
            &sorter.entries,
            &sorter.offsets,
            &self.products,
            &self.sums,
            &self.joins,
        ]
        .map(Buffer::span);
        let segments = shape.segments(group, stream.device()).min(joins.len());
        let (buckets, total) = (shape.buckets() as u32, offsets.part(shape.buckets(), 1));
        // SAFETY: the buffers were sized for this shape or a wider one, and only this stream writes them.
        unsafe {
            for round in 1..=shape.rounds {
                let words = shape.list_length(round) * group.affine_words();
                let out = self.halves[(round - 1) % 2].span().part(0, words);
                let threads = shape.pair_threads(round, group, stream.device());
                let left = (shape.rounds - round) as u32;
                stream.add_pairs(
                    group,
                    threads,
                    threads as u32,
                    points,
                    entries,
                    total,
                    left,
                    products,
                    out,
                )?;
                (points, entries) = (out, Span::NULL);
            }
            let (count, long) =
                (segments as u32, Shape::long_segments(segments, group, stream.device()) as u32);
            stream.clear_empty_buckets(group, shape.buckets(), offsets, buckets, sums)?;
            stream.accumulate_buckets(
                group, segments, count, long, points, entries, offsets, buckets, sums, joins,
            )?;
            for stride in (0..segments.next_power_of_two().ilog2()).step_by(block_bits(group)) {
                let items = segments.div_ceil(1 << stride);
                stream.join_segments(
                    group,
                    items,
                    count,
                    long,
                    1 << stride,
                    offsets,
                    buckets,
                    joins,
                    sums,
                )?;
            }
        }
        Ok(())
    }

    /// Bucket reduction: leaves the results of chunk `chunk` in `output`.
    ///
    /// # Safety
    /// It follows `accumulate` with the same shape, and nothing touches `output` until this stream has passed.
    pub unsafe fn reduce(&self, shape: &Shape, chunk: usize, output: &mut Output) -> Result<()> {
        let (stream, group) = (&self.stream, self.summary.group);
        let (sums, gathered) = (self.sums.span(), self.results.span());
        let (sets, bits, block_bits) = (shape.sets, shape.bits - 1, block_bits(group));
        // SAFETY: as in `accumulate`.
        unsafe {
            let mut done = 0;
            while done < bits {
                let (arrays, half_bits) = (sets * (done + 1), bits - done - 1);
                // Each further step of a launch idles half of its threads, so only those that cannot fill the GPU share one.
                let fills = arrays << half_bits > Shape::wave(group, stream.device());
                let steps = if fills { 1 } else { 1 + half_bits.min(block_bits) };
                let items = arrays << half_bits.max(block_bits);
                stream.reduce_buckets(
                    group,
                    items,
                    bits as u32,
                    done as u32,
                    steps as u32,
                    sums,
                )?;
                done += steps;
            }
            stream.gather_sums(
                group,
                sets * (bits + 1),
                sets as u32,
                bits as u32,
                sums,
                gathered,
            )?;
            let words = shape.result_words(group);
            stream.download(gathered, &mut output.words[chunk * words..][..words])
        }
    }

    /// Ends a run of `shape`, after the last chunk's `reduce`.
    ///
    /// # Safety
    /// Nothing touches `output` until it is ready.
    pub unsafe fn finish(&self, shape: Shape, output: &mut Output) -> Result<()> {
        output.shape = shape;
        let last = output.words.len() - 1;
        // SAFETY: the caller's promise.
        unsafe { self.stream.download(self.fault(), &mut output.words[last..])? };
        self.stream.record(&output.ready)
    }
}

impl Output {
    /// Waits for the run, and gives the MSM's value.
    pub fn sum<G: Group>(&self) -> Result<Projective<G>> {
        self.ready.wait()?;
        require!(self.words.last() == Some(&0), "one of the points is not on its curve");
        Ok(combine_windows(&self.shape, &self.words))
    }
}

/// The log of the points that a block works on.
fn block_bits(group: GroupId) -> usize {
    (POINT_THREADS as usize / group.degree).ilog2() as usize
}

/// Window combination: the MSM's value, from what each chunk left in `results`.
fn combine_windows<G: Group>(shape: &Shape, results: &[u32]) -> Projective<G> {
    let point_words = G::ID.xyzz_words();
    let column = |place: usize| -> Projective<G> {
        results
            .chunks(shape.result_words(G::ID))
            .take(shape.chunks())
            .map(|chunk| from_xyzz::<G>(&chunk[place * point_words..]))
            .sum()
    };
    // Bucket b counts b + 1 times. A set's first sum is of all its buckets, and sum j + 1 is of those whose index has bit j.
    let mut total = Projective::ZERO;
    for set in (0..shape.sets).rev() {
        total.double_in_place();
        for place in (1..shape.bits).rev() {
            total = total.double() + column(set * shape.bits + place);
        }
        total += column(set * shape.bits);
    }
    total
}

fn from_xyzz<G: Group>(words: &[u32]) -> Projective<G> {
    let [x, y, zz, zzz] =
        std::array::from_fn(|i| G::BaseField::read(&words[i * G::BaseField::WORDS..]));
    // With zz as the Jacobian z, the denominators are zz^2 and zz^3 = zzz^2.
    if zz.is_zero() { Projective::ZERO } else { Projective::new_unchecked(x * zz, y * zzz, zz) }
}
