//! Whether a file changed after some moment, whatever its modification time claims.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

const SECOND: i128 = 1_000_000_000;

/// A moment on the file system's own clock, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(i128);

impl Stamp {
    /// A moment after every change.
    #[cfg(test)]
    pub const LATEST: Self = Self(i128::MAX);

    /// When `path` last changed. If that is unknown, every file counts as newer.
    pub fn of(path: &Path) -> Self {
        fs::metadata(path).map_or(Self(i128::MIN), |metadata| Self::in_metadata(&metadata))
    }

    /// Whether `path` is gone, or may have changed since this moment.
    pub fn is_before_change_of(self, path: &Path) -> bool {
        let Ok(metadata) = fs::metadata(path) else { return true };
        let link = fs::symlink_metadata(path).unwrap_or_else(|_| metadata.clone());
        self.may_precede(Self::in_metadata(&metadata).max(Self::in_metadata(&link)))
    }

    /// Whether a folder or a link on the way to one of `paths` may have been put there since this
    /// moment. The files in it then keep their old stamps.
    pub fn is_before_move_of(self, mut paths: Vec<PathBuf>) -> bool {
        let mut seen = HashSet::new();
        while let Some(path) = paths.pop() {
            for place in path.ancestors().take_while(|place| seen.insert(place.to_path_buf())) {
                let Ok(metadata) = fs::symlink_metadata(place) else { continue };
                let changed = Self::in_metadata(&metadata);
                // A new entry sets both of a folder's times, and a move only one.
                let was_moved = metadata.is_dir() && Self::at(metadata.modified()) != Some(changed);
                if (was_moved || metadata.is_symlink()) && self.may_precede(changed) {
                    return true;
                }
                paths.extend(metadata.is_symlink().then(|| target_of(place)).flatten());
            }
        }
        false
    }

    fn may_precede(self, Self(changed): Self) -> bool {
        // Some file systems count in whole seconds, or in twos.
        let slack = if changed % SECOND == 0 { 2 * SECOND } else { 0 };
        changed + slack >= self.0
    }

    /// Text that changes whenever the file at `path` does.
    pub fn describe(path: &Path) -> Option<String> {
        let metadata = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        let (size, Self(changed)) = (metadata.len(), Self::in_metadata(&metadata));
        Some(format!("{} {inode} {size} {changed}", path.display()))
    }

    #[cfg(unix)]
    fn in_metadata(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(i128::from(metadata.ctime()) * SECOND + i128::from(metadata.ctime_nsec()))
    }

    #[cfg(not(unix))]
    fn in_metadata(metadata: &Metadata) -> Self {
        Self::at(metadata.modified()).max(Self::at(metadata.created())).unwrap_or(Self(0))
    }

    fn at(time: std::io::Result<SystemTime>) -> Option<Self> {
        Some(Self(time.ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos() as i128))
    }
}

/// Where `link` leads, before any further link is followed.
fn target_of(link: &Path) -> Option<PathBuf> {
    Some(link.parent()?.canonicalize().ok()?.join(fs::read_link(link).ok()?))
}
