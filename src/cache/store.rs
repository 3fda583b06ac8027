//! The store of finished steps. No failure in here fails a build.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::digest::Digest;
use super::entry::{self, Part};
use super::upkeep::{self, FORMAT, folder_in};
use crate::util::files;
use crate::util::memo::lock;

#[derive(Debug, Default)]
pub struct Cache {
    pub(super) folder: Option<PathBuf>,
    /// The shared cache's limit in bytes. A build's own store keeps what that build used.
    limit: Option<u64>,
    used: Mutex<HashSet<PathBuf>>,
    grew: AtomicBool,
    trouble: Mutex<Option<String>>,
}

impl Cache {
    /// The cache of the `shared` home, with its limit, if that is usable; else `own_store`.
    /// `mine` is any file of this user's.
    pub fn open(shared: Option<(&Path, u64)>, own_store: Option<&Path>, mine: &Path) -> Self {
        let mut cache = Self::default();
        if let Some((home, limit)) = shared {
            let folder = folder_in(home);
            match files::claim_private_folder(&folder, mine) {
                Ok(()) => (cache.folder, cache.limit) = (Some(folder), Some(limit)),
                Err(cause) => cache.complain(&folder, &cause),
            }
        }
        cache.folder =
            cache.folder.or(own_store.map(Path::to_owned)).map(|folder| folder.join(FORMAT));
        cache
    }

    pub fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    fn path_of(&self, key: Digest) -> Option<PathBuf> {
        let hex = key.to_hex();
        let path = self.folder.as_ref()?.join(&hex[..2]).join(&hex[2..]);
        if self.limit.is_none() {
            lock(&self.used).insert(path.clone());
        }
        Some(path)
    }

    pub fn get(&self, key: Digest) -> Option<Vec<Part>> {
        let path = self.path_of(key).filter(|path| path.is_file())?;
        let (mut file, mut bytes) = (fs::File::open(&path).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let parts = entry::decode(key, &bytes)?;
        // Eviction goes by this time. Windows needs the file open for writing to set it.
        let writable =
            if cfg!(windows) { fs::File::options().write(true).open(&path) } else { Ok(file) };
        let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        Some(parts)
    }

    pub fn put(&self, key: Digest, parts: &[Part]) {
        let Some(path) = self.path_of(key) else { return };
        self.grew.store(true, Ordering::Relaxed);
        let folder = path.parent().unwrap_or(&path);
        let bytes = entry::encode(key, parts);
        let write = || fs::create_dir_all(folder).and_then(|()| files::replace(&path, &bytes));
        let written = write().or_else(|_| {
            // Damage can leave a file where a folder belongs, or the reverse.
            let _ = (self.folder.as_ref().map(fs::remove_file), fs::remove_file(folder));
            let _ = fs::remove_dir_all(&path);
            write()
        });
        if let Err(cause) = written {
            self.complain(folder, &cause);
        }
    }

    fn complain(&self, folder: &Path, cause: &io::Error) {
        lock(&self.trouble).get_or_insert_with(|| {
            format!(
                "the cache in `{}` is not kept up: {cause}; set CUBUILD_HOME to another folder, or CUBUILD_CACHE=off",
                folder.display()
            )
        });
    }

    /// Evicts what no longer fits. Returns a note if the cache gave trouble.
    pub fn close(&self, succeeded: bool) -> Option<String> {
        if let Some(folder) = self.folder.as_ref().filter(|_| self.grew.load(Ordering::Relaxed)) {
            match self.limit {
                Some(limit) => upkeep::shrink(folder, limit),
                None if succeeded => upkeep::keep_only(folder, &lock(&self.used)),
                None => {}
            }
        }
        lock(&self.trouble).take()
    }
}
