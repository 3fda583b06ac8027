//! A key on a device, and the proofs that flow through it.
//!
//! A proof takes a slot, uploads its witness on the slot's own stream, and then holds the engine just long enough to
//! queue its kernels behind those of the proof before. Nothing waits for the GPU until the results are wanted.

mod quotient;
mod slots;

use std::iter::{once, repeat_with};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ark_ec::short_weierstrass::Projective;
use rayon::prelude::*;

use self::quotient::Quotient;
use self::slots::{Lease, Slot, Slots};
use crate::curve::SCALAR_WORDS;
use crate::device::{Event, Staging, Stream};
use crate::msm::{self, Pippenger, Queries};
use crate::{Curve, Device, Group, Key, Options, Result, Table, Witness};

/// The queries, in the order of their results and tables.
pub(crate) const QUERIES: [&str; 5] = ["B2", "B1", "A", "L", "H"];
/// So many of them go first. G2's last steps are the longest, and the host multiplies B1 and A while L and H run.
const URGENT_QUERIES: usize = 3;

pub(crate) struct Pipeline {
    engine: Mutex<Engine>,
    slots: Slots,
    pub tables: Vec<Table>,
}

/// What all proofs share, one after another.
struct Engine {
    variables: usize,
    /// Waits for all of each proof, and so times it.
    clock: Stream,
    quotient: Quotient,
    /// One for each sort. The last is H's; the others read the witness.
    msms: Vec<Pippenger>,
}

impl Pipeline {
    pub fn new<E: Curve>(device: &Device, key: &Key<E>, options: &Options) -> Result<Self> {
        let variables = key.variables();
        let (cuts, queries) = rayon::join(
            || key.matrix.as_ref().map(|matrix| matrix.cut_long_rows::<E::ScalarField>(variables)),
            || queries_by_sort(key),
        );
        let matrix = key.matrix.as_deref().zip(cuts.as_ref());
        let after_witness = cuts.as_ref().map_or(2 * key.domain_size(), |cuts| cuts.pieces.len());
        let input_words = (variables + after_witness) * SCALAR_WORDS;
        let in_flight = options.in_flight.max(1);

        let workloads: Vec<_> = queries.iter().map(Queries::workload).collect();
        let fixed = Quotient::bytes(&key.domain, matrix) + in_flight * 4 * input_words;
        msm::build_to_fit(&workloads, fixed, device, options, |shapes| {
            let new_staging = || Staging::new(device, input_words, options.pinned);
            let (clock, mut staging) = (device.stream()?, new_staging()?);
            clock.load_kernels(E::ID)?;
            let quotient = Quotient::new::<E>(&clock, &mut staging, &key.domain, matrix)?;
            let (mut msms, mut urgent) = (Vec::new(), URGENT_QUERIES);
            for (queries, &shape) in queries.iter().zip(shapes) {
                msms.push(Pippenger::new(device, &mut staging, queries, shape, urgent, options)?);
                urgent = urgent.saturating_sub(queries.points.len());
            }
            let mut slots = Vec::new();
            for staging in once(Ok(staging)).chain(repeat_with(new_staging)).take(in_flight) {
                let outputs: Vec<_> = msms.iter().map(Pippenger::outputs).collect::<Result<_>>()?;
                slots.push(Slot::new(
                    device,
                    staging?,
                    input_words,
                    outputs.into_iter().flatten().collect(),
                )?);
            }
            clock.finish()?;
            let tables = msms.iter().flat_map(Pippenger::tables).collect();
            let engine = Mutex::new(Engine { variables, clock, quotient, msms });
            Ok(Self { engine, slots: Slots::new(slots), tables })
        })
    }

    /// Starts a proof. The witness is as long as the key says; `rows` is there if the key has no matrix.
    pub fn submit<E>(&self, witness: &Witness<E>, rows: Option<&[u32]>) -> Result<InFlight<'_>> {
        let mut flight = InFlight { slot: self.slots.take(), queued: None };
        // SAFETY: a slot is idle only once its proof has left the GPU: dropping an `InFlight` waits for that.
        unsafe {
            flight.slot.upload(&[&witness.words, rows.unwrap_or_default()])?;
            let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
            flight.queued = Some(engine.enqueue(&mut flight.slot, witness.wide)?);
        }
        Ok(flight)
    }
}

