//! Notices the user's files that change while they are compiled. Each pass reads them at its own
//! moment, so one save could leave the products with old code, or with a mix of old and new.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::digest::Digest;
use super::stamp::Stamp;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::lock;
use crate::util::sort;

/// The user's files that one attempt at a job reads.
#[derive(Debug, Default)]
pub struct Edits {
    /// The folder that relative paths start from.
    base: PathBuf,
    /// Each file, as [`Stamp::describe`] had it when it was first read.
    read: Mutex<HashMap<PathBuf, Option<String>>>,
    /// The files of the attempt before, as they were ahead of this one. A coarse or fast clock
    /// makes a file look newer than the attempt, but cannot make it differ from this.
    before: HashMap<PathBuf, Option<(String, Digest)>>,
}

impl Edits {
    pub fn new(base: &Path) -> Self {
        Self { base: base.to_owned(), ..Self::default() }
    }

    /// Notes that a compiler reads `file`.
    pub fn watch(&self, file: &str) {
        lock(&self.read)
            .entry(self.base.join(file))
            .or_insert_with_key(|path| Stamp::describe(path));
    }

    /// The files that were read.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = lock(&self.read).keys().cloned().collect_vec();
        sort::by(&mut files, &|a, b| a.as_os_str().cmp(b.as_os_str()));
        files
    }

    /// A file that may have come or changed during the attempt, which began at `started` in `scratch`.
    /// No header was at the `missed` places when they were searched.
    pub fn find(&self, started: Stamp, scratch: &Path, missed: &[PathBuf]) -> Option<PathBuf> {
        let is_own = |path: &Path| {
            let real = path.canonicalize().ok().zip(scratch.canonicalize().ok());
            real.is_some_and(|(path, scratch)| path.starts_with(scratch))
        };
        let read = self.files();
        let changed = read.iter().filter(|path| self.has_changed(path, started));
        let came = missed.iter().filter(|path| path.is_file());
        let edited = changed.chain(came).find(|path| !is_own(path))?;
        Some(edited.strip_prefix(&self.base).unwrap_or(edited).to_owned())
    }

    /// Whether `file` may have changed during the attempt, which began at `started`.
    pub fn has_changed(&self, file: &Path, started: Stamp) -> bool {
        let path = self.base.join(file);
        if let Some(before) = self.before.get(&path) {
            return *before != version_of(&path);
        }
        // Not every system stamps a folder that is moved.
        let is_replaced = |first: &Option<String>| *first != Stamp::describe(&path);
        started.is_before_change_of(&path)
            || lock(&self.read).get(&path).is_some_and(is_replaced)
            || started.is_before_move_of(vec![path])
    }

    /// Starts the next attempt from the files as they are now.
    pub fn for_next_attempt(&self) -> Self {
        let version = |path: &PathBuf| (path.clone(), version_of(path));
        Self { before: lock(&self.read).keys().map(version).collect(), ..Self::new(&self.base) }
    }
}

/// The stamp shows an edit that was undone, and the digest one within a tick of the clock.
fn version_of(path: &Path) -> Option<(String, Digest)> {
    Some((Stamp::describe(path)?, files::digest(path)?))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// A moment after which every file looks changed.
    fn long_ago() -> Stamp {
        Stamp::of("".as_ref())
    }

    #[test]
    fn a_file_that_only_looks_new_is_at_rest_in_the_next_attempt() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = folder.path().join("scratch");
        fs::write(folder.path().join("a.h"), "1").unwrap();
        let first = Edits::new(folder.path());
        first.watch("a.h");
        assert_eq!(first.find(long_ago(), &scratch, &[]), Some("a.h".into()));

        let second = first.for_next_attempt();
        second.watch("a.h");
        assert_eq!(second.find(long_ago(), &scratch, &[]), None);
        fs::write(folder.path().join("a.h"), "2").unwrap();
        assert_eq!(second.find(long_ago(), &scratch, &[]), Some("a.h".into()));
    }

    #[test]
    fn the_builds_own_files_are_no_edits_in_any_spelling() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["scratch/target.h", "other/a.h"] {
            files::write(&folder.path().join(name), "1").unwrap();
        }
        let edits = Edits::new(folder.path());
        edits.watch("other/../scratch/target.h");
        assert_eq!(edits.find(long_ago(), &folder.path().join("scratch"), &[]), None);
    }
}
