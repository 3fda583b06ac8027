//! The file that holds every claim on this machine, in the order of their arrival.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::claim::{Claim, now};
use crate::detect::{Machine, System};
use crate::util::collect::CollectVec;

/// Under `CUBUILD_HOME`. The number is the format's version.
pub(super) const FOLDER: &str = "running/v1";
/// After this many milliseconds of silence, an owner's lock is tried.
const QUIET: u64 = 1_000;
/// After this many, an owner that lives counts as suspended, and nobody waits for it.
pub(super) const SUSPENDED: u64 = 20_000;

/// The claims under `home`.
pub fn claims(home: &Path) -> Vec<Claim> {
    let table = Table::new(home.join(FOLDER));
    table.file.exists().then(|| table.edit(&mut |_| {})).flatten().unwrap_or_default()
}

#[derive(Debug)]
pub(super) struct Table {
    pub folder: PathBuf,
    pub file: PathBuf,
}

impl Table {
    pub fn new(folder: PathBuf) -> Self {
        // Machines can share a home, and not their memory.
        let boot = System.read("/proc/sys/kernel/random/boot_id".as_ref()).unwrap_or_default();
        Self { file: folder.join(format!("table-{}", boot.trim())), folder }
    }

    /// Lets `change` see the claims of live owners, alone, and returns what it leaves.
    /// `None` if the file cannot be used, which must stop no build.
    pub fn edit(&self, change: &mut dyn FnMut(&mut Vec<Claim>)) -> Option<Vec<Claim>> {
        let mut file = open(&self.file)?;
        // Its holder may have been suspended.
        let limit = now() + 5_000;
        while let Err(cause) = file.try_lock() {
            if !matches!(cause, TryLockError::WouldBlock) || now() > limit {
                return None;
            }
            thread::sleep(Duration::from_micros(500));
        }
        let mut before = Vec::new();
        let _ = file.read_to_end(&mut before);
        let text = String::from_utf8_lossy(&before);
        let mut claims: Vec<Claim> = text.lines().filter_map(Claim::parse).collect_vec();
        claims.retain(|claim| self.is_live(claim));
        change(&mut claims);
        let after: String = claims.iter().cloned().map(Claim::into_line).collect();
        if after != text {
            let written = file.rewind().and_then(|()| file.write_all(after.as_bytes()));
            let _ = written.and_then(|()| file.set_len(after.len() as u64));
        }
        // A child that is being started shares the lock, so closing would not be enough.
        let _ = file.unlock();
        Some(claims)
    }

    fn is_live(&self, claim: &Claim) -> bool {
        let is_held = |file: File| file.try_lock_shared().is_err();
        match now().abs_diff(claim.seen) {
            ..QUIET => true,
            QUIET..SUSPENDED => File::open(self.folder.join(&claim.owner)).is_ok_and(is_held),
            _ => false,
        }
    }

    /// Removes what killed processes and earlier boots left.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if age(&path) > 86_400_000 && File::open(&path).is_ok_and(|it| it.try_lock().is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

pub(super) fn open(path: &Path) -> Option<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path).ok()
}

/// The milliseconds since a file was written.
pub(super) fn age(path: &Path) -> u64 {
    let modified = fs::metadata(path).and_then(|file| file.modified()).ok();
    modified.map_or(u64::MAX, |time| time.elapsed().unwrap_or_default().as_millis() as u64)
}
