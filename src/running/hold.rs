//! A name that one process has at a time, for as long as it lives.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use super::table::{self, SUSPENDED, Table};

/// Dropping it lets the next one in.
#[derive(Debug, Default)]
pub struct Hold(Option<(PathBuf, File)>);

impl Hold {
    /// `None` while another has it. Where locks do not work, everybody has it.
    pub(super) fn take(table: &Table, name: &str) -> Option<Self> {
        let path = table.folder.join(name);
        let Some(file) = table::open(&path) else { return Some(Self(None)) };
        // Every step that runs or waits keeps the table fresh.
        let is_suspended = || table::age(&path).min(table::age(&table.file)) > SUSPENDED;
        match file.try_lock() {
            Ok(()) => Some(Self(Some((path, file)))),
            Err(TryLockError::WouldBlock) if !is_suspended() => None,
            Err(_) => Some(Self(None)),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some((path, file)) = &self.0 {
            let _ = (fs::remove_file(path), file.unlock());
        }
    }
}
