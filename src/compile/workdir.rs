//! One source's folder in the scratch folder, and how tools are run for it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::context::Context;
use super::inputs::Inputs;
use super::job::Unit;
use super::meter::Purpose;
use super::msvc;
use super::recipe::{DEFINES, HOST_FLAGS, INCLUDES, Recipe, SOURCE};
use crate::cache::{PathDependence, PathMap};
use crate::error::Error;
use crate::hints;
use crate::nvcc::Language;
use crate::nvcc::dryrun::{Dryrun, Phase, Step};
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::paths;
use crate::util::process::Failure;

/// nvcc's macros that make headers take the host compiler for nvcc.
const NVCC_MACROS: [&str; 3] =
    ["__NVCC__", "__NVCC_DIAG_PRAGMA_SUPPORT__", "__CUDACC_DEVICE_ATOMIC_BUILTINS__"];

pub struct Workdir<'a> {
    pub context: &'a Context<'a>,
    pub unit: &'a Unit,
    pub recipe: Arc<Recipe>,
    pub folder: PathBuf,
    pub paths: PathMap,
    pub inputs: Inputs<'a>,
    /// Whether this C or C++ source is compiled without nvcc's macros.
    pub(super) hides_nvcc: AtomicBool,
    /// What each step printed.
    messages: Mutex<BTreeMap<String, String>>,
    /// The steps that failed.
    failures: Mutex<HashMap<String, Failure>>,
}

