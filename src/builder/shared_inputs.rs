//! Keeps the outputs of one script from holding different versions of a file that they share.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::util::files;

/// The files of the earlier outputs, as they are when the next one starts. A script is free to
/// rewrite them before that.
pub(super) struct SharedInputs<'a>(HashMap<PathBuf, (&'a str, Option<blake3::Hash>)>);

impl<'a> SharedInputs<'a> {
    /// From each earlier output's name and files.
    pub(super) fn of(outputs: impl Iterator<Item = (&'a str, &'a [PathBuf])>) -> Self {
        let (mut texts, mut seen) = (HashMap::new(), HashSet::new());
        for (name, inputs) in outputs {
            let unseen = inputs.iter().filter(|input| seen.insert(*input));
            for file in unseen.filter_map(|input| input.canonicalize().ok()) {
                texts.entry(file).or_insert_with_key(|file| (name, files::digest(file)));
            }
        }
        Self(texts)
    }

    /// Refuses the next output if one of its `inputs` has since been saved.
    pub(super) fn check(&self, inputs: &[PathBuf], base: &Path, out_dir: &Path) -> Result<()> {
        // Each output writes there itself.
        for input in inputs.iter().filter(|input| !input.starts_with(out_dir)) {
            let earlier = input.canonicalize().ok().and_then(|file| self.0.get(&file));
            if let Some((name, _)) = earlier.filter(|(_, then)| *then != files::digest(input)) {
                let file = input.strip_prefix(base).unwrap_or(input).display();
                let message = format!("`{file}` was saved after the output `{name}` was built");
                return Err(Error::new(message).hint("build again"));
            }
        }
        Ok(())
    }
}
