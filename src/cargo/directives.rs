//! Directives are gathered as values, and printed last.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::watch::{Selection, Watcher};
use crate::detect::Facts;
use crate::plan::Plan;
use crate::util::text::{join, one_line};

#[derive(Debug)]
pub struct Directives {
    /// None outside a build script, where nothing is printed.
    watcher: Option<Watcher>,
    variables: BTreeSet<String>,
    paths: Vec<PathBuf>,
    lines: Vec<String>,
}

impl Directives {
    pub fn new(facts: &Facts) -> Self {
        let variables = facts.consulted.iter().cloned().collect();
        Self { watcher: Watcher::new(facts), variables, paths: Vec::new(), lines: Vec::new() }
    }

    /// Has the script rerun when the plan could come out otherwise.
    pub fn depend_on(&mut self, facts: &Facts, plan: Option<&Plan>) {
        self.variables.extend(facts.consulted.iter().cloned());
        let Some(plan) = plan else {
            self.variables.extend(["PATH", "CONDA_PREFIX", "VIRTUAL_ENV"].map(String::from));
            return self.watch(facts.variables.home.iter().map(|home| home.join("toolkits")));
        };
        self.variables.extend(
            plan.0.toolkit_origin.deciding_variables().iter().map(|name| (*name).to_owned()),
        );
        self.watch(plan.0.toolkit.watch.iter().cloned());
        for note in plan.notes().iter().filter(|note| is_first_time(note)) {
            self.warn(&format!("note: {note}"));
        }
    }

    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.paths.extend(paths.into_iter().map(crate::util::paths::plain));
    }

    pub fn warn(&mut self, message: &str) {
        self.lines
            .extend(message.lines().map(|line| format!("warning={}", line.replace('\t', "    "))));
    }

    /// Declares the `cfg` of each optional source, whether or not it is set.
    pub fn declare_cfg<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let values = join(words.map(|word| format!("\"{word}\"")), ", ");
        if !values.is_empty() {
            self.lines.push(format!("rustc-check-cfg=cfg(cubuild_built, values({values}))"));
        }
    }

    pub fn set_cfg(&mut self, word: &str) {
        self.lines.push(format!("rustc-cfg=cubuild_built=\"{word}\""));
    }

    /// Gives dependent crates `DEP_<LINKS>_<KEY>`.
    pub fn export(&mut self, key: &str, folder: &Path) {
        self.lines.push(format!("{key}={}", folder.display()));
    }

    pub fn extend(&mut self, lines: Vec<String>) {
        // rustc refuses a library that is named twice with modifiers.
        let has_modifiers = |line: &str| line.starts_with("rustc-link-lib=") && line.contains(':');
        self.lines
            .extend(lines.into_iter().filter(|line| !has_modifiers(line) || is_first_time(line)));
    }

    /// For a script that is about to exit with an error. Cargo reruns it whatever it printed, and
    /// shows all of that before the error.
    pub fn keep_only_warnings(&mut self) {
        self.variables.clear();
        self.paths.clear();
        self.lines.retain(|line| line.starts_with("warning="));
    }

    pub fn print(mut self) {
        let Some(watcher) = &self.watcher else { return };
        let Selection { paths, unwatched_links } = watcher.select(&self.paths);
        if let Some(link) = unwatched_links.first() {
            let note = format!(
                "note: Cargo will not notice if the link `{}` is pointed at an older file; it does in a folder of sources alone",
                link.display()
            );
            if is_first_time(&note) {
                self.warn(&note);
            }
        }
        let variables = self.variables.iter().map(|name| format!("rerun-if-env-changed={name}"));
        let paths = paths.into_iter().map(|path| format!("rerun-if-changed={path}"));
        let lines = variables.chain(paths).filter(|line| is_first_time(line)).chain(self.lines);
        // One colon, as packages with an old `rust-version` refuse two. No text can start a line.
        let text: String = lines.map(|line| format!("cargo:{}\n", one_line(&line))).collect();
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
}

/// Whether no earlier output of this script has said `text`.
fn is_first_time(text: &str) -> bool {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.to_owned())
}
