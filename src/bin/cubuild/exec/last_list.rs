//! The list that each folder was last built for. Make and CMake take objects for another as current.

use std::fs;
use std::path::Path;

use cubuild::internals::files;
use cubuild::internals::text::join;
use cubuild::internals::wrapper::Archs;

/// The number is the format's.
const FOLDER: &str = "exec/last-lists-1";

/// Remembers `archs` for `folder`, and returns the list before it if that differs.
pub fn replace(home: &Path, folder: &Path, archs: &Archs) -> Option<String> {
    let name = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
    let file = home.join(FOLDER).join(&name[..16]);
    let mut list = join(archs.pairs().iter().map(|pair| pair.image), " ");
    list += if archs.force { ", forced" } else { "" };
    let last = fs::read_to_string(&file).ok();
    // A build does not fail for a note's sake.
    let _ = files::publish(&file, &list);
    last.filter(|last| *last != list)
}
