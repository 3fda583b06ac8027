//! The signatures file: what the compiler said, kept for builds that do not ask it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::merge::recall;
use super::text;
use super::types::Signatures;
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{join, truncate};

const SECTION: &str = "section";
const UPDATE: &str = "build with CUBUILD_UPDATE=1 where there is a CUDA toolkit, and commit it";

/// A signatures file, and what this build has learnt about it.
///
/// A section's key is its output's name, followed for a module by `/` and the source's name.
#[derive(Debug)]
pub struct Store {
    path: String,
    update: bool,
    exists: bool,
    sections: BTreeMap<String, Signatures>,
    settled: BTreeSet<String>,
    stale: Vec<String>,
    compiled: bool,
}

impl Store {
    /// `file` is the text at `path`, if there is any. `update` says whether it may be replaced.
    pub fn new(path: String, file: Option<&str>, update: bool) -> Result<Self> {
        let text = file.unwrap_or_default();
        let sections = parse(text).map_err(|cause| {
            let hint = if text.contains(text::FORMAT) {
                format!("restore it; or delete it, {UPDATE}")
            } else {
                "give `signatures` the path of a new file: this one is not overwritten".to_owned()
            };
            Error::new(format!("`{path}` is not a usable signatures file"))
                .detail("cause", cause.message())
                .hint(hint)
        })?;
        let (exists, settled, stale) = (file.is_some(), BTreeSet::new(), Vec::new());
        Ok(Self { path, update, exists, sections, settled, stale, compiled: false })
    }

    /// The interface to generate from: the compiler's for the architectures `built`, with what the
    /// file knows of others. With no compiler output it is the file's, or empty.
    pub fn settle(
        &mut self,
        key: &str,
        compiled: Option<Signatures>,
        built: &[Target],
    ) -> Signatures {
        self.settled.insert(key.to_owned());
        let stored = self.sections.get(key);
        let Some(mut signatures) = compiled else {
            self.stale.extend(stored.is_none().then(|| key.to_owned()));
            return stored.cloned().unwrap_or_default();
        };
        self.compiled = true;
        // A host API is the same for every architecture, so it names none and recalls nothing.
        if !built.is_empty() {
            recall(&mut signatures, stored.unwrap_or(&Signatures::default()), built);
        }
        let fresh = to_store(&signatures);
        if !self.update && stored.is_none_or(|old| without_archs(old) != without_archs(&fresh)) {
            self.stale.push(key.to_owned());
        }
        self.sections.insert(key.to_owned(), fresh);
        signatures
    }

    /// The text to write, if that was asked for, and warnings.
    /// It fails if nothing was compiled and there is no file to take the compiler's place.
    pub fn finish(mut self) -> Result<(Option<String>, Vec<String>)> {
        let path = &self.path;
        if self.update && self.compiled {
            let output = |key: &str| key.split('/').next().unwrap_or(key).to_owned();
            let outputs: BTreeSet<String> = self.settled.iter().map(|key| output(key)).collect();
            let settled = &self.settled;
            self.sections.retain(|key, _| settled.contains(key) || !outputs.contains(&output(key)));

            let lacking = |key: &String| {
                format!(
                    "`{path}` lacks `{key}`: update it for an architecture that builds that source"
                )
            };
            return Ok((Some(self.to_string()), self.stale.iter().map(lacking).collect_vec()));
        }
        let warnings = match (self.exists, &self.stale[..]) {
            (_, []) => Vec::new(),
            (false, _) if !self.compiled => {
                return Err(Error::new(format!(
                    "no CUDA is compiled, and the signatures file `{path}` does not exist"
                ))
                .hint(UPDATE));
            }
            (false, _) => vec![format!("the signatures file `{path}` does not exist: {UPDATE}")],
            (true, stale) => {
                vec![format!("`{path}` is out of date for `{}`: {UPDATE}", join(stale, "`, `"))]
            }
        };
        Ok((None, warnings))
    }
}

/// Without what depends on the checkout, or matters only to code that runs.
fn to_store(signatures: &Signatures) -> Signatures {
    let mut stored = signatures.clone();
    for kernel in &mut stored.kernels {
        (kernel.symbol, kernel.max_threads, kernel.cluster) = (String::new(), None, None);
    }
    stored.symbols.iter_mut().for_each(|symbol| symbol.symbol.clear());
    stored
}

fn without_archs(signatures: &Signatures) -> Signatures {
    let mut bare = signatures.clone();
    bare.kernels.iter_mut().for_each(|kernel| kernel.archs.clear());
    bare.symbols.iter_mut().for_each(|symbol| symbol.archs.clear());
    bare
}

fn parse(text: &str) -> Result<BTreeMap<String, Signatures>> {
    let mut sections = BTreeMap::new();
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Ok(sections);
    }
    for lines in text::lines(text)?.chunk_by(|_, next| next.keyword != SECTION) {
        let (head, items) = (&lines[0], &lines[1..]);
        if head.keyword != SECTION {
            return Err(head.unreadable());
        }
        let signatures = to_store(&text::from_lines(items)?);
        if sections.insert(head.rest.to_owned(), signatures).is_some() {
            return Err(Error::new(format!("it has the section `{}` twice", truncate(head.rest))));
        }
    }
    Ok(sections)
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::write_header(f)?;
        writeln!(f, "# Written by cubuild under CUBUILD_UPDATE=1. Commit it.")?;
        for (key, signatures) in &self.sections {
            writeln!(f, "\n{SECTION} {key}")?;
            text::write_items(signatures, f)?;
        }
        Ok(())
    }
}
