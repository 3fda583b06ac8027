//! One output's folder in the crate.
//!
//! ```text
//! FOLDER/name/record.txt        what the rest was made from
//! FOLDER/name/saxpy.fatbin      the modules
//! FOLDER/name/saxpy.signatures  what the launchers are generated from
//! ```

use std::fs;
use std::path::PathBuf;

use super::content::{digest, read};
use super::record::Record;
use super::roots::Roots;
use crate::builder::pipeline::Pipeline;
use crate::error::{Error, Result};
use crate::plan::Output;
use crate::util::files;
use crate::util::text::truncate;

const RECORD: &str = "record.txt";

/// Each file's name and bytes.
pub type Files = Vec<(String, Vec<u8>)>;

#[derive(Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub roots: Roots,
}

impl Folder {
    /// That of the output `name`, if the crate names one.
    pub fn of(pipeline: &Pipeline<'_>, name: &str) -> Result<Option<Self>> {
        let Some(folder) = &pipeline.settings.prebuilt else { return Ok(None) };
        if pipeline.request.output == Output::Library {
            return Err(Error::new(
                "a static library cannot be prebuilt: its host code is for one platform",
            )
            .hint("make a `fatbin` with `launchers`, or leave out `prebuilt`"));
        }
        if let Some(library) = pipeline.settings.libraries.first() {
            return Err(Error::new(format!(
                "linking `{}` needs a toolkit, which `prebuilt` is to spare",
                truncate(library)
            ))
            .hint("link it from an output that is not prebuilt, or load it at run time"));
        }
        let path = pipeline.facts.cargo.current_dir.join(folder).join(name);
        Ok(Some(Self { path, roots: Roots::of(pipeline)? }))
    }

    /// One of its files, for a message.
    pub fn show(&self, name: &str) -> String {
        format!("`{}`", self.roots.show(&self.path.join(name)))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        match self.path.join(name).exists() {
            true => read(&self.path.join(name)),
            false => Err(Error::new(format!("{} is missing", self.show(name)))),
        }
    }

    pub fn record(&self) -> Result<Record> {
        Record::parse(&self.bytes(RECORD)?).map_err(|error| {
            let whole = Error::new(format!("{} {}", self.show(RECORD), error.message()));
            error.hints().iter().fold(whole, Error::hint)
        })
    }

    /// A file that is as `record` says.
    pub fn file(&self, record: &Record, name: &str) -> Result<Vec<u8>> {
        let listed = record.files.get(name);
        let listed =
            listed.ok_or_else(|| Error::new(format!("they were made without `{name}`")))?;
        let bytes = self.bytes(name)?;
        if digest(&bytes) == *listed {
            return Ok(bytes);
        }
        let error = Error::new(format!("{} is damaged", self.show(name)));
        Err(match bytes.starts_with(b"version https://git-lfs") {
            true => error.hint("it is a pointer of Git LFS: run `git lfs pull`"),
            false => error,
        })
    }

    /// Replaces what an earlier update wrote, and nothing else.
    pub fn write(&self, record: &Record, contents: &Files) -> Result<()> {
        let earlier = self.record().map(|earlier| earlier.files).unwrap_or_default();
        for (name, bytes) in contents {
            files::publish(&self.path.join(name), bytes)?;
        }
        for name in earlier.keys().filter(|name| !record.files.contains_key(*name)) {
            let _ = fs::remove_file(self.path.join(name));
        }
        files::publish(&self.path.join(RECORD), record.text())
    }
}
