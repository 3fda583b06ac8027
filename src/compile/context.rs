//! What all the sources of one job share while they build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::job::Job;
use super::meter::{Meter, Purpose};
use super::msvc;
use crate::cache::{
    Cache, Digest, Edits, History, Part, PathDependence, PathMap, Search, Stamp, digest_of,
};
use crate::error::Result;
use crate::generate::target_header::TARGET_HEADER;
use crate::running::Gate;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::{Memo, lock};
use crate::util::process::{self, Failure};
use crate::util::watchdog::Watchdog;

/// How long a compiler may take to answer a question about itself.
const PROBE_LIMIT: Duration = Duration::from_secs(60);

pub struct Context<'a> {
    pub job: &'a Job<'a>,
    /// A private folder whose path nvcc can handle.
    pub scratch: &'a Path,
    pub cache: Cache,
    pub history: History,
    pub edits: Edits,
    /// A file that changed after this may not be what the compiler read.
    pub started: Stamp,
    /// Each include search, with the digest of the compiler's account of itself.
    pub searches: Memo<Result<(Arc<Search>, Digest)>>,
    /// For each file, whether it names the list of architectures.
    pub names_list: Memo<bool>,
    pub launcher_failed: AtomicBool,
    pub notes: Mutex<Vec<String>>,
    pub watchdog: Watchdog,
    pub meter: Meter,
    /// The files that flags name.
    named: Mutex<HashSet<PathBuf>>,
    contents: Memo<String>,
    host_identity: OnceLock<String>,
}

impl<'a> Context<'a> {
    pub fn new(
        job: &'a Job<'a>,
        scratch: &'a Path,
        history: History,
        edits: Edits,
    ) -> Result<Self> {
        let variables = &job.facts.variables;
        let shared = variables.home.as_deref().filter(|_| variables.cache);
        let shared = shared.map(|home| (home, variables.cache_size));
        let context = Self {
            job,
            scratch,
            cache: Cache::open(shared, job.own_store.as_deref(), scratch),
            history,
            edits,
            started: Stamp::of(scratch),
            searches: Memo::default(),
            names_list: Memo::default(),
            launcher_failed: AtomicBool::new(false),
            notes: Mutex::default(),
            watchdog: Watchdog::start(scratch),
            meter: Meter::new(Gate::new(variables, &job.owner(), scratch)),
            named: Mutex::default(),
            contents: Memo::default(),
            host_identity: OnceLock::new(),
        };
        for (index, text) in job.headers.iter().enumerate() {
            files::write(&context.header_folder(index).join(TARGET_HEADER), text)?;
        }
        Ok(context)
    }

    /// The include folder that holds one of the job's target headers.
    pub fn header_folder(&self, index: usize) -> PathBuf {
        self.scratch.join(format!("include-{index}"))
    }

    /// The folders that differ between checkouts.
    pub fn paths(&self) -> PathMap {
        if let Some(wrapped) = self.job.wrapped {
            return wrapped.paths.clone();
        }
        let cargo = &self.job.facts.cargo;
        let paths =
            PathMap::default().with("checkout", Some(&cargo.current_dir), PathDependence::Checkout);
        paths.with("out", cargo.out_dir.as_deref(), PathDependence::CheckoutAndOutDir)
    }

    /// Runs a compiler when the machine has room for it. It may be run more than once, and does not
    /// outlive the build.
    pub fn run(&self, purpose: Purpose<'_>, command: &mut Command) -> Result<String, Failure> {
        self.watchdog.adopt(process::set_temp_dir(command, self.scratch));
        let mut ran = self.meter.run(&self.history, &self.cache, purpose, command);
        if cfg!(windows) {
            let (Ok(output) | Err(Failure { output, .. })) = &mut ran;
            *output = msvc::without_echo(output, purpose.source);
        }
        self.check_room(ran)
    }

    /// Runs a small tool at once, and only once.
    pub fn run_now(&self, command: &mut Command) -> Result<String, Failure> {
        self.watchdog.adopt(process::set_temp_dir(command, self.scratch));
        self.check_room(process::run(command))
    }

