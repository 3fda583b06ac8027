//! One pair of a selection, and why it is there.

use crate::arch::{Capability, Gencode};

/// A `-gencode` pair that is to be built.
#[derive(Clone, Debug)]
pub struct Selected {
    pub pair: Gencode,
    /// The GPU that it is for, which is another chip if the toolkit is older than that GPU.
    pub serves: Capability,
    /// Whether the user asked for exactly this, so that it may not be replaced.
    pub typed: bool,
    pub reason: String,
}
