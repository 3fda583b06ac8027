//! A name that one process has at a time, for as long as it lives.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use super::table::{self, SUSPENDED, Table};

/// Dropping it lets the next one in.
#[derive(Debug, Default)]
pub struct Hold(Option<(PathBuf, File)>);

impl Hold {
    /// `None` while another has it. Where locks do not work, everybody has it.
    /// `owner` names the hold that is refreshed for as long as the taker is at work.
    pub(super) fn take(table: &Table, name: &str, owner: &str) -> Option<Self> {
        let path = table.folder.join(name);
        let Some(mut file) = table::open(&path) else { return Some(Self(None)) };
        let is_suspended = || {
            // Windows lets nobody read a locked file, and there any work counts.
            let owner =
                fs::read_to_string(&path).map_or(table.file.clone(), |it| table.folder.join(it));
            table::age(&path).min(table::age(&owner)) > SUSPENDED
        };
        match file.try_lock() {
            Ok(()) => {
                let _ = file.set_len(0).and_then(|()| file.write_all(owner.as_bytes()));
                Some(Self(Some((path, file))))
            }
            Err(TryLockError::WouldBlock) if !is_suspended() => None,
            Err(_) => Some(Self(None)),
        }
    }

    pub(super) fn refresh(&self) {
        self.0.iter().for_each(|(_, file)| _ = file.set_modified(SystemTime::now()));
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some((path, file)) = &self.0 {
            let _ = (fs::remove_file(path), file.unlock());
        }
    }
}

#[cfg(all(test, unix))]
#[test]
fn a_hold_lasts_while_its_owner_works_whatever_others_do() {
    let folder = tempfile::tempdir().unwrap();
    let table = Table::new(folder.path().to_owned());
    let held = ["a", "work"].map(|name| Hold::take(&table, name, "a").unwrap());
    let age =
        |hold: &Hold| hold.0.as_ref().unwrap().1.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    held.iter().for_each(age);
    table.edit(&mut |_| {});
    assert!(Hold::take(&table, "work", "b").is_some());
    held[0].refresh();
    assert!(Hold::take(&table, "work", "b").is_none());
    drop(held);
    assert!(Hold::take(&table, "work", "b").is_some());
}
