//! What cust needs to build, link and start. rust-gpu-tools searches in the same way.

use std::path::{Path, PathBuf};

use cubuild::internals::detect::{Probe, Reader};

pub const VARIABLE: &str = "CUDA_LIBRARY_PATH";

pub struct Needs {
    /// The folders that its build script gives the linker. With none, it panics.
    pub folders: Vec<PathBuf>,
    /// The driver's library, or a stub of it, that the linker would take.
    pub library: Option<PathBuf>,
    /// Whether its programs can start.
    pub driver: bool,
}

impl Needs {
    pub fn find(reader: &Reader<'_>) -> Self {
        let folders = if cfg!(windows) { windows_folders(reader) } else { folders(reader) };
        let library = library_in(reader, &folders).or_else(|| system_library(reader));
        Self { folders, library, driver: has_driver(reader) }
    }

    /// What is missing, in the order in which a user would meet it.
    pub fn lacks(&self) -> Vec<&'static str> {
        let needs = [
            (!self.folders.is_empty(), "a toolkit where its build script looks"),
            (self.library.is_some(), "a libcuda to link against"),
            (
                self.driver,
                "the driver's library on this machine, without which its programs do not start",
            ),
        ];
        needs.into_iter().filter(|(met, _)| !met).map(|(_, need)| need).collect()
    }

    pub fn builds(&self) -> bool {
        !self.folders.is_empty() && self.library.is_some()
    }
}

fn folders_in(reader: &Reader<'_>, variable: &str) -> Vec<PathBuf> {
    reader.split_path_list(&reader.untracked(variable).unwrap_or_default())
}

fn folders(reader: &Reader<'_>) -> Vec<PathBuf> {
    let mut roots = folders_in(reader, VARIABLE);
    roots.extend(["/opt/cuda", "/usr/local/cuda"].map(PathBuf::from));
    let versioned = |root: &PathBuf| root.to_string_lossy().starts_with("/usr/local/cuda-");
    roots.extend(reader.list(Path::new("/usr/local")).into_iter().filter(versioned));
    roots.iter().flat_map(|root| folders_under(reader, root)).collect()
}

/// The library folders that cust's build script finds under one root. It knows no other layouts.
pub fn folders_under(reader: &Reader<'_>, root: &Path) -> Vec<PathBuf> {
    let target = root.join("targets/x86_64-linux");
    let layouts = [
        (root.join("lib64"), root.join("lib64")),
        (target.join("include/cuda.h"), target.join("lib")),
    ];
    let found = layouts.into_iter().filter(|(marker, _)| reader.exists(marker));
    found.flat_map(|(_, folder)| [folder.clone(), folder.join("stubs")]).collect()
}

fn windows_folders(reader: &Reader<'_>) -> Vec<PathBuf> {
    let variables = ["CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR"];
    let named = variables.into_iter().filter_map(|name| reader.var(name)).map(PathBuf::from);
    let mut roots = named.chain([PathBuf::from("C:/CUDA")]);
    let root = roots.find(|root| reader.exists(&root.join("include/cuda.h")));
    let folder = root.map(|root| root.join("lib/x64"));
    folder.into_iter().filter(|folder| reader.exists(folder)).collect()
}

pub fn library_in(reader: &Reader<'_>, folders: &[PathBuf]) -> Option<PathBuf> {
    let name = if cfg!(windows) { "cuda.lib" } else { "libcuda.so" };
    folders.iter().map(|folder| folder.join(name)).find(|path| reader.exists(path))
}

/// What Rust's linker, `cc`, finds in its own folders.
fn system_library(reader: &Reader<'_>) -> Option<PathBuf> {
    let linker = reader.which("cc")?;
    let answer = reader.run(&Probe::new(&linker, &["-print-file-name=libcuda.so"])).ok()?;
    Some(PathBuf::from(answer.stdout.trim())).filter(|path| path.is_absolute())
}

/// Whether the loader finds the driver's library.
pub fn has_driver(reader: &Reader<'_>) -> bool {
    if cfg!(windows) {
        return reader.exists(Path::new("C:/Windows/System32/nvcuda.dll"));
    }
    let mut folders = folders_in(reader, "LD_LIBRARY_PATH");
    folders.retain(|folder| !folder.ends_with("stubs"));
    // NixOS has no loader cache.
    folders.push("/run/opengl-driver/lib".into());
    let cache = reader.run(&Probe::new(Path::new("/sbin/ldconfig"), &["-p"])).unwrap_or_default();
    cache.stdout.contains("libcuda.so.1 ")
        || folders.iter().any(|folder| reader.exists(&folder.join("libcuda.so.1")))
}
