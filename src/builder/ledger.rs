//! What a script's earlier run left for others to include, so that none of it outlives its cause.
//!
//! The file is `digest path`, with a NUL after each entry.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::util::files;

#[derive(Clone, Debug)]
pub struct Ledger {
    out_dir: PathBuf,
}

impl Ledger {
    pub fn of(out_dir: &Path) -> Self {
        Self { out_dir: out_dir.to_owned() }
    }

    fn path(&self) -> PathBuf {
        self.out_dir.join(".cubuild-ledger-1")
    }

    /// Notes that `file`, which is in `OUT_DIR`, is about to get these bytes.
    pub fn enter(&self, file: &Path, bytes: &[u8]) -> Result<()> {
        let file = file.strip_prefix(&self.out_dir).unwrap_or(file);
        let entry = format!("{} {}\0", blake3::hash(bytes), file.display());
        files::create_folder(&self.out_dir)?;
        let ledger = fs::File::options().append(true).create(true).open(self.path());
        ledger
            .and_then(|mut ledger| ledger.write_all(entry.as_bytes()))
            .map_err(|cause| Error::io("write", &self.path(), &cause))
    }

    /// Removes every file that was entered, unless the script has since put its own there.
    pub fn withdraw_all(&self) {
        let entries = fs::read_to_string(self.path()).unwrap_or_default();
        for (digest, file) in entries.split('\0').filter_map(|entry| entry.split_once(' ')) {
            let file = self.out_dir.join(file);
            if files::digest(&file).is_some_and(|now| now.to_hex().as_str() == digest) {
                let _ = fs::remove_file(file);
            }
        }
        let _ = fs::remove_file(self.path());
    }
}
