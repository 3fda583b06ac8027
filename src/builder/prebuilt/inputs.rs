//! The files that modules were made from, and whether this checkout has the same.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::content::{digest, read};
use super::roots::Roots;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;

/// Those of the files that Cargo and cubuild write, and of a crate's other files.
const OTHER_EXTENSIONS: &str = "rs toml orig lock md txt json fatbin cubin ptx signatures a lib";

/// What the compilers read and looked for, with paths as `Roots` spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// Each file with its digest.
    pub read: BTreeMap<String, String>,
    /// Files of which only the existence counts.
    pub present: BTreeSet<String>,
    pub absent: BTreeSet<String>,
    /// The include folders, none of which holds any of the `names`.
    pub folders: BTreeSet<String>,
    pub names: BTreeSet<String>,
    /// Folders that hold nothing but what is read or present.
    pub closed: BTreeSet<String>,
}

/// The names that could lead to `path`: `a/b.h` and `b.h`, for `a/b.h`.
pub fn endings(path: &str) -> Vec<String> {
    let path = path.replace('\\', "/");
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
    starts.map(|start| path[start..].to_owned()).collect_vec()
}

/// What could be included from `folder`, apart from what builds write there.
pub fn headers_below(base: &Path, folder: &Path) -> Vec<PathBuf> {
    let (mut headers, mut pending, mut seen) =
        (Vec::new(), vec![folder.to_owned()], HashSet::new());
    while let Some(folder) = pending.pop() {
        let real = base.join(&folder).canonicalize().unwrap_or_default();
        if real.join("CACHEDIR.TAG").exists() || !seen.insert(real.clone()) {
            continue;
        }
        for entry in fs::read_dir(real).into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            let is_other = |own| OTHER_EXTENSIONS.split(' ').any(|extension| own == extension);
            if entry.file_name().to_string_lossy().starts_with('.')
                || path.ends_with("include/cubuild")
            {
                continue;
            } else if entry.path().is_dir() {
                pending.push(path);
            } else if !path.extension().is_some_and(is_other) {
                headers.push(path);
            }
        }
    }
    headers
}

impl Inputs {
    /// The error names a file that changed, came or went.
    pub fn check(&self, roots: &Roots) -> Result<()> {
        let refuse = |path: &Path, what: &str| Error::new(format!("`{}` {what}", roots.show(path)));
        for (path, then) in &self.read {
            let path = roots.locate(path);
            if !path.is_file() {
                return Err(refuse(&path, "is missing"));
            } else if digest(&read(&path)?) != *then {
                return Err(refuse(&path, "has changed"));
            }
        }
        if let Some(path) = locate(roots, &self.present).find(|path| !path.is_file()) {
            return Err(refuse(&path, "is missing"));
        }
        let folders = locate(roots, &self.folders);
        let named = folders.flat_map(|folder| self.names.iter().map(move |name| folder.join(name)));
        let known: HashSet<PathBuf> =
            locate(roots, self.read.keys().chain(&self.present)).collect();
        let listed = locate(roots, &self.closed).flat_map(|it| headers_below(&it, &it));
        let others = listed.filter(|path| !known.contains(path));
        match locate(roots, &self.absent).chain(named).chain(others).find(|path| path.is_file()) {
            Some(path) => Err(refuse(&path, "is new, and lies where the preprocessor looks")),
            None => Ok(()),
        }
    }

    /// Refuses the include folders that variables add, if one holds a file that was looked for.
    pub fn check_further(&self, folders: &[(&str, PathBuf)], roots: &Roots) -> Result<()> {
        for (variable, folder) in folders.iter().filter(|(_, folder)| folder.is_dir()) {
            let mut names = Vec::new();
            for path in self.read.keys().chain(&self.present) {
                // Another way to the same file changes nothing. An empty entry gives one to each.
                let real = roots.locate(path).canonicalize().ok();
                let is_other = |name: &String| {
                    Path::new(name).is_relative() && folder.join(name).canonicalize().ok() != real
                };
                names.append(&mut endings(path).into_iter().filter(is_other).collect_vec());
            }
            let names = names.iter().chain(&self.names);
            let any =
                if self.closed.is_empty() { Vec::new() } else { headers_below(folder, folder) };
            if let Some(path) =
                names.map(|name| folder.join(name)).chain(any).find(|it| it.is_file())
            {
                let message = format!(
                    "the preprocessor could find `{}` through {variable}",
                    roots.show(&path)
                );
                let folder = roots.show(folder);
                let entry =
                    if folder.is_empty() { "the empty entry" } else { &format!("`{folder}`") };
                return Err(Error::new(message).hint(format!("take {entry} out of {variable}")));
            }
        }
        Ok(())
    }

    /// What Cargo must watch.
    pub fn paths(&self, roots: &Roots) -> Vec<PathBuf> {
        let sets = [&self.present, &self.absent, &self.folders, &self.closed];
        locate(roots, self.read.keys().chain(sets.into_iter().flatten())).collect_vec()
    }
}

fn locate<'a>(
    roots: &'a Roots,
    paths: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = PathBuf> {
    paths.into_iter().map(|path| roots.locate(path))
}
