//! The plan itself.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::arch::{Capability, Gencode, Image, Version, list};
use crate::detect::{Origin, Toolkit};
use crate::nvcc::Compression;
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{join, shell_word};

/// Which images are built with which toolkit, and why.
///
/// `Display` gives a summary for people.
#[derive(Clone, Debug)]
pub struct Plan(pub(crate) Decisions);

/// The inside of a [`Plan`].
#[derive(Clone, Debug)]
pub struct Decisions {
    /// The chosen toolkit.
    pub toolkit: Toolkit,
    /// How it was found.
    pub toolkit_origin: Origin,
    /// Where the list came from: a variable's name, `archs`, `native` or `portable`.
    pub origin: String,
    /// That origin with its value, for messages.
    pub asked_by: String,
    /// The pairs of a file with no needs of its own, sorted, each with its reason.
    pub pairs: Vec<(Gencode, String)>,
    /// Each source's pairs, in the request's order. An optional file that is skipped has none.
    pub files: Vec<(PathBuf, Vec<Gencode>)>,
    /// How the images are compressed, unless that is left to nvcc.
    pub compression: Option<Compression>,
    /// Choices that the user might not expect.
    pub notes: Vec<String>,
    /// Whether a GPU in this machine has code that its driver cannot load.
    pub driver_too_old: bool,
    /// The `cubuild` command, if one that can wrap nvcc is installed.
    pub wrapper: Option<PathBuf>,
}

impl Decisions {
    /// The pairs of a file with no needs of its own.
    pub fn gencodes(&self) -> Vec<Gencode> {
        self.pairs.iter().map(|(pair, _)| *pair).collect_vec()
    }
}

impl Plan {
    /// The images of a file with no features of its own, lowest first.
    pub fn images(&self) -> Vec<Image> {
        self.0.pairs.iter().map(|(pair, _)| pair.image).collect_vec()
    }

    /// The images of one source, by the path that it was added with.
    /// An optional file that is skipped has none.
    pub fn images_of(&self, file: impl AsRef<Path>) -> Option<Vec<Image>> {
        let (_, pairs) = self.0.files.iter().find(|(path, _)| path == file.as_ref())?;
        Some(pairs.iter().map(|pair| pair.image).collect_vec())
    }

    /// One `-gencode` flag for each of [`images`](Self::images).
    pub fn flags(&self) -> Vec<String> {
        self.0.pairs.iter().map(|(pair, _)| pair.to_string()).collect_vec()
    }

    /// The image that the driver loads on a GPU, or `None` if the plan does not cover it.
    pub fn image_for(&self, gpu: Capability) -> Option<Image> {
        Image::chosen(self.images(), gpu)
    }

    /// The architecture whose code a GPU runs: the `__CUDA_ARCH__` that its kernels see.
    pub fn compiled_arch_for(&self, gpu: Capability) -> Option<Capability> {
        Gencode::chosen(&self.0.gencodes(), gpu).map(|pair| pair.arch.capability)
    }

    /// Where the list came from: a variable's name, `archs`, `native` or `portable`.
    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    /// Choices that the user might not expect, each with its reason.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// False for prebuilt modules, and under `DOCS_RS` where no toolkit can be used. The plan then has
    /// its images and its release, but its paths are empty.
    pub fn has_toolkit(&self) -> bool {
        !self.nvcc().as_os_str().is_empty()
    }

    /// The nvcc that the flags are for.
    pub fn nvcc(&self) -> &Path {
        &self.0.toolkit.nvcc.path
    }

    /// That toolkit's release.
    pub fn cuda_version(&self) -> Version {
        self.0.toolkit.version()
    }

    /// The folders of that toolkit's headers.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.0.toolkit.include
    }

    /// The folders of that toolkit's libraries.
    pub fn lib_dirs(&self) -> &[PathBuf] {
        &self.0.toolkit.lib
    }

    /// A host compiler that the toolkit supports, for `-ccbin`.
    pub fn host_compiler(&self) -> Option<&Path> {
        let host = self.0.toolkit.host.as_ref().ok()?;
        host.unsupported.is_none().then_some(&host.program)
    }

    /// The variables that have CMake follow this plan, for `cmake::Config::define`. If the
    /// `cubuild` command is on PATH, it becomes CMake's compiler launcher, and caches each source.
    pub fn cmake_defines(&self) -> Vec<(String, String)> {
        let mut defines = Vec::new();
        let mut define = |name: &str, value: &dyn fmt::Display| {
            defines.push((name.to_owned(), value.to_string()));
        };
        let toolkit = &self.0.toolkit;
        define("CMAKE_CUDA_COMPILER", &self.nvcc().display());
        define("CUDAToolkit_ROOT", &toolkit.public_root().display());
        define("CMAKE_CUDA_ARCHITECTURES", &list::spell(&self.images()));
        if let Some(compiler) = self.host_compiler() {
            define("CMAKE_CUDA_HOST_COMPILER", &compiler.display());
        }
        // CMake tests nvcc by linking with it, and nvcc 13.0 from a wheel looks in a missing `lib64`.
        if toolkit.lib == [toolkit.root.join("lib")] {
            define(
                "CMAKE_CUDA_FLAGS_INIT",
                &shell_word(&format!("-L{}", toolkit.lib[0].display())),
            );
        }
        if let Some(wrapper) = &self.0.wrapper {
            define("CMAKE_CUDA_COMPILER_LAUNCHER", &wrapper.display());
        }
        defines
    }

    #[doc(hidden)]
    pub fn decisions(&self) -> &Decisions {
        &self.0
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = &self.0;
        let (version, nvcc) = (self.cuda_version(), self.nvcc().display());
        match self.has_toolkit() {
            true => writeln!(f, "toolkit: CUDA {version}, {nvcc} ({})", plan.toolkit_origin)?,
            false => writeln!(f, "toolkit: none is used; the images are those of CUDA {version}")?,
        }
        write!(f, "list:    {}\nimages:", plan.asked_by)?;
        for (pair, reason) in &plan.pairs {
            write!(f, "\n  {:<13} {reason}", pair.image)?;
        }
        let common = plan.gencodes();
        for (path, pairs) in plan.files.iter().filter(|(_, pairs)| *pairs != common) {
            let images = join(pairs.iter().map(|pair| pair.image), " ");
            let images = if pairs.is_empty() { "skipped" } else { &images };
            write!(f, "\n{}: {images}", path.display())?;
        }
        if let Some(compression) = plan.compression {
            write!(f, "\ncompression: {}", compression.name())?;
        }
        // Another ptxas can add chips that the toolkit does not know.
        let built = common.iter().map(|pair| pair.image.capability());
        let mut chips: Vec<Capability> =
            plan.toolkit.targets.iter().map(|t| t.capability).chain(built).collect_vec();
        sort::all(&mut chips);
        chips.dedup();
        for (label, ptx) in [("machine code for:", false), ("by JIT from PTX: ", true)] {
            let loads =
                |chip: &&Capability| self.image_for(**chip).is_some_and(|i| i.is_ptx() == ptx);
            let covered = join(chips.iter().filter(loads), " ");
            if !covered.is_empty() {
                write!(f, "\n{label} {covered}")?;
            }
        }
        Ok(())
    }
}
