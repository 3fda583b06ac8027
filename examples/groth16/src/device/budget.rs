//! How much memory new buffers may take.

use crate::{Error, ErrorKind};

/// Allocations are rounded up, and the driver loads code and stacks lazily.
pub(super) const SLACK: usize = 192 << 20;

/// The memory that a plan may use.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub bytes: usize,
    /// Absent if the limit is what the GPU has free.
    cap: Option<Cap>,
}

/// A limit that the user set.
#[derive(Clone, Copy)]
pub(super) struct Cap {
    pub bytes: usize,
    /// What buffers hold of it already.
    pub held: usize,
    /// What the driver itself is expected to take.
    pub driver: usize,
}

impl Budget {
    pub(super) fn free(bytes: usize) -> Self {
        Self { bytes, cap: None }
    }

    /// The tighter of this budget and `cap`.
    pub(super) fn under(self, cap: Cap) -> Self {
        let bytes = (cap.bytes - cap.driver.min(cap.bytes / 4)).saturating_sub(cap.held);
        if bytes < self.bytes { Self { bytes, cap: Some(cap) } } else { self }
    }

    /// The error for work that takes at least `needed` bytes.
    pub fn exceeded(&self, needed: usize) -> Error {
        let short =
            |cause| Error::new(ErrorKind::GpuMemory, format!("too little GPU memory: {cause}"));
        match self.cap {
            Some(Cap { bytes, held, driver }) => {
                let needed = needed + held;
                let least = (needed + driver.min(needed.div_ceil(3))).div_ceil(1 << 20);
                let cap = match bytes >> 20 {
                    0 => format!("{bytes} bytes"),
                    mebibytes => format!("{mebibytes} MiB"),
                };
                short(format!("this takes at least {least} MiB, and the cap is {cap}"))
                    .hint(format_args!("pass `--gpu-memory {least}MiB` or more"))
            }
            None => short(format!(
                "this takes at least {} MiB, and {} are free",
                needed.div_ceil(1 << 20),
                self.bytes >> 20
            ))
            .hint("stop other programs that use the GPU, or pass `--backend cpu`"),
        }
    }
}
