//! [`Build`]: a crate's settings, and the way from them to its products.

mod checking;
mod compile_commands;
mod flags;
mod host_api;
mod interface;
mod ledger;
#[cfg(feature = "config")]
mod manifest;
mod outputs;
mod pattern;
mod pipeline;
mod publish;
mod request;
mod shared_inputs;
mod signatures_file;
mod source;
mod units;

pub use checking::Checked;
pub use outputs::Built;
pub use pipeline::{Options, Pipeline};
pub use publish::Destination;
pub use source::Source;

use std::path::{Path, PathBuf};

use crate::cargo::Cudart;
use crate::generate::constant::Constant;

/// The settings of one output. Relative paths start at the package's folder.
///
/// ```no_run
/// cubuild::Build::new().file("kernels/saxpy.cu").fatbin("kernels");
/// ```
///
/// Setters never fail: a bad value is reported by the output that needs it.
#[derive(Clone, Debug, Default)]
pub struct Build {
    sources: Vec<Source>,
    includes: Vec<PathBuf>,
    defines: Vec<String>,
    constants: Vec<(String, Constant)>,
    flags: Vec<String>,
    host_flags: Vec<String>,
    std: Option<String>,
    archs: Option<String>,
    min_arch: Option<u32>,
    cuda: Option<String>,
    features: Vec<String>,
    rdc: bool,
    lto: bool,
    device_debug: bool,
    cudart: Cudart,
    libraries: Vec<String>,
    exported: Vec<PathBuf>,
    compile_commands: Option<PathBuf>,
    resource_usage: bool,
    interface: interface::Interface,
    check: crate::Check,
    /// The manifest that the settings were read from.
    manifest: Option<PathBuf>,
}

impl Build {
    /// Settings with no sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `.cu` or `.ptx` source. A static library takes `.cu`, `.c` and `.cpp`.
    ///
    /// `kernels/*.cu` adds a folder's, and `kernels/**/*.cu` those of the folders below it too.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.source(Source::new(path))
    }

    /// Adds several sources.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.sources.extend(paths.into_iter().map(Source::new));
        self
    }

    /// Adds a source that has features, flags or defines of its own.
    pub fn source(&mut self, source: Source) -> &mut Self {
        self.sources.push(source);
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro. The value arrives intact, with its commas, quotes and dollars.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.defines.push(source::define(name, value.into()));
        self
    }

    /// Gives C++ and Rust one constant with one type.
    ///
    /// `constant("TILE", 64u32)` is `cubuild::TILE` and `CUBUILD_CONST_TILE` in
    /// `<cubuild/target.h>`, and `TILE` in the generated Rust module.
    pub fn constant(&mut self, name: &str, value: impl Into<Constant>) -> &mut Self {
        self.constants.retain(|(other, _)| other != name);
        self.constants.push((name.to_owned(), value.into()));
        self
    }

    /// Adds an nvcc flag. `-gencode` and `-arch` flags join the plan.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.flags.push(flag.as_ref().to_owned());
        self
    }

    /// Adds a flag for the host compiler alone.
    pub fn host_flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.host_flags.push(flag.as_ref().to_owned());
        self
    }

    /// Sets the C++ standard, such as `c++20`.
    pub fn std(&mut self, standard: impl AsRef<str>) -> &mut Self {
        self.std = Some(standard.as_ref().to_owned());
        self
    }

    /// Sets the architectures to build when no variable names any, such as `80;90`.
    pub fn archs(&mut self, list: impl AsRef<str>) -> &mut Self {
        self.archs = Some(list.as_ref().to_owned());
        self
    }

    /// Sets the oldest GPU that the code supports, such as 80. Older ones are left out of any list.
    pub fn min_arch(&mut self, capability: u32) -> &mut Self {
        self.min_arch = Some(capability);
        self
    }

    /// Sets the toolkit releases that the code supports, such as `>=12.8`.
    pub fn cuda(&mut self, requirement: impl AsRef<str>) -> &mut Self {
        self.cuda = Some(requirement.as_ref().to_owned());
        self
    }

    /// Declares a feature that every source uses. See [`Source::requires`].
    pub fn requires(&mut self, feature: impl AsRef<str>) -> &mut Self {
        self.features.push(feature.as_ref().to_owned());
        self
    }

    /// Links device code across sources. A `fatbin` is then one module, named like the output.
    pub fn rdc(&mut self, on: bool) -> &mut Self {
        self.rdc = on;
        self
    }

    /// Optimises device code across sources. It implies [`rdc`](Self::rdc), and keeps no PTX.
    pub fn lto(&mut self, on: bool) -> &mut Self {
        self.lto = on;
        self
    }

    /// Builds device code unoptimised and with debug information, as `nvcc -G` does.
    pub fn device_debug(&mut self, on: bool) -> &mut Self {
        self.device_debug = on;
        self
    }

    /// Chooses how a static library gets the CUDA runtime.
    pub fn cudart(&mut self, cudart: Cudart) -> &mut Self {
        self.cudart = cudart;
        self
    }

    /// Links one of the toolkit's libraries, such as `cublas` or `cublas_static`.
    /// `cuda` is the driver's.
    pub fn link(&mut self, library: impl AsRef<str>) -> &mut Self {
        self.libraries.push(library.as_ref().to_owned());
        self
    }

    /// Gives dependent crates a header, or all that a folder holds, in `DEP_<LINKS>_INCLUDE`.
    pub fn export_headers(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.exported.push(path.as_ref().to_owned());
        self
    }

    /// Writes a `compile_commands.json` for clangd. The entries of other outputs and other tools are
    /// kept. In a packaged, vendored or downloaded copy of the crate, nothing is written.
    pub fn compile_commands(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.compile_commands = Some(path.as_ref().to_owned());
        self
    }

    /// Reports each kernel's registers, spills and shared memory.
    pub fn resource_usage(&mut self, on: bool) -> &mut Self {
        self.resource_usage = on;
        self
    }
}
