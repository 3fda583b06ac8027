//! Paths that read the same in every checkout.
//!
//! A relative path stays as it is. An absolute one starts with `$OUT_DIR`, or with `$1`, `$2`, ...
//! for the absolute folders that the settings name: a git dependency, or another crate's headers.

use std::path::{Component, Path, PathBuf};

use crate::builder::pipeline::Pipeline;
use crate::error::Result;
use crate::nvcc::host::{self, HostRole};
use crate::util::collect::CollectVec;
use crate::util::sort;

#[derive(Debug)]
pub struct Roots {
    base: PathBuf,
    /// Each folder with its name, outermost first.
    named: Vec<(PathBuf, String)>,
}

/// What the preprocessor is told about one source, beyond `include`, `define` and the host's variables.
pub fn preprocessor_flags(pipeline: &Pipeline<'_>, source: usize) -> Result<Vec<String>> {
    let of_nvcc = pipeline.flags.of_source(source)?.for_preprocessor();
    Ok([pipeline.flags.host.clone(), of_nvcc].concat())
}

impl Roots {
    pub fn of(pipeline: &Pipeline<'_>) -> Result<Self> {
        let cargo = &pipeline.facts.cargo;
        let mut folders = pipeline.settings.includes.clone();
        for (index, (source, _)) in pipeline.sources.iter().enumerate() {
            let flags = preprocessor_flags(pipeline, index)?;
            folders.extend(host::values(&flags, HostRole::Folder).into_iter().map(PathBuf::from));
            let forced = host::values(&flags, HostRole::Forced).into_iter().map(PathBuf::from);
            let files = forced.chain([source.path.clone()]);
            folders.extend(files.filter_map(|file| file.parent().map(Path::to_owned)));
        }
        Ok(Self::new(&cargo.current_dir, cargo.out_dir.as_deref(), folders))
    }

    fn new(base: &Path, out_dir: Option<&Path>, folders: Vec<PathBuf>) -> Self {
        let mut named: Vec<(PathBuf, String)> =
            out_dir.map(|out| (base.join(out), "OUT_DIR".to_owned())).into_iter().collect_vec();
        for folder in folders.into_iter().filter(|folder| folder.is_absolute()) {
            let is_generated = out_dir.is_some_and(|out| folder.starts_with(out));
            if !is_generated && named.iter().all(|(known, _)| *known != folder) {
                named.push((folder.components().collect(), named.len().to_string()));
            }
        }
        sort::by_key(&mut named, |(folder, _)| folder.components().count());
        Self { base: base.to_owned(), named }
    }

    /// The folders that differ between checkouts, each with its name, outermost first.
    pub fn named(&self) -> &[(PathBuf, String)] {
        &self.named
    }

    pub fn spell(&self, path: &Path) -> String {
        let below = |(folder, name): &(PathBuf, String)| {
            Some((format!("${name}"), path.strip_prefix(folder).ok()?))
        };
        let (mut text, rest) = (self.named.iter().rev().find_map(below))
            .unwrap_or((String::new(), path.strip_prefix(&self.base).unwrap_or(path)));
        if rest.has_root() {
            return rest.to_string_lossy().into_owned();
        }
        for part in rest.components().filter(|part| *part != Component::CurDir) {
            let part = part.as_os_str().to_string_lossy();
            text += match (text.is_empty(), part.starts_with('$')) {
                (true, true) => "./",
                (true, false) => "",
                (false, _) => "/",
            };
            text += &part;
        }
        if text.is_empty() { ".".to_owned() } else { text }
    }

    /// A flag whose value may be a path, such as `-I/home/me/include`.
    pub fn spell_flag(&self, flag: &str) -> String {
        let value = |(folder, _): &(PathBuf, String)| flag.find(folder.to_str()?);
        let base = flag.find(&*self.base.to_string_lossy());
        match self.named.iter().filter_map(value).chain(base).min() {
            Some(at) => format!("{}{}", &flag[..at], self.spell(flag[at..].as_ref())),
            None => flag.to_owned(),
        }
    }

    /// Undoes [`spell`](Self::spell), for this checkout.
    pub fn locate(&self, spelled: &str) -> PathBuf {
        let (first, rest) = spelled.split_once('/').unwrap_or((spelled, ""));
        match self.named.iter().find(|(_, name)| first.strip_prefix('$') == Some(name)) {
            Some((folder, _)) => folder.join(rest),
            None => self.base.join(spelled),
        }
    }

    /// A path of this checkout, for a message.
    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.base).unwrap_or(path).display().to_string()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn paths_move_to_another_checkout() {
        let roots = |base: &str, out: &str, other: &str| {
            let folders = ["include", other, &format!("{out}/made")].map(PathBuf::from);
            Roots::new(base.as_ref(), Some(out.as_ref()), folders.into())
        };
        let (here, there) =
            (roots("/a", "/a/target/out", "/a/target/dep"), roots("/b", "/t/out", "/t/dep/"));
        for (path, spelled, moved) in [
            ("./k//../x.h", "k/../x.h", "/b/k/../x.h"),
            ("/a/k/x.h", "k/x.h", "/b/k/x.h"),
            ("/a/target/out/made/x.h", "$OUT_DIR/made/x.h", "/t/out/made/x.h"),
            ("/a/target/dep/x.h", "$1/x.h", "/t/dep/x.h"),
            ("$1/x.h", "./$1/x.h", "/b/$1/x.h"),
            ("/ab/x.h", "/ab/x.h", "/ab/x.h"),
            ("", ".", "/b"),
        ] {
            assert_eq!(here.spell(path.as_ref()), spelled);
            assert_eq!(there.locate(spelled), Path::new(moved));
        }
        assert_eq!(here.spell_flag("-I/a/target/dep"), there.spell_flag("-I/t/dep/"));
    }
}