impl Engine {
    /// Queues a whole proof.
    ///
    /// # Safety
    /// The slot's upload has been queued, its witness has `wide` values above one, and nothing touches the slot until
    /// the proof's end has passed.
    unsafe fn enqueue(&mut self, slot: &mut Slot, wide: usize) -> Result<Queued> {
        self.clock.wait(&slot.uploaded)?;
        let (start, input, last) = (self.clock.mark()?, slot.input.span(), self.msms.len() - 1);
        // SAFETY: the caller's promise; the quotient keeps to H's stream, on which H's sort reads it.
        unsafe {
            // The quotient and the sorts are queued first: once an MSM fills the GPU, small kernels wait long for room.
            let mut runs = Vec::new();
            for (index, msms) in self.msms.iter_mut().enumerate() {
                // It does not wait for all of the proof before, whose last steps leave most of the GPU idle.
                msms.stream().wait(&slot.uploaded)?;
                let (scalars, wide) = match index == last {
                    true => {
                        (self.quotient.enqueue(msms.stream(), input, self.variables)?, usize::MAX)
                    }
                    false => (input, wide),
                };
                runs.push((msms.start(scalars, wide)?, scalars));
            }
            let mut outputs = &mut slot.outputs[..];
            for (msms, (shape, scalars)) in self.msms.iter_mut().zip(runs) {
                let own;
                (own, outputs) = outputs.split_at_mut(msms.tables().count());
                msms.finish(&mut slot.staging, shape, scalars, own)?;
            }
        }
        slot.outputs.iter().try_for_each(|output| self.clock.wait(&output.ready))?;
        Ok(Queued { start, end: self.clock.mark()? })
    }
}

/// Groups the queries by their sort, in the order of [`QUERIES`].
fn queries_by_sort<E: Curve>(key: &Key<E>) -> Vec<Queries> {
    let [b2, b1, a, l, h] =
        [&key.b2.raw, &key.b1.raw, &key.a.raw, &key.l.raw, &key.h.raw].map(Clone::clone);
    let in_b = |&index: &u32| !(b2.is_infinity(index as usize) && b1.is_infinity(index as usize));
    let whole = |points| Queries { points, picks: None };
    // Many variables are absent from B in real circuits. Past a tenth, skipping them pays for a sort of B's own. A
    // sample tells, at an odd stride so that it does not fall in step with a circuit's gadgets.
    let variables = key.variables() as u32;
    let sample = (0..variables).step_by((variables as usize / 1000) | 1);
    if sample.clone().filter(in_b).count() * 10 >= sample.len() * 9 {
        return vec![whole(vec![b2, b1, a, l]), whole(vec![h])];
    }
    let picks: Vec<u32> = (0..variables).into_par_iter().filter(in_b).collect();
    vec![
        Queries { points: vec![b2, b1], picks: Some(picks.into()) },
        whole(vec![a, l]),
        whole(vec![h]),
    ]
}

struct Queued {
    start: Event,
    end: Event,
}

/// A proof that the GPU has been given.
pub(crate) struct InFlight<'a> {
    slot: Lease<'a>,
    queued: Option<Queued>,
}

impl InFlight<'_> {
    /// Waits for the GPU, and gives the time that it spent.
    pub fn wait(&self) -> Result<Duration> {
        match &self.queued {
            Some(queued) => queued.end.wait_since(&queued.start),
            // Only some of the work was queued.
            None => self.slot.uploads.device().finish().map(|()| Duration::ZERO),
        }
    }

    /// Waits for one of [`QUERIES`], which is of group `G`, and gives its sum.
    pub fn sum<G: Group>(&self, query: usize) -> Result<Projective<G>> {
        self.slot.outputs[query].sum()
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        // If the GPU has failed, the slot's next user hears of it too.
        _ = self.wait();
    }
}
