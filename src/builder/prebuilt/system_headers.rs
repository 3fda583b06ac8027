//! The names by which the toolkit's and the host's headers were found. A new header of such a name
//! in one of the crate's include folders would be taken instead.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::inputs::endings;
use crate::cache::Includes;

/// Those that a job read.
pub struct SystemHeaders {
    headers: Vec<String>,
    /// Every folder above one of them. The compilers' own include folders are among these.
    folders: HashSet<PathBuf>,
}

impl SystemHeaders {
    pub fn new(headers: Vec<String>) -> Self {
        let above = headers.iter().flat_map(|header| Path::new(header).ancestors().skip(1));
        Self { folders: above.map(Path::to_owned).collect(), headers }
    }

    pub fn may_hold(&self, name: &str) -> bool {
        self.folders.iter().any(|folder| folder.join(name).is_file())
    }

    /// What they ask the include folders for, and the names by which macros may have led to those
    /// that no file names. The job also read the user's `own_files`, which spell out `own_names`.
    pub fn names(
        &self,
        own_files: &[String],
        own_names: &BTreeSet<String>,
    ) -> (BTreeSet<String>, BTreeSet<String>) {
        let headers = &self.headers;
        let read: HashSet<String> =
            headers.iter().chain(own_files).flat_map(|it| endings(it)).collect();
        let (mut asked, mut led_to) = (BTreeSet::new(), HashSet::new());
        for header in headers.iter().map(Path::new) {
            let text = String::from_utf8_lossy(&fs::read(header).unwrap_or_default()).into_owned();
            let Includes { quoted, mut bracketed, .. } = Includes::scan(text.as_bytes());
            for name in quoted {
                match header.with_file_name(&name).canonicalize() {
                    Ok(beside) => _ = led_to.insert(beside),
                    Err(_) => bracketed.push(name),
                }
            }
            // Any other name is in a branch that was not taken, or is no file's.
            let may_probe = text.contains("has_include") || text.contains("HAS_INCLUDE");
            let counts = |name: &String| may_probe || read.contains(name) || name.contains("./");
            let is_path = |name: &String| Path::new(name).is_relative() && !name.contains(' ');
            asked.extend(bracketed.into_iter().filter(counts).filter(is_path));
        }
        let mut unspelled = BTreeSet::new();
        for header in headers {
            let path = header.replace('\\', "/");
            let endings = endings(path.rsplit_once("/include/").map_or(&path, |(_, below)| below));
            if !Path::new(header).canonicalize().is_ok_and(|real| led_to.contains(&real))
                && !endings.iter().any(|name| asked.contains(name) || own_names.contains(name))
            {
                unspelled.extend(endings.into_iter().filter(|name| Path::new(name).is_relative()));
            }
        }
        (asked, unspelled)
    }
}
