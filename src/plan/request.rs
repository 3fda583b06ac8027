//! What a crate asks for.

use std::path::PathBuf;

use crate::arch::{Capability, Feature};
use crate::nvcc::Flags;

/// What a build makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// One module per source, with every image.
    #[default]
    Fatbin,
    /// One file per source and machine-code image.
    Cubin,
    /// One file per source and virtual architecture.
    Ptx,
    /// One static library with host code.
    Library,
}

/// What a crate asks for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What is made.
    pub output: Output,
    /// The crate's own list.
    pub archs: Option<String>,
    /// The crate's own variable for the list.
    pub archs_variable: Option<String>,
    /// The oldest GPU that the code supports.
    pub min_arch: Option<Capability>,
    /// The releases that the code supports.
    pub cuda: Option<semver::VersionReq>,
    /// What every file needs.
    pub features: Vec<Feature>,
    /// What every file uses where it can.
    pub preferred: Vec<Feature>,
    /// Whether the images are to be compressed, if the crate says.
    pub compress: Option<bool>,
    /// The flags of every file, from the crate and from nvcc's variables.
    pub flags: Flags,
    /// The sources.
    pub files: Vec<FileRequest>,
}

/// What one source asks for.
#[derive(Clone, Debug, Default)]
pub struct FileRequest {
    /// The source.
    pub path: PathBuf,
    /// What it needs beyond the crate's features.
    pub features: Vec<Feature>,
    /// What it uses where it can, beyond the crate's.
    pub preferred: Vec<Feature>,
    /// Whether it is skipped, rather than an error, when no target has its features.
    pub optional: bool,
    /// Its own flags.
    pub flags: Flags,
}
