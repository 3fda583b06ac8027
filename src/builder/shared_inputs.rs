//! Keeps the outputs of one script from holding different versions of a file that they share.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The files of the earlier outputs, as they are when the next one starts. A script is free to
/// rewrite them before that.
pub(super) struct SharedInputs<'a>(HashMap<PathBuf, (&'a str, Option<blake3::Hash>)>);

impl<'a> SharedInputs<'a> {
    /// From each earlier output's name and files.
    pub(super) fn of(outputs: impl Iterator<Item = (&'a str, &'a [PathBuf])>) -> Self {
        let mut files = HashMap::new();
        for (name, inputs) in outputs {
            for file in inputs.iter().filter_map(|input| input.canonicalize().ok()) {
                files.entry(file).or_insert_with_key(|file| (name, content_of(file)));
            }
        }
        Self(files)
    }

    /// Refuses the next output if one of its `inputs` has since been saved.
    pub(super) fn check(&self, inputs: &[PathBuf], base: &Path, out_dir: &Path) -> Result<()> {
        // Each output writes there itself.
        for input in inputs.iter().filter(|input| !input.starts_with(out_dir)) {
            let earlier = input.canonicalize().ok().and_then(|file| self.0.get(&file));
            if let Some((name, _)) = earlier.filter(|(_, then)| *then != content_of(input)) {
                let file = input.strip_prefix(base).unwrap_or(input).display();
                let message = format!("`{file}` was saved after the output `{name}` was built");
                return Err(Error::new(message).hint("build again"));
            }
        }
        Ok(())
    }
}

fn content_of(file: &Path) -> Option<blake3::Hash> {
    fs::read(file).ok().map(|bytes| blake3::hash(&bytes))
}
