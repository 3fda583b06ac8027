//! What launchers are generated from.

use crate::abi::rust_types::RustTypes;
use crate::abi::signature::Signatures;
use crate::arch::{Capability, Version};

/// The crate through which generated launchers reach the driver. Your crate depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// cudarc 0.19, with its `driver` feature.
    Cudarc,
    /// cust 0.3.
    Cust,
}

/// What a crate asks of its launchers, and what their errors say of the build.
#[derive(Clone, Debug)]
pub struct Launchers {
    pub binding: Binding,
    pub rust_types: RustTypes,
    /// The release that wrote the PTX. `None` in a skipped build.
    pub toolkit: Option<Version>,
    pub min_arch: Option<Capability>,
}

/// One source, whose Rust module has `IMAGES`, `image_for` and `compiled_arch_for`.
#[derive(Clone, Debug)]
pub struct SourceModule {
    /// Its module's name.
    pub name: String,
    pub signatures: Signatures,
    /// What it needs of a GPU.
    pub features: Vec<String>,
    /// Rust for a function from a capability to the code to load, as seen from a module inside its own.
    pub code_for: String,
}
