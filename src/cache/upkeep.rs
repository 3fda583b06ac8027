//! The cache's size: measuring, evicting and clearing.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;

/// Each format has a folder of its own, so that releases can share one home.
pub(super) const FORMAT: &str = "v1";

/// The cache's folder in `home`.
pub fn folder_in(home: &Path) -> PathBuf {
    home.join("cache")
}

/// What the cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of entries.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
}

/// Every entry, with its last use and size. Those that killed builds left half written count too.
fn entries(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let shelves = list(folder).filter(|shelf| shelf.file_type().is_ok_and(|kind| kind.is_dir()));
    let describe = |file: fs::DirEntry| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), file.path()))
    };
    shelves.flat_map(|shelf| list(&shelf.path())).filter_map(describe).collect_vec()
}

/// Measures the cache in `home`.
pub fn usage(home: &Path) -> Usage {
    let entries = entries(&folder_in(home).join(FORMAT));
    Usage { entries: entries.len(), bytes: entries.iter().map(|(_, size, _)| size).sum() }
}

/// Empties the cache in `home`. Builds that are running lose only time.
pub fn clear(home: &Path) -> Result<()> {
    let folder = folder_in(home).join(FORMAT);
    match fs::remove_dir_all(&folder) {
        Err(cause)
            if !matches!(
                cause.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty
            ) =>
        {
            fs::remove_file(&folder).map_err(|_| Error::io("remove", &folder, &cause))
        }
        _ => Ok(()),
    }
}

/// Removes the least recently used entries, to a tenth below the limit so that it is seldom needed.
pub(super) fn shrink(folder: &Path, limit: u64) {
    let mut entries = entries(folder);
    let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
    if total <= limit {
        return;
    }
    sort::all(&mut entries);
    for (_, size, path) in entries {
        if total <= limit - limit / 10 {
            break;
        }
        let _ = fs::remove_file(path);
        total -= size;
    }
}

pub(super) fn keep_only(folder: &Path, used: &HashSet<PathBuf>) {
    for (_, _, path) in entries(folder).into_iter().filter(|(_, _, path)| !used.contains(path)) {
        let _ = fs::remove_file(path);
    }
}
