//! Which paths Cargo must watch, and can without rerunning the script for ever.
//!
//! Cargo compares time stamps with the script's last run:
//!
//! | It is given | It reads the time of |
//! |---|---|
//! | a file, or a link to one | the file alone, so a link that is pointed at an older file goes unseen |
//! | a folder, or a link to one | that, the link, and everything below, through further links |
//! | a missing path | nothing: it reruns the script every time |

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::symlinks::Resolver;
use crate::detect::Facts;
use crate::util::collect::CollectVec;
use crate::util::sort;

/// Cargo walks a folder in every build, so a larger one is not watched for a link's sake.
const MAX_ENTRIES: usize = 100_000;

#[derive(Debug)]
pub struct Watcher {
    base: PathBuf,
    out_dir: PathBuf,
    /// The places that every build writes to.
    busy: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Selection {
    /// Relative where they lie in the package.
    pub paths: Vec<String>,
    /// The package's links to files whose retargeting Cargo cannot see.
    pub unwatched_links: Vec<PathBuf>,
}

fn real(path: &Path) -> PathBuf {
    Resolver::default().resolve(path).map_or_else(|| path.to_owned(), |found| found.real)
}

impl Watcher {
    pub fn new(facts: &Facts) -> Option<Self> {
        let base = facts.cargo.current_dir.clone();
        let out_dir = real(&base.join(facts.cargo.out_dir.as_ref()?));
        let cache = facts.variables.home.iter().map(|home| crate::cache::folder_in(&real(home)));
        // With the target folder elsewhere, the package's own folder still holds `Cargo.lock`.
        let others = [real(&facts.cargo.temp_dir), real(&base).join("Cargo.lock"), out_dir.clone()];
        Some(Self { base, out_dir, busy: cache.chain(others).collect_vec() })
    }

    /// The paths to watch for `wanted`, and for every link on the way to them. A missing path is
    /// watched through the folder above it.
    pub fn select(&self, wanted: &[PathBuf]) -> Selection {
        let wanted: HashSet<OsString> =
            wanted.iter().map(|path| self.base.join(path).into()).collect();
        let mut resolver = Resolver::default();
        let (mut named, mut folders) = (HashSet::<OsString>::new(), HashSet::<OsString>::new());
        let (mut files, mut above_missing) = (Vec::new(), HashSet::<OsString>::new());
        for path in wanted.iter().map(Path::new) {
            let Some(found) = resolver.resolve(path) else {
                let levels = if is_in(path, &self.base) { usize::MAX } else { 1 };
                let above =
                    path.ancestors().skip(1).take(levels).find_map(|up| resolver.resolve(up));
                above_missing.extend(above.map(|folder| folder.real.into()));
                continue;
            };
            // A link that the script makes is new after every run.
            let path = if is_in(path, &self.out_dir) { &found.real } else { path };
            if found.is_folder && self.is_quiet(&found.real) {
                named.insert(path.into());
                folders.insert(found.real.into());
            } else if !found.is_folder && !is_in(&found.real, &self.out_dir) {
                files.push((path.to_owned(), found.real));
            }
        }

        let mut selection = Selection::default();
        let is_covered = |path: &Path| path.ancestors().any(|up| folders.contains(up.as_os_str()));
        let mut verdicts = HashMap::new();
        let mut can_add = |folder: &Path| {
            let judge = || is_covered(folder) || self.is_small_and_quiet(folder);
            *verdicts.entry(folder.as_os_str().to_owned()).or_insert_with(judge)
        };
        named.extend(above_missing.into_iter().filter(|folder| can_add(folder.as_ref())));
        for (link, target) in &resolver.links {
            // `/lib` and `/home` are links on many systems, and stay as they are.
            let Some(holder) = link.parent().filter(|holder| holder.parent().is_some()) else {
                continue;
            };
            if is_in(link, &self.out_dir) || is_covered(holder) {
                continue;
            }
            match target.as_ref().filter(|target| target.is_folder) {
                Some(folder) => named.extend(can_add(&folder.real).then(|| link.into())),
                None if can_add(holder) => _ = named.insert(holder.into()),
                None => {
                    let in_package = link.strip_prefix(&self.base).ok();
                    selection.unwatched_links.extend(in_package.map(Path::to_owned));
                }
            }
        }

        // The package's files are always named, so that Cargo says which one changed.
        files.retain(|(path, real)| is_in(path, &self.base) || path != real || !is_covered(real));
        named.extend(files.into_iter().map(|(path, _)| path.into()));
        let mut named = named.into_iter().collect_vec();
        sort::all(&mut named);
        sort::all(&mut selection.unwatched_links);
        let paths = named.iter().map(Path::new);
        let relative =
            paths.filter_map(|path| path.strip_prefix(&self.base).unwrap_or(path).to_str());
        selection.paths = relative
            .filter(|path| !path.contains(char::is_control))
            .map(str::to_owned)
            .collect_vec();
        selection
    }

