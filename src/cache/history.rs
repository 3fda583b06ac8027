//! What each step's key was made of last time, so that a miss can be explained, and what it took.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use super::digest::{Digest, digest_of};
use super::entry::Part;
use super::store::Cache;
use super::upkeep::{FORMAT, folder_in};
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::lock;
use crate::util::sort;
use crate::util::text::{join, one_line};

const LOG: &str = "misses.log";
const LOG_LINES: usize = 2000;

/// One ingredient of a key: what to call it, and its text.
pub type Cause = (String, String);

/// The log of the latest builds and their misses, oldest first.
pub fn recent_misses(home: &Path) -> String {
    fs::read_to_string(folder_in(home).join(FORMAT).join(LOG)).unwrap_or_default()
}

/// A step's milliseconds, and its peak in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Spent {
    pub time: u64,
    pub peak: u64,
}

fn read_spent(cache: &Cache, key: Digest) -> Option<Spent> {
    let parts = cache.get(key)?;
    let number = |place: usize| parts.get(place)?.text().parse().ok();
    Some(Spent { time: number(0)?, peak: number(1)? })
}

fn write_spent(cache: &Cache, key: Digest, Spent { time, peak }: Spent) {
    cache.put(key, &[Part::new("ms", time.to_string()), Part::new("bytes", peak.to_string())]);
}

/// The misses of one build.
#[derive(Debug, Default)]
pub struct History {
    /// The package and the output.
    build: String,
    misses: Mutex<Vec<String>>,
}

impl History {
    /// `owner` is a package, or outside Cargo a folder.
    pub fn new(owner: &str, output: &str) -> Self {
        Self { build: format!("{owner} `{output}`"), ..Self::default() }
    }

    fn key(&self, source: &str, subject: &str) -> Digest {
        digest_of(["history", &self.build, source, subject])
    }

    /// Records that a step ran, and why.
    pub fn missed(&self, cache: &Cache, source: &str, step: &str, causes: &[Cause]) {
        let key = self.key(source, step);
        let reason = match cache.get(key) {
            None => "it was never run for this package".to_owned(),
            Some(before) => {
                let changes: Vec<String> =
                    causes.iter().filter_map(|now| change(now, &before)).collect_vec();
                match changes.is_empty() {
                    true => "its result was evicted or damaged, or names another folder".to_owned(),
                    false => join(changes, "; "),
                }
            }
        };
        let parts: Vec<Part> =
            causes.iter().map(|(name, text)| Part::new(name, text.as_str())).collect_vec();
        cache.put(key, &parts);
        self.explain(source, step, &reason);
    }

    /// Records that a step ran for a reason that the caller knows.
    pub fn explain(&self, source: &str, step: &str, reason: &str) {
        lock(&self.misses).push(one_line(&format!("  {source}: {step}: {reason}")));
    }

    pub fn count(&self) -> usize {
        lock(&self.misses).len()
    }

    /// What a step took last time.
    pub fn spent(&self, cache: &Cache, source: &str, step: &str) -> Option<Spent> {
        read_spent(cache, self.key(source, &format!("spent on {step}")))
    }

    pub fn keep_spent(&self, cache: &Cache, source: &str, step: &str, spent: Spent) {
        write_spent(cache, self.key(source, &format!("spent on {step}")), spent);
    }

    /// The peak that steps of a kind have lately reached, in any build.
    pub fn peak_of_kind(cache: &Cache, kind: &str) -> Option<u64> {
        read_spent(cache, digest_of(["peak", kind])).map(|spent| spent.peak)
    }

    /// One large step must not hold back all its kind for ever, so an old peak fades.
    pub fn keep_peak_of_kind(cache: &Cache, kind: &str, peak: u64) {
        let peak = peak.max(Self::peak_of_kind(cache, kind).unwrap_or(0) / 8 * 7);
        write_spent(cache, digest_of(["peak", kind]), Spent { time: 0, peak });
    }

    /// Adds this build to the log.
    pub fn save(&self, cache: &Cache) {
        let mut misses = lock(&self.misses);
        let Some(folder) = &cache.folder else { return };
        sort::all(&mut misses);
        let earlier = fs::read_to_string(folder.join(LOG)).unwrap_or_default();
        let title = one_line(&format!("{}, steps run: {}", self.build, misses.len()));
        if earlier.lines().last() == Some(&title) {
            return;
        }
        let latest = [&title].into_iter().chain(misses.iter().take(LOG_LINES - 1));
        let lines: Vec<&str> = earlier.lines().chain(latest.map(String::as_str)).collect_vec();
        let kept = lines[lines.len().saturating_sub(LOG_LINES)..].iter();
        let log = join(kept.skip_while(|line| line.starts_with(' ')), "\n") + "\n";
        let _ = files::replace(&folder.join(LOG), log.as_bytes());
    }
}

fn change((name, now): &Cause, before: &[Part]) -> Option<String> {
    let before = before.iter().find(|part| part.name == *name).map(Part::text).unwrap_or_default();
    if before == *now {
        return None;
    }
    // Lists hold one item a line; anything else is a digest, which would tell nobody anything.
    let only_in = |a: &str, b: &str, sign: char| -> Vec<String> {
        let new = a.lines().filter(|line| !b.lines().any(|other| other == *line));
        new.take(4).map(|line| format!("{sign}`{line}`")).collect_vec()
    };
    let words = [only_in(now, &before, '+'), only_in(&before, now, '-')].concat();
    let is_list = now.ends_with('\n') || before.ends_with('\n');
    Some(match is_list && !words.is_empty() {
        true => format!("{name} changed ({})", words.join(" ")),
        false => format!("{name} changed"),
    })
}
