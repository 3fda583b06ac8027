//! Which paths Cargo can watch without rerunning the script for ever.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::detect::Facts;

#[derive(Debug)]
pub struct Watcher {
    base: PathBuf,
    out_dir: PathBuf,
    /// Other places that every build writes to.
    busy: Vec<PathBuf>,
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Watcher {
    pub fn new(facts: &Facts) -> Option<Self> {
        let base = facts.cargo.current_dir.clone();
        let out_dir = real(&base.join(facts.cargo.out_dir.as_ref()?));
        let cache = facts.variables.home.iter().map(|home| crate::cache::folder_in(&real(home)));
        // With the target folder elsewhere, the package's own folder still holds `Cargo.lock`.
        let busy =
            cache.chain([real(&facts.cargo.temp_dir), real(&base).join("Cargo.lock")]).collect();
        Some(Self { base, out_dir, busy })
    }

    /// The paths to watch for `wanted`. A missing folder is watched through the one above it, and
    /// what lies in a watched folder is left out.
    pub fn select(&self, wanted: &[PathBuf]) -> Vec<String> {
        let mut wanted: BTreeSet<PathBuf> =
            wanted.iter().map(|path| self.base.join(path)).collect();
        // Cargo reads only the time of the file behind a link, and an older one can be swapped in.
        let links = wanted
            .iter()
            .filter(|path| path.starts_with(&self.base) && path.is_symlink() && path.is_file());
        wanted
            .extend(links.filter_map(|link| link.parent().map(Path::to_owned)).collect::<Vec<_>>());
        let (mut folders, mut files) = (BTreeSet::new(), Vec::new());
        for path in &wanted {
            let Some(path) = path.ancestors().take(2).find(|path| path.exists()) else { continue };
            let resolved = real(path);
            if resolved.starts_with(&self.out_dir) {
                continue;
            }
            if !resolved.is_dir() {
                files.push((path, resolved));
            } else if !self
                .busy
                .iter()
                .chain([&self.out_dir])
                .any(|busy| busy.starts_with(&resolved))
            {
                folders.insert(path);
            }
        }
        let resolved_folders: BTreeSet<PathBuf> =
            folders.iter().map(|folder| real(folder)).collect();
        // The user's files are always named: one that is reached through a link can be swapped.
        files.retain(|(path, resolved)| {
            path.starts_with(&self.base)
                || !resolved.ancestors().any(|folder| resolved_folders.contains(folder))
        });
        let paths = folders.into_iter().chain(files.into_iter().map(|(path, _)| path));
        let relative = paths.map(|path| path.strip_prefix(&self.base).unwrap_or(path));
        relative
            .filter_map(Path::to_str)
            .filter(|path| !path.contains(char::is_control))
            .map(str::to_owned)
            .collect()
    }
}
