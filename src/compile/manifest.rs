//! Knows a run's result without running it, when nothing that it read or looked for has changed.
//!
//! A manifest holds the last few runs of one command. Each is two parts: its messages, and a
//! record of four lines (the result's digest, the architecture list, the folders, the unspelled
//! lookups) followed by one line for each file that was read.

use std::collections::BTreeSet;

use super::bytes::{Digest, contains, digest_of};
use super::cache::Part;
use super::memo::lock;
use super::roots::Tie;
use super::search::Search;
use super::unit::UnitBuild;
use crate::util::text::join;

/// Enough to switch between a few branches.
const RUNS_KEPT: usize = 8;
const ANY_LIST: &str = "any";

pub struct Manifest<'a> {
    pub build: &'a UnitBuild<'a>,
    pub key: Digest,
    pub search: &'a Search,
    /// The value of `__CUDA_ARCH_LIST__`. It is not in the key, as few sources read it.
    pub list: &'a str,
    /// The names given to `-include`.
    pub forced: Vec<String>,
}

/// One run of the command.
#[derive(Debug)]
pub struct Run {
    pub result: Digest,
    pub messages: String,
    pub read: Vec<String>,
}

impl Manifest<'_> {
    /// The run that still holds. Otherwise, what has changed since the latest, if there is one.
    pub fn find(&self) -> Result<Run, Option<String>> {
        let parts = self.build.context.cache.get(self.key).unwrap_or_default();
        let mut latest_change = None;
        for [messages, record] in parts.as_chunks().0 {
            match self.check(&record.text()) {
                Ok((result, read)) => {
                    return Ok(Run {
                        result,
                        messages: self.build.roots.reveal(&messages.text()),
                        read,
                    });
                }
                Err(change) => _ = latest_change.get_or_insert(change),
            }
        }
        Err(latest_change)
    }

    fn check(&self, record: &str) -> Result<(Digest, Vec<String>), String> {
        let roots = &self.build.roots;
        let mut lines = record.split('\n');
        let [result, list, folders, unspelled] = [(); 4].map(|()| lines.next().unwrap_or_default());
        if list != ANY_LIST && list != self.list {
            return Err("the list of architectures changed, and the source reads it".to_owned());
        }
        if Tie::ALL.iter().all(|tie| roots.spell(*tie) != folders) {
            return Err("the source spells out the path of its checkout or of OUT_DIR".to_owned());
        }
        let mut read = Vec::new();
        for (state, path) in lines.filter_map(|line| line.split_at_checked(2 * blake3::OUT_LEN)) {
            let path = roots.reveal(path);
            match self.search.state(&path) {
                Some(now) if now.digest == state => read.push(path),
                Some(_) => {
                    return Err(format!(
                        "`{path}` changed, or a file that it includes came or went"
                    ));
                }
                None => return Err(format!("`{path}` is gone")),
            }
        }
        if self.search.unspelled_lookups(&read, &self.forced).to_string() != unspelled {
            return Err("a header now hides another".to_owned());
        }
        Ok((result.parse().map_err(|_| "the record is damaged")?, read))
    }

    /// Remembers `run`, unless the files' states may not be what it saw.
    pub fn add(&self, run: &Run, tie: Tie, args_name_list: bool) {
        let (context, roots) = (self.build.context, &self.build.roots);
        if !context.cache.is_on() || self.search.has_twins(&run.read) {
            return;
        }
        let line = |path: &String| {
            let state = self
                .search
                .state(path)
                .filter(|state| !state.unpredictable && !path.contains('\n'))?;
            Some(format!("{}{}", state.digest, roots.hide(path)))
        };
        let Some(files) = run.read.iter().map(line).collect::<Option<Vec<String>>>() else {
            return;
        };
        let names_list = |path: &String| {
            let text = || std::fs::read(context.job.facts.cargo.current_dir.join(path));
            context.names_list.get(path, || text().map_or(true, |text| names_arch_list(&text)))
        };
        let list =
            if args_name_list || run.read.iter().any(names_list) { self.list } else { ANY_LIST };
        let unspelled = self.search.unspelled_lookups(&run.read, &self.forced);
        if self.search.changed_since(context.started, &run.read) {
            return;
        }
        let record = format!(
            "{}\n{list}\n{}\n{unspelled}\n{}",
            run.result,
            roots.spell(tie),
            join(files, "\n")
        );
        let mut parts =
            vec![Part::new("messages", roots.hide(&run.messages)), Part::new("record", record)];
        let earlier = context.cache.get(self.key).unwrap_or_default();
        let others: Vec<&[Part; 2]> =
            earlier.as_chunks().0.iter().filter(|old| old[1] != parts[1]).collect();
        parts.extend(others.into_iter().take(RUNS_KEPT - 1).flatten().cloned());
        context.cache.put(self.key, &parts);
    }

    /// Notes the files for Cargo to watch, and for the steps that follow.
    pub fn track(&self, read: &[String]) {
        let (build, context) = (self.build, self.build.context);
        let scratch = context.scratch.to_string_lossy();
        let mut watched: Vec<String> =
            self.search.user_folders().map(|folder| folder.to_string_lossy().into()).collect();
        let mut folders = BTreeSet::new();
        for path in read.iter().filter(|path| !path.starts_with(&*scratch)) {
            watched.push(path.clone());
            if !self.search.is_system(path) {
                context.edits.watch(path);
            }
            let Some(state) = self.search.state(path) else { continue };
            folders.extend(
                state
                    .lookups
                    .open_folders
                    .iter()
                    .map(|folder| folder.to_string_lossy().into_owned()),
            );
            if !state.is_system {
                lock(&build.user_files).insert(path.clone(), digest_of([&state.digest]));
            }
            if state.embeds_files {
                // No key can cover what the assembler will read, so none may match again.
                lock(&build.host_setup).push_str(&scratch);
            }
        }
        // A twin that was edited since gcc passed over it is no longer known as one.
        self.watch_lookups(self.search.reached_from(read));
        lock(&context.watched).extend(watched.into_iter().chain(folders));
    }

    /// A run that failed names no files, so this notes all that it could have read.
    pub fn track_failure(&self) {
        self.watch_lookups(self.search.all_reached_from(&self.build.unit.source, &self.forced));
    }

    /// Watches the files that the search `reached`, and the places where it found none.
    fn watch_lookups(&self, reached: impl IntoIterator<Item = String>) {
        let edits = &self.build.context.edits;
        reached.into_iter().for_each(|path| edits.watch(&path));
        edits.watch_for(self.search.take_missed());
    }
}

/// Whether `text` could expand `__CUDA_ARCH_LIST__`.
pub fn names_arch_list(text: &[u8]) -> bool {
    contains(text, b"ARCH_LIST__")
}
