//! The state of the files that the preprocessor read, and of the places where it looked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf, is_separator};
use std::sync::{Arc, Mutex};

use super::digest::{Digest, digest_of};
use super::folder_index::FolderIndex;
use super::includes::Includes;
use super::stamp::Stamp;
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::memo::{Memo, lock};
use crate::util::paths;

/// One list of include folders.
#[derive(Debug, Default)]
pub struct Search {
    /// The folder that relative paths start from.
    base: PathBuf,
    folders: Vec<String>,
    index: FolderIndex,
    /// The folders of the toolkit and the host compiler.
    system: Vec<String>,
    /// cubuild's own folder, which nothing else writes to.
    own: String,
    files: Memo<Option<Arc<FileState>>>,
    names: Memo<Arc<Lookups>>,
    /// The places among the user's folders where a file was looked for in vain.
    missed: Mutex<Vec<PathBuf>>,
    /// The user's folders in which a new file would be found.
    open_folders: Mutex<BTreeSet<PathBuf>>,
}

/// What looking for some names showed.
#[derive(Debug, Default)]
struct Lookups {
    /// For each place, whether the file is there.
    found: Vec<u8>,
    /// The user's files among those.
    reached: Vec<String>,
    /// The system's, where a file of the user's names them.
    of_system: Vec<String>,
}

impl Lookups {
    fn add(&mut self, other: &Self) {
        self.found.extend_from_slice(&other.found);
        self.reached.extend_from_slice(&other.reached);
    }
}

/// Whether `text` could expand `__DATE__`, `__TIME__` or `__TIMESTAMP__`.
pub fn names_time(text: &[u8]) -> bool {
    contains(text, b"__DATE__") || contains(text, b"__TIME")
}

/// Whether `text` could hold assembly that reads a further file.
pub fn embeds_files(text: &[u8]) -> bool {
    contains(text, b".incbin") || contains(text, b".include ") || contains(text, b".include\\")
}

/// One file's text, and which of the files that it could include exist.
#[derive(Debug)]
pub struct FileState {
    pub digest: String,
    /// Whether its meaning depends on something else: the time, or a name that is not written out.
    pub unpredictable: bool,
    /// Whether its assembly reads further files.
    pub embeds_files: bool,
    lookups: Lookups,
    /// The digest of its text, if that may hold `#pragma once`.
    once: Option<Digest>,
    computes_includes: bool,
    /// For cl.exe: the names in quotes, in a file of the user's.
    quoted: Vec<String>,
}

impl Search {
    pub fn new(base: &Path, folders: Vec<String>, system: Vec<String>, own: &Path) -> Self {
        let own = own.to_string_lossy().into_owned();
        let index = FolderIndex::new(base, &folders);
        let search = Self { base: base.to_owned(), folders, index, system, own, ..Self::default() };
        for folder in search.folders.iter().filter(|folder| search.is_users(folder)) {
            search.note_open(&base.join(folder));
        }
        search
    }

    /// A new file at or below `place` shows in the nearest folder that exists.
    fn note_open(&self, place: &Path) {
        let nearest = place.ancestors().find(|above| above.is_dir());
        lock(&self.open_folders).extend(nearest.map(Path::to_owned));
    }

    /// Whether `name` is in `folder`. If so, and it is the user's, it joins `reached`.
    fn look(&self, folder: &Path, name: &str, is_users: bool, reached: &mut Vec<String>) -> u8 {
        let path = folder.join(name);
        let file = self.base.join(&path);
        let is_there = file.is_file();
        if is_users && is_there {
            reached.push(path.to_string_lossy().into_owned());
        } else if is_users && Path::new(name).is_relative() {
            self.note_open(&file);
            lock(&self.missed).push(file);
        }
        is_there.into()
    }

    /// The state of a file, as it was when this build first asked.
    pub fn state(&self, path: &str) -> Option<Arc<FileState>> {
        self.files.get(path, || self.read_state(path).map(Arc::new))
    }

