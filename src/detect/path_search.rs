//! Finding programs on PATH: the crate `which`, looking through a [`Machine`].

use std::ffi::{OsStr, OsString};
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};

use which::WhichConfig;
use which::sys::{Sys, SysMetadata};

use super::machine::{FileType, Machine};
use crate::util::collect::CollectVec;

/// Every program that `name` could mean, in PATH's order. A path means only itself.
pub fn find(machine: &dyn Machine, name: &Path) -> Vec<PathBuf> {
    let search = WhichConfig::new_with_sys(View(machine)).binary_name(name.into());
    search.all_results().map(Iterator::collect).unwrap_or_default()
}

/// The folders of a list such as PATH, made absolute.
pub fn split(machine: &dyn Machine, list: &str) -> Vec<PathBuf> {
    let separator = if machine.is_windows() { ';' } else { ':' };
    let folders = list.split(separator).map(|folder| folder.trim_matches('"'));
    folders.filter(|folder| !folder.is_empty()).map(|f| machine.current_dir().join(f)).collect_vec()
}

struct View<'a>(&'a dyn Machine);

impl SysMetadata for FileType {
    fn is_symlink(&self) -> bool {
        false
    }

    fn is_file(&self) -> bool {
        *self != Self::Folder
    }
}

impl Sys for View<'_> {
    type ReadDirEntry = DirEntry;
    type Metadata = FileType;

    fn is_windows(&self) -> bool {
        self.0.is_windows()
    }

    fn current_dir(&self) -> io::Result<PathBuf> {
        Ok(self.0.current_dir())
    }

    fn home_dir(&self) -> Option<PathBuf> {
        None
    }

    fn env_split_paths(&self, paths: &OsStr) -> Vec<PathBuf> {
        split(self.0, &paths.to_string_lossy())
    }

    fn env_path(&self) -> Option<OsString> {
        self.0.var("PATH")
    }

    /// nvcc cannot start a batch file as its host compiler.
    fn env_path_ext(&self) -> Option<OsString> {
        Some(".exe".into())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileType> {
        self.0.file_type(path).ok_or(io::ErrorKind::NotFound.into())
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileType> {
        self.metadata(path)
    }

    /// It would only change the case of a name to that on the disk.
    fn read_dir(&self, _: &Path) -> io::Result<Box<dyn Iterator<Item = io::Result<DirEntry>>>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// On Windows this is asked only of names without an extension, which do not run.
    fn is_valid_executable(&self, path: &Path) -> io::Result<bool> {
        Ok(!self.is_windows() && self.metadata(path)? == FileType::Program)
    }
}
