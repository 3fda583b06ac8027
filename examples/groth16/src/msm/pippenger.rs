//! Pippenger's method for MSMs that share their scalars, and so one sort. Each has buckets and a stream of its own.

use std::sync::Arc;

use super::buckets::{Buckets, Output, Source, Table};
use super::shape::{Shape, Workload};
use super::sort::Sorter;
use crate::curve::SCALAR_WORDS;
use crate::device::{Buffer, Event, Span, Staging, Stream};
use crate::points::RawPoints;
use crate::{Device, Options, Result};

/// The MSMs' points, on the host. All have the same length.
pub(crate) struct Queries {
    pub points: Vec<RawPoints>,
    /// The indices that count, in rising order, if not all do.
    pub picks: Option<Arc<[u32]>>,
}

impl Queries {
    pub fn workload(&self) -> Workload {
        Workload {
            groups: self.points.iter().map(|points| points.group).collect(),
            points: self.picks.as_ref().map_or(self.points[0].len(), |picks| picks.len()),
            picked: self.picks.is_some(),
        }
    }
}

pub(crate) struct Pippenger {
    shape: Shape,
    /// How many scalars a run may read.
    scalars: usize,
    picks: Option<Buffer>,
    stream: Stream,
    sorted: Event,
    accumulated: Event,
    sorter: Sorter,
    msms: Vec<Buckets>,
}

/// Sorts go before any MSM, since those wait for them.
const SORT_URGENCY: usize = 2;

impl Pippenger {
    /// The first `urgent` of the MSMs go before all that are not.
    pub fn new(
        device: &Device,
        staging: &mut Staging,
        queries: &Queries,
        shape: Shape,
        urgent: usize,
        options: &Options,
    ) -> Result<Self> {
        let (scalars, stream) = (queries.points[0].len(), device.urgent_stream(SORT_URGENCY)?);
        assert!(queries.points.iter().all(|points| points.len() == scalars));
        let picks =
            queries.picks.as_ref().map(|picks| staging.resident(&stream, &[picks])).transpose()?;
        let sorter = Sorter::new(device, queries.points[0].group.curve, shape)?;
        let load = |(index, points): (usize, &RawPoints)| {
            let (count, degree, rows) = (shape.points, points.group.degree, shape.rows());
            options.report(format_args!(
                "loading {count} G{degree} points into a table of {rows} rows"
            ));
            let source = Source { points: points.clone(), picks: queries.picks.clone() };
            let stream = device.urgent_stream((index < urgent).into())?;
            Buckets::new(stream, staging, source, shape, options.proofs == 1)
        };
        let msms = queries.points.iter().enumerate().map(load).collect::<Result<_>>()?;
        Ok(Self {
            shape,
            scalars,
            picks,
            stream,
            sorted: device.event()?,
            accumulated: device.event()?,
            sorter,
            msms,
        })
    }

    pub fn tables(&self) -> impl Iterator<Item = Table> {
        self.msms.iter().map(|msm| msm.summary)
    }

    /// Room for one run's results.
    pub fn outputs(&self) -> Result<Vec<Output>> {
        self.msms.iter().map(|msm| msm.output(self.shape)).collect()
    }

    /// Where the sort runs.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Starts a run after the work on [`Self::stream`], by queueing its first sort. Gives the shape for `finish`.
    ///
    /// # Safety
    /// `scalars` is live and reduced, and at most `wide` of them are neither zero nor one. No other stream writes them
    /// until the run has ended.
    pub unsafe fn start(&mut self, scalars: Span, wide: usize) -> Result<Shape> {
        let shape = self.shape.narrowed(self.msms[0].summary.group.curve, wide);
        // SAFETY: the caller's promise.
        unsafe { self.sort(&shape, scalars, 0)? };
        Ok(shape)
    }

    /// Queues the rest of the run.
    ///
    /// # Safety
    /// It follows `start` on the same scalars, and nothing touches an output until it is ready.
    pub unsafe fn finish(
        &mut self,
        staging: &mut Staging,
        shape: Shape,
        scalars: Span,
        outputs: &mut [Output],
    ) -> Result<()> {
        // SAFETY: each MSM follows its sort, and the next sort follows them all.
        unsafe {
            for chunk in 0..shape.chunks() {
                if chunk > 0 {
                    self.sort(&shape, scalars, chunk)?;
                }
                let points = shape.chunk_range(chunk);
                for (msm, output) in self.msms.iter_mut().zip(&mut *outputs) {
                    msm.upload(staging, points.start, points.len())?;
                    msm.stream.wait(&self.sorted)?;
                    msm.accumulate(&self.sorter, &shape)?;
                    self.stream.follow(&msm.stream, &self.accumulated)?;
                    msm.reduce(&shape, chunk, output)?;
                }
            }
            self.msms.iter().zip(outputs).try_for_each(|(msm, output)| msm.finish(shape, output))
        }
    }

    /// # Safety
    /// As for `start`.
    unsafe fn sort(&self, shape: &Shape, scalars: Span, chunk: usize) -> Result<()> {
        let (scalars, points) =
            (scalars.part(0, self.scalars * SCALAR_WORDS), shape.chunk_range(chunk));
        let (scalars, picks) = match &self.picks {
            Some(picks) => (scalars, picks.span().part(points.start, points.len())),
            None => (scalars.from(points.start * SCALAR_WORDS), Span::NULL),
        };
        // SAFETY: the picks lie among the scalars, and the stream has waited for every reader of the last sort.
        unsafe { self.sorter.enqueue(&self.stream, shape, scalars, picks, points.len())? };
        self.stream.record(&self.sorted)
    }
}