impl<'a> Workdir<'a> {
    pub(super) fn new(context: &'a Context<'a>, index: usize, recipe: Arc<Recipe>) -> Self {
        let unit = &context.job.units[index];
        let folder = context.scratch.join(format!("unit-{index}"));
        let paths = context.paths().with("work", Some(&folder), PathDependence::None);
        let headers = context.header_folder(unit.header);
        Self {
            context,
            unit,
            recipe,
            paths: paths.with("include", Some(&headers), PathDependence::None),
            folder,
            inputs: Inputs::new(context, unit),
            hides_nvcc: AtomicBool::new(false),
            messages: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    /// nvcc's steps, if they are understood.
    pub fn dryrun(&self) -> Option<&Dryrun> {
        self.recipe.dryrun.as_ref()
    }

    /// The macros that nvcc would define, and that this source does not get.
    pub(super) fn hidden_macros(&self) -> &'static [&'static str] {
        if self.hides_nvcc.load(Relaxed) { &NVCC_MACROS } else { &[] }
    }

    /// A step's arguments with the user's text in place.
    pub fn args_of(&self, step: &Step) -> Vec<String> {
        let (job, unit) = (self.context.job, self.unit);
        let compiles = step.phase == Phase::HostCompile;
        let is_preprocessed = compiles && unit.language == Language::Cuda;
        let mut args: Vec<String> = Vec::new();
        for arg in &step.args {
            let after = |option: &str| args.last().is_some_and(|last| last == option);
            if arg == INCLUDES {
                let own = self.context.header_folder(unit.header).to_string_lossy().into_owned();
                let folders = [&own].into_iter().chain(&job.includes);
                let folders = folders.filter(|_| !is_preprocessed && job.wrapped.is_none());
                args.extend(folders.map(|folder| format!("-I{folder}")));
            } else if arg.trim_start_matches("-D") == DEFINES {
                args.truncate(args.len() - usize::from(after("-D")));
                args.extend(unit.defines.iter().map(|define| format!("-D{define}")));
            } else if arg == HOST_FLAGS {
                if compiles && job.facts.cargo.debug {
                    args.push(if cfg!(windows) { "/Z7" } else { "-g" }.to_owned());
                }
                args.extend(unit.host_flags.iter().cloned());
                if compiles && !cfg!(windows) {
                    let headers = self.context.header_folder(unit.header);
                    let own = if is_preprocessed { &self.folder } else { &headers };
                    args.push(format!("-fdebug-prefix-map={}=.", own.display()));
                }
            } else if arg.starts_with(SOURCE) && after("--orig_src_path_name") {
                args.push(self.identifying_path());
            } else if let Some((option, _)) = arg.split_once(SOURCE) {
                args.push(format!("{option}{}", self.source_for(step)));
            } else if !self.hides(arg) {
                args.push(arg.clone());
            }
        }
        args
    }

    fn hides(&self, arg: &str) -> bool {
        let name = arg.strip_prefix("-D").and_then(|define| define.split('=').next());
        name.is_some_and(|name| self.hidden_macros().contains(&name))
    }

    /// The source's path as `step` gets it. The wrapper must spell it as nvcc.exe does.
    fn source_for(&self, step: &Step) -> String {
        let source = &self.unit.source;
        match step.phase {
            _ if !cfg!(windows) || self.context.job.wrapped.is_none() => source.clone(),
            Phase::Preprocess(_) | Phase::HostCompile if source.contains(['/', '\\']) => {
                self.identifying_path()
            }
            _ => source.replace('\\', "/"),
        }
    }

    /// The path whose checksum goes into the names of internal symbols.
    pub fn identifying_path(&self) -> String {
        let (job, cargo) = (self.context.job, &self.context.job.facts.cargo);
        if job.always_needs_id() && job.wrapped.is_none() {
            // It need only differ between the sources of one program.
            return format!("/cubuild/{}/{}/{}", cargo.package, job.name, self.unit.stem);
        }
        // A module's names are its interface, so they are the ones that plain nvcc gives.
        let path = cargo.current_dir.join(&self.unit.source);
        if cfg!(windows) { std::path::absolute(&path) } else { path.canonicalize() }
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    /// The command that runs `step` with `args`.
    pub fn command(&self, step: &Step, args: &[String]) -> Command {
        let mut command = Command::new(&step.program);
        command.envs(self.context.job.host.env.iter().cloned());
        command.envs(self.dryrun().iter().flat_map(|dryrun| dryrun.env.iter().cloned()));
        if self.runs_in_checkout(step) {
            let own = |arg: &String| arg.starts_with("./unit.") && *arg != self.unit.source;
            let placed = |arg: &String| match own(arg) {
                true => self.folder.join(&arg[2..]).to_string_lossy().into_owned(),
                false => arg.clone(),
            };
            let mut args: Vec<String> = args.iter().map(placed).collect_vec();
            if cfg!(windows) && !matches!(step.phase, Phase::FrontEnd(_)) {
                args = msvc::arguments(args, &self.folder);
            }
            let checkout = self.context.job.checkout();
            let is_long = checkout.as_os_str().len() >= paths::LONG;
            command.args(args).current_dir(if is_long {
                paths::for_tools(checkout)
            } else {
                checkout.into()
            });
        } else {
            // Relative names keep this build's folder out of what the tools write.
            command.args(args).current_dir(&self.folder);
            // LTO code records the current folder, by the name in PWD if that leads there.
            command.env("PWD", "/proc/self/cwd");
        }
        command
    }

    /// Runs a tool for this source. `inputs` are the intermediate files that it reads.
    pub fn run(
        &self,
        label: &str,
        inputs: &[String],
        command: &mut Command,
    ) -> Result<String, Failure> {
        let sizes = inputs.iter().flat_map(|name| self.folder.join(name).metadata());
        let input_bytes = sizes.map(|file| file.len()).sum();
        self.context.run(Purpose { input_bytes, ..Purpose::new(&self.unit.source, label) }, command)
    }

    /// Whether the step resolves the user's relative paths.
    pub(super) fn runs_in_checkout(&self, step: &Step) -> bool {
        match step.phase {
            Phase::Preprocess(_) | Phase::HostCompile => true,
            Phase::FrontEnd(_) => {
                // The wrapper's LTO code must name the same current folder as nvcc's.
                let makes_lto = step.has("-lto") || step.has("-olto");
                step.has("-generate-line-info")
                    || step.has("-g")
                    || makes_lto && self.context.job.wrapped.is_some()
            }
            _ => false,
        }
    }

    /// The arguments as a key holds them.
    pub fn normalized_args(&self, args: &[String]) -> String {
        // A define's value is text, even where it looks like a path.
        let normalized = |arg: &String| {
            if arg.starts_with("-D") { arg.clone() } else { self.paths.normalize(arg) }
        };
        args.iter()
            .map(|arg| normalized(arg).replace('\\', r"\\").replace('\n', r"\n") + "\n")
            .collect()
    }

    pub(super) fn say(&self, label: &str, messages: String) {
        if !messages.trim().is_empty() {
            lock(&self.messages).insert(label.to_owned(), messages);
        }
    }

    /// What the steps printed. Most warnings come from every pass, and are given once.
    pub(super) fn messages(&self) -> Vec<String> {
        let mut distinct: Vec<String> = Vec::new();
        for text in lock(&self.messages).values() {
            for message in text.split("\n\n").map(|message| message.trim_matches('\n')) {
                if !message.is_empty() && !distinct.iter().any(|earlier| earlier == message) {
                    distinct.push(message.to_owned());
                }
            }
        }
        distinct
    }

    /// The error for a step that failed.
    pub(super) fn fail(&self, label: &str, failure: &Failure) -> Error {
        lock(&self.failures).insert(label.to_owned(), failure.clone());
        let error = Error::new(format!("cannot compile `{}`", self.unit.source));
        hints::explain(error.detail("step", label), self.context.job.toolkit, failure)
    }

    /// What the step called `label` printed, if it succeeded.
    pub fn said_by(&self, label: &str) -> Option<String> {
        lock(&self.messages).get(label).cloned()
    }

    /// How the step called `label` failed, if it did.
    pub fn failure_of(&self, label: &str) -> Option<Failure> {
        lock(&self.failures).get(label).cloned()
    }
}
