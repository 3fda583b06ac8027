//! Sources named by a pattern: `kernels/*.cu`, or `kernels/**/*.cu` for the folders below too.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::source::Source;
use crate::error::{Error, Result};
use crate::util::sort;

/// `sources` with each pattern's files in its place, and the folders that Cargo must watch.
pub(super) fn expand(sources: &[Source], base: &Path) -> Result<(Vec<Source>, Vec<PathBuf>)> {
    let (mut expanded, mut folders) = (Vec::new(), Vec::new());
    for source in sources {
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
        if base.join(folder).canonicalize().is_ok_and(|folder| base.starts_with(folder)) {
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
        sort::all(&mut files);
        expanded.extend(files.into_iter().map(|path| Source { path, ..source.clone() }));
        folders.push(folder.to_owned());
    }
    Ok((expanded, folders))
}

/// Refuses a build whose patterns no longer give the sources that it `compiled`.
pub(super) fn check_unchanged(sources: &[Source], base: &Path, compiled: &[Source]) -> Result<()> {
    let (current, _) = expand(sources, base)?;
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
