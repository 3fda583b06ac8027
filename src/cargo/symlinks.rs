//! Resolves paths, and notes every symbolic link on the way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// Where a path leads.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// The path with no link or `..` in it.
    pub real: PathBuf,
    pub is_folder: bool,
}

/// Each path is looked at once, so a thousand headers cost a thousand system calls.
#[derive(Debug, Default)]
pub struct Resolver {
    /// `OsString` compares as bytes, which is far quicker than `Path` in unoptimised code.
    known: HashMap<OsString, Option<Resolved>>,
    /// Each link's own real path, and where it leads.
    pub links: Vec<(PathBuf, Option<Resolved>)>,
}

impl Resolver {
    /// None if nothing is at the absolute `path`.
    pub fn resolve(&mut self, path: &Path) -> Option<Resolved> {
        if let Some(known) = self.known.get(path.as_os_str()) {
            return known.clone();
        }
        // A loop of links comes back to this.
        self.known.insert(path.into(), None);
        let resolved = self.look(path);
        self.known.insert(path.into(), resolved.clone());
        resolved
    }

    fn look(&mut self, path: &Path) -> Option<Resolved> {
        let mut above = path.components();
        let name = match above.next_back()? {
            Component::Normal(name) => name,
            Component::ParentDir => {
                let mut folder = self.resolve(above.as_path())?;
                folder.real.pop();
                return Some(folder);
            }
            _ => return Some(Resolved { real: path.to_owned(), is_folder: true }),
        };
        let folder = self.resolve(above.as_path())?.real;
        let real = folder.join(name);
        if real.as_os_str() != path.as_os_str() {
            return self.resolve(&real);
        }
        let kind = fs::symlink_metadata(&real).ok()?.file_type();
        if !kind.is_symlink() {
            return Some(Resolved { real, is_folder: kind.is_dir() });
        }
        let target = self.resolve(&folder.join(fs::read_link(&real).ok()?));
        self.links.push((real, target.clone()));
        target
    }
}
