//! [`Build`]: the setters, and the calls that make an output.

use std::path::Path;
use std::process;

use super::outputs::{self, Built};
use super::settings::Settings;
use super::source::{self, Source};
use crate::abi::check::Check;
use crate::abi::launch::Binding;
use crate::cargo::Cudart;
use crate::error::Result;
use crate::generate::constant::Constant;
use crate::plan::{Output, Plan};

/// The settings of one output. Relative paths start at the package's folder.
///
/// ```no_run
/// cubuild::Build::new().file("kernels/saxpy.cu").fatbin("kernels");
/// ```
///
/// Setters never fail: a bad value is reported by the output that needs it.
#[derive(Clone, Debug, Default)]
pub struct Build(Settings);

impl Build {
    /// Settings with no sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `.cu` or `.ptx` source. A static library takes `.cu`, `.c`, `.cpp` and `.S`, and
    /// objects and archives that are already built.
    ///
    /// `kernels/*.cu` adds a folder's, and `kernels/**/*.cu` those of the folders below it too.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.source(Source::new(path))
    }

    /// Adds several sources.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.0.sources.extend(paths.into_iter().map(Source::new));
        self
    }

    /// Adds a source that has features, flags or defines of its own.
    pub fn source(&mut self, source: Source) -> &mut Self {
        self.0.sources.push(source);
        self
    }

    /// Takes files out of what the patterns gave, as in `exclude("*_test.cu")`. Without a `/`, it
    /// is a name in any folder. A file that is added by its own name stays.
    pub fn exclude(&mut self, pattern: impl AsRef<Path>) -> &mut Self {
        self.0.excluded.push(pattern.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.0.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro. The value arrives intact, with its commas, quotes and dollars.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.0.defines.push(source::define(name, value.into()));
        self
    }

    /// Gives C++ and Rust one constant with one type.
    ///
    /// `constant("TILE", 64u32)` is `cubuild::TILE` and `CUBUILD_CONST_TILE` in
    /// `<cubuild/target.h>`, and `TILE` in the generated Rust module.
    pub fn constant(&mut self, name: &str, value: impl Into<Constant>) -> &mut Self {
        self.0.constants.retain(|(other, _)| other != name);
        self.0.constants.push((name.to_owned(), value.into()));
        self
    }

    /// Adds an nvcc flag. `-gencode` and `-arch` flags join the plan.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.0.flags.push(flag.as_ref().to_owned());
        self
    }

    /// Adds a flag for the host compiler alone.
    pub fn host_flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.0.host_flags.push(flag.as_ref().to_owned());
        self
    }

    /// Sets the C++ standard, such as `c++20`.
    pub fn std(&mut self, standard: impl AsRef<str>) -> &mut Self {
        self.0.std = Some(standard.as_ref().to_owned());
        self
    }

    /// Sets the architectures to build when no variable names any, such as `80;90`.
    pub fn archs(&mut self, list: impl AsRef<str>) -> &mut Self {
        self.0.archs = Some(list.as_ref().to_owned());
        self
    }

    /// Names the crate's own variable for the list, such as `CUDA_ARCH`. Only `CUBUILD_ARCHS` beats it.
    pub fn archs_variable(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.0.archs_variable = Some(name.as_ref().to_owned());
        self
    }

    /// Sets the oldest GPU that the code supports, such as 80. Older ones are left out of any list.
    pub fn min_arch(&mut self, capability: u32) -> &mut Self {
        self.0.min_arch = Some(capability);
        self
    }

    /// Sets the toolkit releases that the code supports, such as `>=12.8`.
    pub fn cuda(&mut self, requirement: impl AsRef<str>) -> &mut Self {
        self.0.cuda = Some(requirement.as_ref().to_owned());
        self
    }

    /// Declares a feature that every source uses. See [`Source::requires`].
    pub fn requires(&mut self, feature: impl AsRef<str>) -> &mut Self {
        self.0.features.push(feature.as_ref().to_owned());
        self
    }

    /// Declares a feature that every source uses where it can. See [`Source::prefers`].
    pub fn prefers(&mut self, feature: impl AsRef<str>) -> &mut Self {
        self.0.preferred.push(feature.as_ref().to_owned());
        self
    }

    /// Links device code across sources. A `fatbin` is then one module, named like the output.
    pub fn rdc(&mut self, on: bool) -> &mut Self {
        self.0.rdc = on;
        self
    }

    /// Optimises device code across sources. It implies [`rdc`](Self::rdc), and keeps no PTX.
    pub fn lto(&mut self, on: bool) -> &mut Self {
        self.0.lto = on;
        self
    }

    /// Builds device code unoptimised and with debug information, as `nvcc -G` does.
    pub fn device_debug(&mut self, on: bool) -> &mut Self {
        self.0.device_debug = on;
        self
    }

    /// Chooses how a static library gets the CUDA runtime.
    pub fn cudart(&mut self, cudart: Cudart) -> &mut Self {
        self.0.cudart = cudart;
        self
    }

    /// Links one of the toolkit's libraries, such as `cublas` or `cublas_static`.
    /// `cuda` is the driver's. `cudnn`, `nccl`, `cusparseLt`, `cutensor` and `nvshmem_host` are also
    /// looked for outside the toolkit, and bring their headers.
    pub fn link(&mut self, library: impl AsRef<str>) -> &mut Self {
        self.0.libraries.push(library.as_ref().to_owned());
        self
    }

    /// As [`link`](Self::link), but the shared library is loaded at its first call, so the program
    /// starts without it. Where it is absent, its functions return its own error code.
    ///
    /// For `link_lazily("cublas")`, the generated module has `load_cublas() -> Result<(), &str>`,
    /// which asks beforehand. It needs Linux with glibc, on x86-64 or aarch64.
    pub fn link_lazily(&mut self, library: impl AsRef<str>) -> &mut Self {
        self.0.lazy_libraries.push(library.as_ref().to_owned());
        self.link(library)
    }

    /// With `true`, a `fatbin`'s or a static library's images get the toolkit's best compression
    /// that needs no newer driver than the images do. With `false` they get none. By default nvcc
    /// compresses PTX alone.
    pub fn compress(&mut self, on: bool) -> &mut Self {
        self.0.compress = Some(on);
        self
    }

    /// Links every object of a static library, even one that nothing calls, such as a kernel that
    /// registers itself in a constructor.
    pub fn whole_archive(&mut self, on: bool) -> &mut Self {
        self.0.whole_archive = on;
        self
    }

    /// With `false`, programs are not told the folders of the shared libraries that they link.
    pub fn rpath(&mut self, on: bool) -> &mut Self {
        self.0.no_rpath = !on;
        self
    }

    /// Gives dependent crates a header, or all that a folder holds, in `DEP_<LINKS>_INCLUDE`.
    pub fn export_headers(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.0.exported.push(path.as_ref().to_owned());
        self
    }

    /// Writes a `compile_commands.json` for clangd. The entries of other outputs and other tools are
    /// kept. In a packaged, vendored or downloaded copy of the crate, nothing is written.
    pub fn compile_commands(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.0.compile_commands = Some(path.as_ref().to_owned());
        self
    }

    /// Reports each kernel's registers, spills and shared memory.
    pub fn resource_usage(&mut self, on: bool) -> &mut Self {
        self.0.resource_usage = on;
        self
    }

    /// Sets what the check for code that differs between nvcc's passes does with its findings.
    /// `CUBUILD_CHECK` overrides it.
    pub fn check(&mut self, level: Check) -> &mut Self {
        self.0.check = level;
        self
    }

    /// Generates a typed Rust function for each kernel of a `fatbin`, `cubin` or `ptx` output.
    ///
    /// The kernel `saxpy` of `blas.cu` is then launched with
    /// `blas::Module::load(&context)?.saxpy()?.launch(&stream, shape, n, a, &x, &mut y)`.
    pub fn launchers(&mut self, binding: Binding) -> &mut Self {
        self.0.binding = Some(binding);
        self
    }

    /// Has launchers use a `Copy` type of your own for a C++ struct, `__half` or `__nv_bfloat16`,
    /// as in `rust_type("__half", "half::f16")`. Its size and alignment are asserted.
    pub fn rust_type(&mut self, cpp: impl AsRef<str>, rust: impl AsRef<str>) -> &mut Self {
        self.0.rust_types.0.push((cpp.as_ref().to_owned(), rust.as_ref().to_owned()));
        self
    }

    /// With `false`, a static library's `extern "C"` functions are not declared in Rust or in a
    /// header, and the compiler is not asked about them.
    pub fn host_api(&mut self, declare: bool) -> &mut Self {
        self.0.no_host_api = !declare;
        self
    }

    /// Has a static library's Rust declarations use a `Copy` type of your own for a C++ struct,
    /// as in `host_rust_type("float2", "crate::Pair")`. Its size and alignment are asserted.
    pub fn host_rust_type(&mut self, cpp: impl AsRef<str>, rust: impl AsRef<str>) -> &mut Self {
        self.0.host_rust_types.0.push((cpp.as_ref().to_owned(), rust.as_ref().to_owned()));
        self
    }

    /// Allows one kind of the check's findings in files that the crate cannot edit, as in
    /// `allow("layout", "vendor/**/*.cuh")`. A folder stands for all that is in it.
    ///
    /// In a file of your own, write `// cubuild: allow(layout)` at the guard instead.
    pub fn allow(&mut self, kind: impl AsRef<str>, pattern: impl AsRef<Path>) -> &mut Self {
        let pattern = pattern.as_ref().to_string_lossy().into_owned();
        self.0.allowed.push((kind.as_ref().to_owned(), pattern));
        self
    }

    /// Names a committed file that a build under `CUBUILD_UPDATE=1` writes.
    ///
    /// Launchers and `extern "C"` declarations come from it under `DOCS_RS` and `CUBUILD_SKIP`,
    /// and it keeps the launchers of kernels that exist only for other architectures.
    pub fn signatures(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.0.signatures = Some(path.as_ref().to_owned());
        self
    }

    /// Names a committed folder of modules, so that the crate's users need no toolkit.
    ///
    /// A build under `CUBUILD_UPDATE=1` writes it. Later builds take the modules from it while the
    /// sources, headers and settings are the same and the images serve the GPUs that are asked for,
    /// and compile otherwise. `CUBUILD_PREBUILT=verify` rebuilds them and compares the bytes.
    pub fn prebuilt(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.0.prebuilt = Some(folder.as_ref().to_owned());
        self
    }

    /// Skips the output, rather than failing, on a machine with no toolkit. A broken one still fails.
    ///
    /// If it is built, Rust sees `cfg(cubuild_built = "NAME")`, for its own name and each source's.
    pub fn toolkit_optional(&mut self, on: bool) -> &mut Self {
        self.0.toolkit_optional = on;
        self
    }

    /// The settings in the package's `[package.metadata.cubuild]`. Setters can add to them.
    ///
    /// ```no_run
    /// cubuild::Build::from_manifest()?.fatbin("kernels");
    /// # Ok::<(), cubuild::Error>(())
    /// ```
    #[cfg(feature = "config")]
    pub fn from_manifest() -> Result<Self> {
        Self::from_manifest_at(&super::manifest::own_path()?)
    }

    #[doc(hidden)]
    #[cfg(feature = "config")]
    pub fn from_manifest_at(path: &Path) -> Result<Self> {
        super::manifest::read(path).map(Self)
    }

    /// Builds one module for each source, with every image in it, and writes `OUT_DIR/name.rs`.
    ///
    /// There, `kernels/saxpy.cu` is `SAXPY: &[u8]`. On an error this prints it and exits.
    pub fn fatbin(&self, name: &str) -> Built {
        or_exit(outputs::output(&self.0, Output::Fatbin, name, true))
    }

    /// Builds one file of machine code for each source and image, and writes `OUT_DIR/name.rs`.
    ///
    /// There, `saxpy::for_gpu(89)` picks one. On an error this prints it and exits.
    pub fn cubin(&self, name: &str) -> Built {
        or_exit(outputs::output(&self.0, Output::Cubin, name, true))
    }

    /// Builds one PTX file for each source and architecture, and writes `OUT_DIR/name.rs`.
    ///
    /// There, `saxpy::for_gpu(89)` picks one, and `SAXPY: &str` is the lowest. On an error this
    /// prints it and exits.
    pub fn ptx(&self, name: &str) -> Built {
        or_exit(outputs::output(&self.0, Output::Ptx, name, true))
    }

    /// Builds host and device code into a static library, has Cargo link it with all that it needs,
    /// and writes `OUT_DIR/name.rs`. On an error this prints it and exits.
    pub fn static_lib(&self, name: &str) -> Built {
        or_exit(outputs::output(&self.0, Output::Library, name, true))
    }

    /// [`fatbin`](Self::fatbin), returning its error.
    pub fn try_fatbin(&self, name: &str) -> Result<Built> {
        outputs::output(&self.0, Output::Fatbin, name, false)
    }

    /// [`cubin`](Self::cubin), returning its error.
    pub fn try_cubin(&self, name: &str) -> Result<Built> {
        outputs::output(&self.0, Output::Cubin, name, false)
    }

    /// [`ptx`](Self::ptx), returning its error.
    pub fn try_ptx(&self, name: &str) -> Result<Built> {
        outputs::output(&self.0, Output::Ptx, name, false)
    }

    /// [`static_lib`](Self::static_lib), returning its error.
    pub fn try_static_lib(&self, name: &str) -> Result<Built> {
        outputs::output(&self.0, Output::Library, name, false)
    }

    /// Chooses the toolkit and the images, and compiles nothing. It serves those who keep their
    /// own `cc::Build` or CMake. In a build script, Cargo is told what the choice depends on,
    /// and then watches your sources only if you name them.
    ///
    /// With no toolkit it fails, and [the error's kind](crate::Error::kind) says so. Under `DOCS_RS`
    /// and `CUBUILD_SKIP` it answers even then: see [`Plan::has_toolkit`].
    ///
    /// ```no_run
    /// let plan = cubuild::Build::new().min_arch(80).plan()?;
    /// println!("{} {}", plan.nvcc().display(), plan.flags().join(" "));
    /// # Ok::<(), cubuild::Error>(())
    /// ```
    pub fn plan(&self) -> Result<Plan> {
        outputs::plan(&self.0)
    }

    // Public only for the `cubuild` command.
    #[doc(hidden)]
    pub fn settings(&self) -> &Settings {
        &self.0
    }
}

fn or_exit(built: Result<Built>) -> Built {
    built.unwrap_or_else(|error| {
        eprintln!("\nerror: {error}\n");
        process::exit(1)
    })
}