    fn check_room(&self, ran: Result<String, Failure>) -> Result<String, Failure> {
        // On a full disk, ptxas and fatbinary cut their output short and succeed, and others crash.
        // A tool that failed may have removed what it wrote, so then more room is asked for.
        match files::check_room(self.scratch, if ran.is_ok() { 1 << 12 } else { 1 << 20 }) {
            Ok(()) => ran,
            Err(full) => {
                let mut failure = ran.err().unwrap_or_default();
                failure.output += full.message();
                Err(failure)
            }
        }
    }

    /// The same for a question, which has a time limit.
    pub fn probe(&self, command: &mut Command) -> Result<String, Failure> {
        self.watchdog.adopt(process::set_temp_dir(command, self.scratch));
        process::probe(command, PROBE_LIMIT)
    }

    /// Whether other processes see this job's results, so that they need not make them too.
    pub fn shares_results(&self) -> bool {
        self.job.facts.variables.cache && self.cache.is_on()
    }

    /// Notes that a tool reads one of the user's files.
    pub fn watch(&self, file: &str) {
        self.edits.watch(file);
        lock(self.job.watched).insert(file.to_owned());
    }

    /// Watches files that flags name. Returns each with its digest, one a line.
    pub fn named_files(&self, paths: &[String]) -> String {
        let line = |path: &String| {
            self.watch(path);
            lock(&self.named).insert(path.into());
            let digest = self.content(&self.job.checkout().join(path));
            format!("{} {digest}\n", self.paths().normalize(path))
        };
        paths.iter().map(line).collect()
    }

    /// Whether one of those files may be newer than the digest that keys have for it.
    pub fn named_file_changed(&self) -> bool {
        lock(&self.named).iter().any(|file| self.edits.has_changed(file, self.started))
    }

    /// The searches so far.
    pub fn searches(&self) -> Vec<Arc<Search>> {
        self.searches
            .entries()
            .into_iter()
            .filter_map(|(_, asked)| Some(asked.ok()?.0))
            .collect_vec()
    }

    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The digest of a tool's file. Tools are large, so it is remembered until the file changes.
    pub fn content(&self, path: &Path) -> String {
        let hashed = || {
            let key = digest_of(["content", &Stamp::describe(path)?]);
            if let Some(known) = self.cache.get(key) {
                return Some(known.first()?.text());
            }
            let digest = files::digest(path)?;
            if !self.started.is_before_change_of(path) {
                self.cache.put(key, &[Part::new("digest", digest.to_string())]);
            }
            Some(digest.to_string())
        };
        let known = || self.cache.is_on().then(hashed).flatten().unwrap_or_default();
        self.contents.get(&path.to_string_lossy(), known)
    }

    /// What tells this host compiler from any other. Its driver stays the same in many upgrades.
    pub fn host_identity(&self) -> &str {
        self.host_identity.get_or_init(|| {
            let host = self.job.host;
            let part = |name: &str| {
                let answer =
                    self.probe(Command::new(&host.program).arg(format!("-print-prog-name={name}")));
                let path = PathBuf::from(answer.unwrap_or_default().trim());
                self.content(&host.program.parent().unwrap_or(Path::new("")).join(path))
            };
            let beside = |name: &str| self.content(&host.program.with_file_name(name));
            let parts = match cfg!(windows) {
                true => [self.content(&host.program), beside("c1xx.dll"), beside("c2.dll")],
                false => [self.content(&host.program), part("cc1plus"), part("as")],
            };
            digest_of(parts.iter().chain([&host.description])).to_string()
        })
    }

    /// What tells this toolkit's programs from another's, wrapper scripts included.
    pub fn toolkit_identity(&self) -> String {
        let toolkit = self.job.toolkit;
        let stages = [Some(&toolkit.nvcc), toolkit.front_end.as_ref(), toolkit.ptxas.as_ref()];
        let stages = stages.into_iter().flatten();
        digest_of(stages.flat_map(|stage| [stage.build.clone(), self.content(&stage.path)]))
            .to_string()
    }

    /// The variables that the host compiler reads unasked, one a line.
    pub fn compiler_env(&self) -> String {
        let compiler_env = self.job.facts.variables.compiler_env.iter();
        compiler_env.map(|variable| format!("{}={:?}\n", variable.name, variable.value)).collect()
    }
}
