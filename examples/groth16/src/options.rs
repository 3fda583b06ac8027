//! Where proofs are made, and with how much memory.

use std::fmt;
use std::sync::Arc;

use crate::{Device, ErrorKind, Result};

/// What does the arithmetic.
#[derive(Clone)]
pub enum Backend {
    /// arkworks, on all cores.
    Cpu,
    /// This project's kernels.
    Device(Device),
}

impl Backend {
    /// The first GPU, or the CPU if the machine has none. A GPU that is present but fails is an error.
    pub fn auto() -> Result<Self> {
        match Device::gpu(0) {
            Err(error) if error.kind() == ErrorKind::NoGpu => Ok(Self::Cpu),
            device => device.map(Self::Device),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("CPU (arkworks)"),
            Self::Device(device) => device.fmt(f),
        }
    }
}

type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// How a [`Prover`](crate::Prover) or an [`Msm`](crate::Msm) uses its GPU.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// A cap on GPU memory, in bytes. Tables shrink to fit it and what is free, and if the key alone is too large it
    /// streams in chunks. Up to a quarter is set aside for the driver's own use. Memory that gains no speed is never
    /// taken.
    pub gpu_memory: Option<usize>,
    /// How many proofs are expected: no table is built that costs more than it saves over them. By default, no end.
    /// With 1, the points go up during the first proof, beside its kernels.
    pub proofs: usize,
    /// How many proofs may be [pending](crate::Pending) at once. Each holds a witness in GPU memory. By default 2.
    pub in_flight: usize,
    /// Whether the key stays on the GPU when it fits. By default it does.
    pub resident: bool,
    /// Whether witnesses and points go up through pinned memory. By default they do.
    pub pinned: bool,
    /// Told of each step of long work, as it starts.
    pub progress: Option<Progress>,
    /// For tests: rounds of batched affine additions, which otherwise only large inputs get.
    #[doc(hidden)]
    pub forced_rounds: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            gpu_memory: None,
            proofs: usize::MAX,
            in_flight: 2,
            resident: true,
            pinned: true,
            progress: None,
            forced_rounds: None,
        }
    }
}

impl Options {
    pub(crate) fn report(&self, step: fmt::Arguments<'_>) {
        if let Some(progress) = &self.progress {
            progress(&step.to_string());
        }
    }
}
