//! A crate's settings as data. `Build`'s setters and the manifest's keys both fill them in.

use std::path::PathBuf;

use super::source::Source;
use crate::abi::check::Check;
use crate::abi::launch::Binding;
use crate::abi::rust_types::RustTypes;
use crate::cargo::Cudart;
use crate::generate::constant::Constant;

/// `Build`'s setters say what each field means.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(super) sources: Vec<Source>,
    pub(super) excluded: Vec<String>,
    pub(super) includes: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) constants: Vec<(String, Constant)>,
    pub(super) flags: Vec<String>,
    pub(super) host_flags: Vec<String>,
    pub(super) std: Option<String>,
    pub(super) archs: Option<String>,
    pub(super) archs_variable: Option<String>,
    pub(super) min_arch: Option<u32>,
    pub(super) cuda: Option<String>,
    pub(super) features: Vec<String>,
    pub(super) preferred: Vec<String>,
    pub(super) rdc: bool,
    pub(super) lto: bool,
    pub(super) device_debug: bool,
    pub(super) cudart: Cudart,
    pub(super) libraries: Vec<String>,
    /// Those of `libraries` that are loaded at their first call.
    pub(super) lazy_libraries: Vec<String>,
    pub(super) compress: Option<bool>,
    pub(super) whole_archive: bool,
    pub(super) no_rpath: bool,
    pub(super) exported: Vec<PathBuf>,
    pub(super) compile_commands: Option<PathBuf>,
    pub(super) resource_usage: bool,
    pub(super) binding: Option<Binding>,
    pub(super) rust_types: RustTypes,
    pub(super) no_host_api: bool,
    pub(super) host_rust_types: RustTypes,
    /// Kinds of finding, each with a pattern of files.
    pub(super) allowed: Vec<(String, String)>,
    pub(super) signatures: Option<PathBuf>,
    pub(super) prebuilt: Option<PathBuf>,
    pub(super) toolkit_optional: bool,
    pub(super) check: Check,
    /// The manifest that the settings were read from.
    pub(super) manifest: Option<PathBuf>,
}
