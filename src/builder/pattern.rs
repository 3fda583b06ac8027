//! Sources named by a pattern: `kernels/*.cu`, or `kernels/**/*.cu` for the folders below too.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::source::Source;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{truncate, unwrapped};
use crate::util::{glob, sort};

/// A crate's sources, with each pattern's files in its place.
#[derive(Debug, Default)]
pub(super) struct Expanded {
    pub sources: Vec<Source>,
    /// The folders where a new file would be a source.
    pub folders: Vec<PathBuf>,
    pub notes: Vec<String>,
}

pub(super) fn expand(settings: &Settings, base: &Path) -> Result<Expanded> {
    let (mut expanded, mut folders) = (Vec::new(), Vec::new());
    let own = settings.sources.iter().flat_map(|source| &source.excluded);
    let mut unused: Vec<&String> = settings.excluded.iter().chain(own).collect_vec();
    for source in &settings.sources {
        let path = &source.path;
        if !path.to_string_lossy().contains('*') || base.join(path).exists() {
            expanded.push(source.clone());
            continue;
        }
        let refuse = |why: &str| Error::new(format!("the pattern `{}` {why}", path.display()));
        let parent = path.parent().unwrap_or(path);
        let is_deep = parent.ends_with("**");
        let folder = if is_deep { parent.parent().unwrap_or(parent) } else { parent };
        let ends = path.file_name().and_then(|name| name.to_str()?.split_once('*'));
        let is_simple = |(_, end): &(&str, &str)| {
            !end.contains(['*', '{', '[', '?']) && !folder.to_string_lossy().contains('*')
        };
        let ends = ends.filter(is_simple).ok_or_else(|| {
            refuse("is not understood").hint("write it like `kernels/*.cu` or `kernels/**/*.cu`")
        })?;
        if crate::util::paths::real(&base.join(folder))
            .is_some_and(|folder| base.starts_with(folder))
        {
            return Err(refuse(
                "covers the package's own folder, which Cargo cannot watch for new files",
            )
            .hint("move the sources into a folder, or name each"));
        }
        let mut files = Vec::new();
        collect(base, folder, ends, is_deep, &mut files)?;
        if files.is_empty() {
            return Err(refuse("matches no file").detail("looked from", base.display()));
        }
        let mut excluded = HashSet::new();
        for pattern in settings.excluded.iter().chain(&source.excluded) {
            for file in files.iter().filter(|file| excludes(pattern, base, folder, file)) {
                excluded.insert(file.clone());
                unused.retain(|it| *it != pattern);
            }
        }
        files.retain(|file| !excluded.contains(file));
        sort::all(&mut files);
        expanded.extend(files.into_iter().map(|path| Source { path, ..source.clone() }));
        folders.push(folder.to_owned());
    }
    let note = |pattern: &&String| {
        format!(
            "`exclude(\"{}\")` matches none of the files that a pattern gave",
            truncate(pattern)
        )
    };
    Ok(Expanded { sources: expanded, folders, notes: unused.iter().map(note).collect_vec() })
}

/// Whether `pattern` takes out a `file` that was found in `folder`.
fn excludes(pattern: &str, base: &Path, folder: &Path, file: &Path) -> bool {
    let (pattern, folder) = (unwrapped(pattern), base.join(folder));
    let file = &*base.join(file).to_string_lossy().into_owned();
    match pattern.trim_end_matches('/') {
        "" => false,
        name if !name.contains(['/', '\\']) => glob::covers(&format!("./**/{name}"), &folder, file),
        _ => glob::covers(pattern, base, file) || glob::covers(pattern, &folder, file),
    }
}

/// Refuses a build whose patterns no longer give the sources that it `compiled`.
pub(super) fn check_unchanged(settings: &Settings, base: &Path, compiled: &[Source]) -> Result<()> {
    let current = expand(settings, base)?.sources;
    let now: HashSet<&PathBuf> = current.iter().map(|source| &source.path).collect();
    let then: HashSet<&PathBuf> = compiled.iter().map(|source| &source.path).collect();
    let Some(path) = now.symmetric_difference(&then).min() else { return Ok(()) };
    let verb = if now.contains(path) { "added" } else { "removed" };
    Err(Error::new(format!("the source `{}` was {verb} during the build", path.display()))
        .hint("build again"))
}

fn collect(
    base: &Path,
    folder: &Path,
    ends: (&str, &str),
    is_deep: bool,
    files: &mut Vec<PathBuf>,
) -> Result<()> {
    for entry in fs::read_dir(base.join(folder))
        .map_err(|cause| Error::io("read", folder, &cause))?
        .flatten()
    {
        let (path, name) =
            (folder.join(entry.file_name()), entry.file_name().to_string_lossy().into_owned());
        // Editors and macOS leave hidden files beside the real ones.
        if name.starts_with('.') {
            continue;
        }
        if entry.path().is_dir() {
            // A link can lead back up.
            let real = |folder: &Path| base.join(folder).canonicalize().ok();
            if is_deep && folder.ancestors().all(|above| real(above) != real(&path)) {
                collect(base, &path, ends, is_deep, files)?;
            }
        } else if name.strip_prefix(ends.0).is_some_and(|rest| rest.ends_with(ends.1)) {
            files.push(path);
        }
    }
    Ok(())
}
