//! The headers that cl.exe read. It names them by full paths, in any spelling.

use std::collections::HashSet;
use std::path::{Path, absolute};

use super::workdir::Workdir;
use crate::cache::{PathDependence, Search};
use crate::nvcc::host::{self, HostRole};
use crate::util::collect::CollectVec;
use crate::util::markers::each_marker;
use crate::util::paths;

/// The files that the `#line` markers of `text` name.
pub fn files_in_markers(text: &[u8]) -> Vec<String> {
    let (mut seen, mut files) = (HashSet::new(), Vec::new());
    each_marker(text, |marker| {
        files.extend(seen.insert(marker.escaped_path()).then(|| marker.path()))
    });
    files
}

/// The source, and each of the `listed` files once, in one spelling.
pub fn files_read(dir: &Workdir<'_>, listed: Vec<String>) -> Vec<String> {
    let checkout = dir.context.job.checkout();
    let full = |path: &str| {
        let full = absolute(checkout.join(path)).unwrap_or_default();
        dir.paths.restore(&dir.paths.normalize(&full.to_string_lossy()))
    };
    let mut seen = HashSet::from([full(&dir.unit.source).to_lowercase()]);
    // A `#line` in a source can name anything. A name that lost letters stays, and so nothing is cached.
    let is_read =
        |path: &String| Path::new(path).is_file() || !path.is_ascii() || path.contains('?');
    let files = listed.iter().map(|path| full(path)).filter(is_read);
    let files = files.filter(|path| seen.insert(path.to_lowercase()));
    [dir.unit.source.clone()].into_iter().chain(files).collect_vec()
}

/// cl.exe names a header by its full path, even if a relative one led there. From another
/// checkout, `..\common\a.h` is another file.
pub fn dependence(
    dir: &Workdir<'_>,
    search: &Search,
    args: &[String],
    read: &[String],
) -> PathDependence {
    let scratch = dir.context.scratch.to_string_lossy();
    let is_outside = |path: &String| {
        !search.is_system(path)
            && !paths::is_in(path, &scratch)
            && Path::new(&dir.paths.normalize(path)).is_absolute()
    };
    let mut folders = host::values(args, HostRole::Folder);
    folders.retain(|folder| Path::new(folder).is_relative());
    let climbs = folders.into_iter().chain(search.reached_from(read)).any(|it| it.contains(".."));
    match climbs || read.iter().any(is_outside) {
        true => PathDependence::CheckoutAndOutDir,
        false => PathDependence::None,
    }
}