    /// Whether neither a build nor installing an unrelated program changes the real `folder`.
    fn is_quiet(&self, folder: &Path) -> bool {
        !is_in(folder, &self.out_dir)
            && !self.busy.iter().any(|busy| is_in(busy, folder))
            && !is_shared_by_packages(folder)
    }

    /// Walks `folder` as Cargo would.
    fn is_small_and_quiet(&self, folder: &Path) -> bool {
        let (mut left, mut entered) = (MAX_ENTRIES, HashSet::new());
        let mut pending = vec![(folder.to_owned(), true)];
        while let Some((folder, is_linked)) = pending.pop() {
            if is_linked && !self.is_quiet(&folder) {
                return false;
            }
            if !entered.insert(folder.clone().into_os_string()) {
                continue;
            }
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let Some(fewer) = left.checked_sub(1) else { return false };
                left = fewer;
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.push((entry.path(), false)),
                    Ok(kind) if kind.is_symlink() && entry.path().is_dir() => {
                        pending.push((real(&entry.path()), true));
                    }
                    _ => {}
                }
            }
        }
        true
    }
}

/// As `starts_with`, which is slow in unoptimised code, for paths that are spelled alike.
fn is_in(path: &Path, folder: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(folder.as_os_str().as_encoded_bytes())
        && path.starts_with(folder)
}

/// Whether a package manager puts every package's files in `folder`.
fn is_shared_by_packages(folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let above = folder.parent().unwrap_or(folder);
    match name {
        "usr" | "etc" | "opt" => above.parent().is_none(),
        "bin" => {
            above.parent().is_none() || above.ends_with("usr") || above.join("conda-meta").is_dir()
        }
        "include" | "lib" | "lib64" => above == Path::new("/usr"),
        // Debian's `/usr/include/x86_64-linux-gnu`.
        _ => name.contains("-linux-") && above.parent() == Some(Path::new("/usr")),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// What is selected for `wanted` in a package among these files and `link -> target`s.
    fn select(tree: &[&str], wanted: &[&str]) -> (String, Vec<PathBuf>) {
        let root = tempfile::tempdir().unwrap();
        let root = real(root.path());
        let base = root.join("package");
        fs::create_dir(&base).unwrap();
        for entry in tree {
            let (path, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
            let path = base.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if target.is_empty() { fs::write(path, "") } else { symlink(target, path) }.unwrap();
        }
        let out_dir = base.join("target/out");
        let watcher = Watcher { busy: vec![out_dir.clone()], out_dir, base };
        let selection = watcher.select(&wanted.iter().map(PathBuf::from).collect::<Vec<_>>());
        let mut paths: Vec<String> = selection
            .paths
            .iter()
            .map(|path| path.replace(root.to_str().unwrap(), "ROOT"))
            .collect();
        paths.sort();
        (paths.join(" "), selection.unwatched_links)
    }

    #[test]
    fn every_link_on_the_way_is_watched() {
        let tree = [
            "k/v1/x.h",
            "k/cur -> ../../next",
            "../next -> package/k/v1",
            "k/y.h -> ../../far/y.h",
            "../far/y.h -> ../package/k/v1/x.h",
        ];
        assert_eq!(select(&tree, &["k/cur/x.h"]).0, "ROOT/next k/cur k/cur/x.h");
        assert_eq!(select(&tree, &["k/cur/../v1/x.h"]).0, "ROOT/next k/cur k/cur/../v1/x.h");
        assert_eq!(select(&tree, &["k/y.h"]).0, "ROOT/far k k/y.h");
    }

    #[test]
    fn what_every_build_or_installation_changes_is_not_watched() {
        let tree = [
            "k/x.h",
            "up -> .",
            "top.h -> k/x.h",
            "target/out/in -> ../../k",
            "loop/a -> a",
            "far/x.h -> ../k/x.h",
            "far/back -> ..",
            "../usr/bin/cc -> real",
            "../usr/bin/real",
        ];
        assert_eq!(select(&tree, &[".", "up/k/x.h", "missing/deeper"]).0, "up/k/x.h");
        assert_eq!(select(&tree, &["top.h"]), ("top.h".to_owned(), vec!["top.h".into()]));
        assert_eq!(select(&tree, &["target/out/in", "target/out/gone"]).0, "k");
        assert_eq!(select(&tree, &["far/x.h"]).0, "far/x.h");
        assert_eq!(select(&tree, &["../usr/bin", "../usr/bin/cc"]).0, "../usr/bin/cc");
        assert_eq!(select(&tree, &["loop/a", "k/a/b/c.h"]).0, "k loop");
    }
}