    fn read_state(&self, path: &str) -> Option<FileState> {
        let file = self.base.join(path);
        let text = fs::read(&file).ok()?;
        let includes = Includes::scan(&text);
        let is_system = self.is_system(path);
        let (beside, mut lookups) = (Path::new(path).parent()?, Lookups::default());
        let is_users = self.is_users(path);
        for name in &includes.quoted {
            lookups.found.push(self.look(beside, name, is_users, &mut lookups.reached));
        }
        for name in includes.quoted.iter().chain(&includes.bracketed) {
            let places = self.places_of(name);
            lookups.add(&places);
            if is_users {
                lookups.of_system.extend_from_slice(&places.of_system);
            }
        }
        if includes.computed && is_users {
            self.note_open(&self.base.join(beside));
        }
        let content = blake3::hash(&text);
        Some(FileState {
            digest: digest_of([content.as_bytes(), &lookups.found[..]]).to_string(),
            unpredictable: !is_system && (includes.untraceable || names_time(&text)),
            embeds_files: !is_system && embeds_files(&text),
            lookups,
            once: (!is_system && contains(&text, b"once")).then_some(content),
            computes_includes: includes.computed,
            quoted: if cfg!(windows) && is_users { includes.quoted } else { Vec::new() },
        })
    }

    pub fn is_system(&self, path: &str) -> bool {
        self.system.iter().any(|folder| paths::is_in(path, folder))
    }

    fn is_users(&self, path: &str) -> bool {
        !self.is_system(path) && !paths::is_in(path, &self.own)
    }

    /// Looks for `name` in every include folder.
    fn places_of(&self, name: &str) -> Arc<Lookups> {
        self.names.get(name, || {
            let (mut found, mut reached) = (vec![0; self.folders.len()], Vec::new());
            let mut of_system = Vec::new();
            for number in self.index.candidates(name) {
                let folder = &self.folders[number];
                found[number] =
                    self.look(folder.as_ref(), name, self.is_users(folder), &mut reached);
                if found[number] == 1 && self.is_system(folder) {
                    of_system.push(format!("{folder}/{name}"));
                }
            }
            Arc::new(Lookups { found, reached, of_system })
        })
    }

    /// The user's files that the includes of the files in `read` lead to.
    pub fn reached_from(&self, read: &[String]) -> BTreeSet<String> {
        let states = read.iter().filter_map(|path| self.state(path));
        states.flat_map(|state| state.lookups.reached.clone()).collect()
    }

    /// `source`, and every file of the user's that it or `-include` could lead to.
    pub fn all_reached_from(&self, source: &str, forced: &[String]) -> Vec<String> {
        let mut open = vec![source.to_owned()];
        for name in forced {
            open.extend(self.base.join(name).is_file().then(|| name.clone()));
            open.extend_from_slice(&self.places_of(name).reached);
        }
        // Headers that include each other through `..` have spellings without end.
        let (mut seen, mut reached) = (HashSet::new(), Vec::new());
        while let Some(path) = open.pop() {
            if seen.insert(self.base.join(&path).canonicalize().ok()) {
                open.extend(self.reached_from(std::slice::from_ref(&path)));
                reached.push(path);
            }
        }
        reached
    }

    /// The places where a file of the user's was looked for in vain, and could be by now.
    pub fn missed(&self) -> Vec<PathBuf> {
        let mut missed = lock(&self.missed).clone();
        let now = FolderIndex::new(&self.base, &self.folders);
        if now == self.index {
            return missed;
        }
        for (name, lookups) in &self.names.entries() {
            let places =
                now.candidates(name).into_iter().filter(|place| lookups.found[*place] == 0);
            let folders = places.map(|place| &self.folders[place]).filter(|it| self.is_users(it));
            missed.extend(folders.map(|folder| self.base.join(folder).join(name)));
        }
        missed
    }

    /// gcc skips a `#pragma once` header whose text and time stamp equal an earlier one's, and does
    /// not list it, so an edit to it would be missed. This adds such twins.
    pub fn add_twins(&self, read: &mut Vec<String>) {
        let once = |path: &String| self.state(path)?.once;
        let texts: HashSet<Digest> = read.iter().filter_map(once).collect();
        let mut twins = self.reached_from(read);
        read.iter().for_each(|path| _ = twins.remove(path));
        read.extend(
            twins.into_iter().filter(|path| once(path).is_some_and(|text| texts.contains(&text))),
        );
    }

    /// Whether two files in `read` are such twins, so that their time stamps decide the result.
    pub fn has_twins(&self, read: &[String]) -> bool {
        let mut files = HashMap::new();
        read.iter().any(|path| {
            let Some(text) = self.state(path).and_then(|state| state.once) else { return false };
            let file = self.base.join(path).canonicalize().ok();
            files.insert(text, file.clone()).is_some_and(|other| other != file)
        })
    }

