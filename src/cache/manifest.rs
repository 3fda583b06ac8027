//! Direct mode: knows a run's result without running it, when nothing that it read or looked for
//! has changed.
//!
//! A manifest holds the last few runs of one command. Each is two parts: its messages, and a
//! record of four lines (the result's digest, the architecture list, the folders, the unspelled
//! lookups) followed by one line for each file that was read.

use super::digest::Digest;
use super::entry::Part;
use super::path_map::{PathDependence, PathMap};
use super::search::Search;
use super::stamp::Stamp;
use super::store::Cache;
use crate::util::text::join;

/// Enough to switch between a few branches.
const RUNS_KEPT: usize = 8;
const ANY_LIST: &str = "any";

pub struct Manifest<'a> {
    pub cache: &'a Cache,
    pub paths: &'a PathMap,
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
        let parts = self.cache.get(self.key).unwrap_or_default();
        let mut latest_change = None;
        for [messages, record] in parts.as_chunks().0 {
            match self.check(&record.text()) {
                Ok((result, read)) => {
                    return Ok(Run {
                        result,
                        messages: self.paths.restore(&messages.text()),
                        read,
                    });
                }
                Err(change) => _ = latest_change.get_or_insert(change),
            }
        }
        Err(latest_change)
    }

    fn check(&self, record: &str) -> Result<(Digest, Vec<String>), String> {
        let paths = self.paths;
        let mut lines = record.split('\n');
        let [result, list, folders, unspelled] = [(); 4].map(|()| lines.next().unwrap_or_default());
        if list != ANY_LIST && list != self.list {
            return Err("the list of architectures changed, and the source reads it".to_owned());
        }
        if PathDependence::ALL.iter().all(|dependence| paths.spell(*dependence) != folders) {
            return Err("the source spells out the path of its checkout or of OUT_DIR".to_owned());
        }
        let mut read = Vec::new();
        for (state, path) in lines.filter_map(|line| line.split_at_checked(2 * blake3::OUT_LEN)) {
            let path = paths.restore(path);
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

    /// Remembers `run`, unless a file changed after `started`, and so may not be what it saw.
    pub fn add(&self, run: &Run, dependence: PathDependence, reads_list: bool, started: Stamp) {
        let paths = self.paths;
        if !self.cache.is_on() || self.search.has_twins(&run.read) {
            return;
        }
        let line = |path: &String| {
            let state = self
                .search
                .state(path)
                .filter(|state| !state.unpredictable && !path.contains('\n'))?;
            Some(format!("{}{}", state.digest, paths.normalize(path)))
        };
        let Some(files) = run.read.iter().map(line).collect::<Option<Vec<String>>>() else {
            return;
        };
        let list = if reads_list { self.list } else { ANY_LIST };
        let unspelled = self.search.unspelled_lookups(&run.read, &self.forced);
        if self.search.changed_since(started, &run.read) {
            return;
        }
        let record = format!(
            "{}\n{list}\n{}\n{unspelled}\n{}",
            run.result,
            paths.spell(dependence),
            join(files, "\n")
        );
        let mut parts = vec![
            Part::new("messages", paths.normalize(&run.messages)),
            Part::new("record", record),
        ];
        let earlier = self.cache.get(self.key).unwrap_or_default();
        let others: Vec<&[Part; 2]> =
            earlier.as_chunks().0.iter().filter(|old| old[1] != parts[1]).collect();
        parts.extend(others.into_iter().take(RUNS_KEPT - 1).flatten().cloned());
        self.cache.put(self.key, &parts);
    }
}
