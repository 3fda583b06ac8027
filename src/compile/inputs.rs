//! What one source's tools read: for its keys, for Cargo, and for noticing a save.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::context::Context;
use super::job::Unit;
use crate::cache::{Cause, PathMap, Search, digest_of, embeds_files, names_time, probes_headers};
use crate::nvcc::host::{self, HostRole};
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::paths;

pub struct Inputs<'a> {
    context: &'a Context<'a>,
    unit: &'a Unit,
    /// The user's files that any pass read, each with the digest of its state.
    user_files: Mutex<BTreeMap<String, String>>,
    /// The digest of the host compiler's built-in macros under this source's flags.
    pub(super) host_setup: Mutex<String>,
    pub(super) embeds_files: AtomicBool,
    /// Whether the host pass's digest leaves out the values of `__FILE__`.
    pub(super) hides_file_names: AtomicBool,
    /// In a wrapped job, each pass with all the files that it read, in order.
    pub read: Mutex<Vec<(String, Vec<String>)>>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(context: &'a Context<'a>, unit: &'a Unit) -> Self {
        let (user_files, host_setup, hides_file_names, read) = Default::default();
        Self {
            context,
            unit,
            user_files,
            host_setup,
            hides_file_names,
            read,
            embeds_files: unit.any_flag(embeds_files).into(),
        }
    }

    /// Notes the files that a pass read.
    pub(super) fn track(&self, search: &Search, read: &[String]) {
        let context = self.context;
        let scratch = context.scratch.to_string_lossy();
        for path in read.iter().filter(|path| !paths::is_in(path, &scratch)) {
            if search.is_system(path) {
                lock(context.job.watched).insert(path.clone());
                continue;
            }
            context.watch(path);
            let Some(state) = search.state(path) else { continue };
            lock(&self.user_files).insert(path.clone(), digest_of([&state.digest]).to_string());
            self.embeds_files.fetch_or(state.embeds_files, Ordering::Relaxed);
        }
        // These were only probed for, or are in a branch that was not taken.
        search.reached_from(read).iter().for_each(|path| context.watch(path));
    }

    /// Notes all that a pass could read. One that failed, or is yet to run, names no files.
    pub(super) fn track_reachable(&self, search: &Search) -> Vec<String> {
        let reached = search.all_reached_from(&self.unit.source, &self.forced());
        for path in &reached {
            self.context.watch(path);
            let embeds = search.state(path).is_some_and(|state| state.embeds_files);
            self.embeds_files.fetch_or(embeds, Ordering::Relaxed);
        }
        reached
    }

    /// The headers that are read before the source.
    pub(super) fn forced(&self) -> Vec<String> {
        let mut forced = host::values(&self.unit.all_host_flags(), HostRole::Forced);
        forced.extend(self.unit.language.is_device().then(|| "cuda_runtime.h".to_owned()));
        forced
    }

    /// Whether the source's assembly may read further files.
    pub(super) fn may_embed_files(&self) -> bool {
        self.embeds_files.load(Ordering::Relaxed)
    }

    /// The files that the host compiler's flags name, if there are any.
    pub(super) fn named_by_host_flags(&self) -> Option<Cause> {
        let named = host::values(&self.unit.all_host_flags(), HostRole::Input);
        let text = self.context.named_files(&self.context.job.existing(named));
        (!text.is_empty()).then(|| ("a file that a flag names".to_owned(), text))
    }

    /// Why no key can cover the host compiler's runs, if none can.
    pub(super) fn untracked(&self) -> Option<String> {
        let flags = self.unit.all_host_flags();
        let is_folder = |path: &str| self.context.job.checkout().join(path).is_dir();
        let varies =
            |define: &str| names_time(define.as_bytes()) || probes_headers(define.as_bytes());
        let untracked = host::parse(&flags).into_iter().find(|arg| match arg.role {
            HostRole::Input => arg.option.contains("profile") && is_folder(arg.value),
            _ => {
                arg.role == HostRole::Untracked || arg.role == HostRole::Macro && varies(arg.value)
            }
        });
        let varying = || self.unit.defines.iter().find(|define| varies(define)).cloned();
        let flag = untracked.map(|arg| arg.words.join(" ")).or_else(varying)?;
        Some(format!("no key can cover `{flag}`"))
    }

    /// The user's files that any pass read.
    pub fn user_files(&self) -> Vec<String> {
        lock(&self.user_files).keys().cloned().collect_vec()
    }

    /// The digest of the user's files, comments and all.
    pub fn digest(&self, paths: &PathMap) -> String {
        let files = lock(&self.user_files);
        let lines = files.iter().map(|(path, state)| format!("{} {state}", paths.normalize(path)));
        digest_of(lines).to_string()
    }

    /// Whether one of them may have changed since the build began.
    pub(super) fn were_edited(&self) -> bool {
        let Context { edits, started, .. } = self.context;
        lock(&self.user_files).keys().any(|file| edits.has_changed(file.as_ref(), *started))
    }
}
