//! Multi-scalar multiplication over fixed points, by Pippenger's method.

mod buckets;
mod pippenger;
mod plan;
mod shape;
mod sort;
mod table;

use std::marker::PhantomData;

use ark_ec::short_weierstrass::Projective;

pub(crate) use buckets::Output;
pub use buckets::Table;
pub(crate) use pippenger::{Pippenger, Queries};
pub(crate) use plan::build_to_fit;
pub(crate) use shape::{Shape, Workload};
pub(crate) use table::multiply_generator;

use crate::device::Staging;
use crate::error::require;
use crate::{Device, Group, Options, Points, Result, Scalars};

/// Points on a device, ready to be summed with any scalars. They must lie in the group of prime order.
pub struct Msm<G> {
    shape: Shape,
    pippenger: Pippenger,
    staging: Staging,
    outputs: Vec<Output>,
    group: PhantomData<fn() -> G>,
}

impl<G: Group> Msm<G> {
    /// Uploads `points` and precomputes as many multiples as pay off over `options.proofs` runs and fit the memory.
    pub fn new(device: &Device, points: &Points<G>, options: &Options) -> Result<Self> {
        let queries = Queries { points: vec![points.raw.clone()], picks: None };
        build_to_fit(&[queries.workload()], 0, device, options, |shapes| {
            let shape = shapes[0];
            let mut staging = Staging::new(device, points.words().len(), options.pinned)?;
            let pippenger = Pippenger::new(device, &mut staging, &queries, shape, 0, options)?;
            Ok(Self {
                shape,
                outputs: pippenger.outputs()?,
                pippenger,
                staging,
                group: PhantomData,
            })
        })
    }

    /// What is kept on the device.
    pub fn table(&self) -> Table {
        self.pippenger.tables().next().expect("there is one query")
    }

    /// The sum of each point times its scalar.
    pub fn run(&mut self, scalars: &Scalars<G::ScalarField>) -> Result<Projective<G>> {
        let device = &self.pippenger.stream().device().clone();
        require!(
            scalars.len() == self.shape.points,
            "{} scalars for {} points",
            scalars.len(),
            self.shape.points
        );
        require!(scalars.buffer.device().is(device), "the scalars are on another device");
        let scalars = scalars.buffer.span();
        // SAFETY: `Scalars` holds reduced values, and the run ends before the borrows do.
        let queued = unsafe {
            let shape = self.pippenger.start(scalars, usize::MAX);
            shape.and_then(|shape| {
                self.pippenger.finish(&mut self.staging, shape, scalars, &mut self.outputs)
            })
        };
        queued.inspect_err(|_| _ = device.finish())?;
        self.outputs[0].sum()
    }
}
