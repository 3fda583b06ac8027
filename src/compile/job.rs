//! What is to be compiled, with every choice already made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::arch::{Gencode, Target};
use crate::cache::PathMap;
use crate::detect::{Facts, HostCompiler, Toolkit};
use crate::nvcc::{Flags, Language};
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::sort;

/// One output and its sources.
#[derive(Debug)]
pub struct Job<'a> {
    pub facts: &'a Facts,
    pub toolkit: &'a Toolkit,
    pub host: &'a HostCompiler,
    /// The output's name.
    pub name: &'a str,
    pub output: Output,
    /// Whether device code is linked across sources.
    pub rdc: bool,
    /// Whether that link optimises.
    pub lto: bool,
    /// nvcc's flags for that link.
    pub link_flags: Flags,
    /// The program that makes static libraries, with its own arguments.
    pub archiver: Vec<String>,
    /// The user's include folders.
    pub includes: Vec<String>,
    /// The texts of `<cubuild/target.h>`: one for each set of images.
    pub headers: Vec<String>,
    pub units: Vec<Unit>,
    /// What else goes into a static library.
    pub host_inputs: Vec<HostInput>,
    /// Whether each device pass is to leave PTX, which LTO alone does not.
    pub needs_ptx: bool,
    /// Whether only the observer's results are wanted, so that the sources need not link.
    pub observe_only: bool,
    /// Where `--keep` leaves its files, unless `--keep-dir` says.
    pub keep_dir: PathBuf,
    /// Takes the files that were read or probed for, and the folders where a new one would be found,
    /// whether or not the job succeeds.
    pub watched: &'a Mutex<BTreeSet<String>>,
    /// Where steps are kept when the shared cache is off or unusable.
    pub own_store: Option<PathBuf>,
    /// Set where the job stands in for another build system's call of nvcc.
    pub wrapped: Option<&'a Wrapped>,
}

/// A job that must give what one call of nvcc gives. Each source's flags then say what to make and
/// for which architectures, and cubuild adds no step, header or flag of its own.
#[derive(Debug)]
pub struct Wrapped {
    /// The name to give nvcc for its output.
    pub product: &'static str,
    /// The folders that differ between checkouts.
    pub paths: PathMap,
    /// Whether the module id must be made from this checkout's path.
    pub needs_own_id: bool,
    /// Whether the values of `__FILE__` in a pass can be left out of the front ends' keys.
    pub can_hide_file_names: fn(&PassText<'_>) -> bool,
}

/// What a preprocessing step gave.
#[derive(Debug)]
pub struct PassText<'a> {
    /// Its text, with stand-ins in the line markers.
    pub text: &'a [u8],
    pub args: &'a [String],
    /// The files that it read.
    pub read: &'a [String],
    pub paths: &'a PathMap,
}

impl Job<'_> {
    /// Whether nvcc's module id is in the product, whatever the source says.
    pub fn always_needs_id(&self) -> bool {
        self.output == Output::Library || self.rdc || self.wrapped.is_some()
    }

    /// The folder that the user's relative paths start from.
    pub fn checkout(&self) -> &Path {
        &self.facts.cargo.current_dir
    }

    /// The package, or outside Cargo the folder.
    pub fn owner(&self) -> String {
        match &*self.facts.cargo.package {
            "-" => self.checkout().to_string_lossy().into_owned(),
            package => package.to_owned(),
        }
    }

    /// Those of `paths` that are files.
    pub fn existing(&self, mut paths: Vec<String>) -> Vec<String> {
        paths.retain(|path| self.checkout().join(path).is_file());
        paths
    }
}

/// A translation unit: one source, with its settings.
#[derive(Clone, Debug)]
pub struct Unit {
    /// Its path as the user gave it, which is what `__FILE__` and diagnostics show.
    pub source: String,
    /// The start of its products' file names.
    pub stem: String,
    pub language: Language,
    pub pairs: Vec<Gencode>,
    /// Flags that nvcc interprets.
    pub flags: Flags,
    /// Flags for every run of the host compiler.
    pub host_flags: Vec<String>,
    /// `NAME` or `NAME=value`.
    pub defines: Vec<String>,
    /// Its place in [`Job::headers`].
    pub header: usize,
}

impl Unit {
    /// The virtual architectures that it is compiled for, lowest first.
    pub fn archs(&self) -> Vec<Target> {
        let mut archs: Vec<Target> = self.pairs.iter().map(|pair| pair.arch).collect_vec();
        sort::all(&mut archs);
        archs.dedup();
        archs
    }

    /// The user's flags as the host compiler gets them, by either way.
    pub fn all_host_flags(&self) -> Vec<String> {
        [self.host_flags.clone(), self.flags.for_preprocessor()].concat()
    }

    /// Whether a flag or a define passes `test`, as the text of a source might.
    pub fn any_flag(&self, test: fn(&[u8]) -> bool) -> bool {
        self.all_host_flags().iter().chain(&self.defines).any(|flag| test(flag.as_bytes()))
    }
}

/// A file for a static library that nvcc has no part in.
#[derive(Clone, Debug)]
pub struct HostInput {
    /// Its path as the user gave it.
    pub path: String,
    pub kind: HostKind,
    /// What an object's device code is linked for.
    pub pairs: Vec<Gencode>,
    /// For assembly: the host compiler's flags and defines.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    Object,
    Archive,
    Assembly,
}

impl HostKind {
    /// The kind that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "o" | "obj" => Some(Self::Object),
            "a" | "lib" => Some(Self::Archive),
            "S" | "s" => Some(Self::Assembly),
            _ => None,
        }
    }
}
