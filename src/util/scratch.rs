//! Private temporary folders, and the sweeping of those that killed processes left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::files::{create_folder, create_private_folder, unique_name};
use crate::error::{Error, Result};

/// A folder has this in its name only once it is locked.
const PREFIX: &str = "scratch-cubuild-";

/// A new private folder that is removed when dropped. It is locked for as long as it is in use.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _lock: Option<File>,
}

impl Scratch {
    /// Makes one inside `parent`.
    pub fn new(parent: &Path) -> Result<Self> {
        create_folder(parent)?;
        let name = unique_name();
        let mut path = parent.join(&name);
        create_private_folder(&path).map_err(|cause| Error::io("create", &path, &cause))?;
        let (lock, locked) = (lock(&path), parent.join(format!("scratch-{name}")));
        if lock.is_some() && fs::rename(&path, &locked).is_ok() {
            path = locked;
        }
        Ok(Self { path, _lock: lock })
    }

    /// Removes those in `parent` whose process is gone.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_scratch = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.file_type().is_ok_and(|kind| kind.is_dir());
            if let Some(_lock) = is_scratch.then(|| lock(&entry.path())).flatten() {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// `None` if another process holds the lock, or the system cannot lock a folder.
fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.try_lock().is_ok())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_an_abandoned_folder_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = Scratch::new(parent.path()).unwrap();
        let [abandoned, foreign] =
            [format!("{PREFIX}1"), "cubuild-1".to_owned()].map(|name| parent.path().join(name));
        [&abandoned, &foreign]
            .iter()
            .for_each(|folder| fs::create_dir_all(folder.join("unit-0")).unwrap());
        Scratch::sweep(parent.path());
        assert!(in_use.path().exists() && foreign.exists() && !abandoned.exists());
    }
}