    /// The lookups that no file spells out: `-include`, and an `#include` of a macro.
    /// Their names are recovered from the paths of the files that were read.
    pub fn unspelled_lookups(&self, read: &[String], forced: &[String]) -> Digest {
        let mut names: BTreeSet<&str> = forced.iter().map(String::as_str).collect();
        let mut beside = BTreeSet::from([self.base.clone()]);
        let computes =
            |path: &&String| self.state(path).is_some_and(|state| state.computes_includes);
        let computing: Vec<&String> = read.iter().filter(computes).collect_vec();
        if !computing.is_empty() {
            for (path, folder) in
                read.iter().flat_map(|path| self.folders.iter().map(move |f| (path, f)))
            {
                names.extend(
                    paths::strip_folder(path, folder)
                        .map(|name| name.trim_start_matches(is_separator)),
                );
            }
            let own = computing.iter().filter(|path| !self.is_system(path));
            beside.extend(own.filter_map(|path| Some(self.base.join(path).parent()?.to_owned())));
        }
        let mut found = Vec::new();
        for name in names {
            found.extend_from_slice(&self.places_of(name).found);
            found.extend(beside.iter().map(|folder| u8::from(folder.join(name).is_file())));
        }
        found.append(&mut match cfg!(windows) {
            true => self.beside_includers(read),
            false => self.reached_through_links(read, forced),
        });
        blake3::hash(&found)
    }

    /// gcc reports a header of a system folder by its real path where that is shorter, which hides
    /// the links on the way. This says which of the files in `read` such ways lead to.
    fn reached_through_links(&self, read: &[String], forced: &[String]) -> Vec<u8> {
        let mut places = HashMap::new();
        (0..read.len()).for_each(|place| _ = places.insert(read[place].as_str(), place));
        let mut found = Vec::new();
        let mut follow = |lookups: &Lookups| {
            for path in lookups.reached.iter().chain(&lookups.of_system) {
                if !places.contains_key(path.as_str())
                    && let Ok(real) = self.base.join(path).canonicalize()
                    && let Some(place) = places.get(&*real.to_string_lossy())
                {
                    found.extend_from_slice(&(*place as u64).to_le_bytes());
                }
            }
        };
        forced.iter().for_each(|name| follow(&self.places_of(name)));
        read.iter().filter_map(|path| self.state(path)).for_each(|state| follow(&state.lookups));
        found
    }

    /// cl.exe also looks for a name in quotes beside each file on the way to the `#include`.
    fn beside_includers(&self, read: &[String]) -> Vec<u8> {
        let (mut folders, mut names) = (Vec::<String>::new(), BTreeSet::new());
        for path in read.iter().filter(|path| self.is_users(path)) {
            let quoted = self.state(path).map(|state| state.quoted.clone()).unwrap_or_default();
            let folder = Path::new(path).parent().filter(|_| !quoted.is_empty());
            let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
            folders.extend(folder.filter(|folder| !folders.contains(folder)));
            names.extend(quoted);
        }
        if folders.len() > 1 {
            folders.iter().for_each(|folder| self.note_open(&self.base.join(folder)));
        }
        let (index, mut found) = (FolderIndex::new(&self.base, &folders), Vec::new());
        for name in &names {
            let mut places = index.candidates(name);
            places.retain(|place| self.base.join(&folders[*place]).join(name).is_file());
            found.extend(format!("{places:?}").bytes());
        }
        found
    }

    /// Whether a file that was read, or a folder that was searched, changed since `start`.
    /// The compiler may then have seen something other than the states.
    pub fn changed_since(&self, start: Stamp, read: &[String]) -> bool {
        let reached = self.reached_from(read);
        let files = read.iter().chain(&reached).filter(|path| !paths::is_in(path, &self.own));
        let users = files.clone().filter(|path| !self.is_system(path));
        start.is_before_move_of(users.map(|path| self.base.join(path)).collect_vec())
            || files
                .map(|path| self.base.join(path))
                .chain(self.open_folders())
                .any(|path| start.is_before_change_of(&path))
    }

    /// The user's folders in which a new file would be found.
    pub fn open_folders(&self) -> Vec<PathBuf> {
        lock(&self.open_folders).iter().cloned().collect_vec()
    }
}
