//! Runs one of nvcc's steps for one source.

use std::path::Path;
use std::process::Command;

use super::cache::Cause;
use super::dryrun::{Kind, Step};
use super::memo::lock;
use super::process::{self, Failure};
use super::recipe::{DEFINES, HOST_FLAGS, INCLUDES, SOURCE};
use super::roots::Tie;
use super::unit::{Done, UnitBuild, Work};
use super::{analysis, front_end, hints};
use crate::error::{Error, Result};

/// Toolkit headers that the generated host code includes after preprocessing is over.
const LATE_HEADERS: [&str; 3] = ["crt/host_runtime.h", "fatbinary_section.h", "crt/host_defines.h"];

impl UnitBuild<'_> {
    /// A step's arguments with the user's text in place.
    pub fn args_of(&self, step: &Step) -> Vec<String> {
        let (job, unit) = (self.context.job, self.unit);
        let compiles = step.kind == Kind::HostCompile;
        let mut args: Vec<String> = Vec::new();
        for arg in &step.args {
            let after = |option: &str| args.last().is_some_and(|last| last == option);
            if arg == INCLUDES {
                let own = self.context.header_folder(unit.header).to_string_lossy().into_owned();
                let folders = [&own].into_iter().chain(&job.includes).filter(|_| !compiles);
                args.extend(folders.map(|folder| format!("-I{folder}")));
            } else if arg.trim_start_matches("-D") == DEFINES {
                args.truncate(args.len() - usize::from(after("-D")));
                args.extend(unit.defines.iter().map(|define| format!("-D{define}")));
            } else if arg == HOST_FLAGS {
                if compiles && job.facts.cargo.debug {
                    args.push("-g".to_owned());
                }
                args.extend(unit.host_flags.iter().cloned());
                if compiles {
                    args.push(format!("-fdebug-prefix-map={}=.", self.folder.display()));
                }
            } else if arg.starts_with(SOURCE) && after("--orig_src_path_name") {
                args.push(self.identifying_path());
            } else if let Some((option, _)) = arg.split_once(SOURCE) {
                args.push(format!("{option}{}", unit.source));
            } else {
                args.push(arg.clone());
            }
        }
        args
    }

    /// The path whose checksum goes into the names of internal symbols.
    fn identifying_path(&self) -> String {
        let (job, cargo) = (self.context.job, &self.context.job.facts.cargo);
        if front_end::always_needs_id(job) {
            // It need only differ between the sources of one program.
            return format!("/cubuild/{}/{}/{}", cargo.package, job.name, self.unit.stem);
        }
        // A module's names are its interface, so they are the ones that plain nvcc gives.
        let path = cargo.current_dir.join(&self.unit.source);
        path.canonicalize().unwrap_or(path).to_string_lossy().into_owned()
    }

    /// The command that runs `step` with `args`.
    pub fn command(&self, step: &Step, args: &[String]) -> Command {
        let mut command = Command::new(&step.program);
        command.envs(self.plan().iter().flat_map(|plan| plan.env.iter().cloned()));
        if self.runs_in_checkout(step) {
            let own = |arg: &String| arg.starts_with("./unit.") && *arg != self.unit.source;
            let placed =
                |arg: &String| if own(arg) { self.folder.join(&arg[2..]) } else { arg.into() };
            command
                .args(args.iter().map(placed))
                .current_dir(&self.context.job.facts.cargo.current_dir);
        } else {
            // Relative names keep this build's folder out of what the tools write.
            command.args(args).current_dir(&self.folder);
            // LTO code records the current folder, by the name in PWD if that leads there.
            command.env("PWD", "/proc/self/cwd");
        }
        command
    }

    /// Whether the step resolves the user's relative paths.
    pub(super) fn runs_in_checkout(&self, step: &Step) -> bool {
        match step.kind {
            Kind::Preprocess(_) | Kind::HostCompile => true,
            Kind::FrontEnd(_) => step.has("-generate-line-info") || step.has("-g"),
            _ => false,
        }
    }

    /// The arguments as a key holds them.
    pub(super) fn portable_args(&self, args: &[String]) -> String {
        // A define's value is text, even where it looks like a path.
        let hidden =
            |arg: &String| if arg.starts_with("-D") { arg.clone() } else { self.roots.hide(arg) };
        args.iter()
            .map(|arg| hidden(arg).replace('\\', r"\\").replace('\n', r"\n") + "\n")
            .collect()
    }

    /// Runs `step`, unless the cache has its outputs. `tie` judges fresh ones.
    pub(super) fn run_step(&self, step: &Step, tie: impl FnOnce() -> Result<Tie>) -> Result<()> {
        let args = self.args_of(step);
        let mut causes = self.tools_of(step);
        causes.push(("the flags".to_owned(), self.portable_args(&args)));
        // Nothing reads cicc's version of the host code.
        let outputs: Vec<String> =
            step.outputs.iter().filter(|name| !name.ends_with(".cudafe1.c")).cloned().collect();
        let label = step.kind.to_string();
        self.cached(
            &Work { label: &label, causes, inputs: &step.inputs, outputs: &outputs },
            || {
                let messages = match self.run_by_launcher(step, &args) {
                    Some(messages) => messages,
                    None => process::run(&mut self.command(step, &args))
                        .map_err(|failure| self.failed(&label, &failure))?,
                };
                if let Some(missing) = outputs.iter().find(|name| !self.folder.join(name).exists())
                {
                    let error = Error::new(format!(
                        "{label} wrote no `{missing}` for `{}`",
                        self.unit.source
                    ));
                    return Err(error.output(messages));
                }
                // Debug information names the checkout, and may be compressed.
                let debugs =
                    self.runs_in_checkout(step) && args.iter().any(|arg| arg.starts_with("-g"));
                let compressed =
                    args.iter().any(|arg| arg.starts_with("-gz") || arg.starts_with("-flto"));
                let least = match (compressed, debugs) {
                    (true, _) => Tie::CheckoutAndOutDir,
                    (_, true) => Tie::Checkout,
                    _ => Tie::Nothing,
                };
                let messages =
                    if matches!(step.kind, Kind::Validate(_)) { String::new() } else { messages };
                Ok(Done { messages, tie: tie()?.max(least) })
            },
        )
    }

    fn tools_of(&self, step: &Step) -> Vec<Cause> {
        let (context, toolkit) = (self.context, self.context.job.toolkit);
        let mut tool = context.content(Path::new(&step.program));
        let mut causes = Vec::new();
        match step.kind {
            Kind::FrontEnd(_) => {
                let folder =
                    self.plan().and_then(|plan| plan.var("NVVMIR_LIBRARY_DIR")).unwrap_or_default();
                tool += &context.content(&Path::new(folder).join("libdevice.10.bc"));
                tool.extend(toolkit.front_end.iter().map(|stage| stage.build.as_str()));
            }
            Kind::Assemble(_) | Kind::Validate(_) => {
                tool.extend(toolkit.ptxas.iter().map(|stage| stage.build.as_str()))
            }
            Kind::HostCompile => {
                tool += context.host_identity();
                for folder in &toolkit.include {
                    tool.extend(LATE_HEADERS.map(|name| context.content(&folder.join(name))));
                }
                causes.push(("the environment".to_owned(), context.compiler_env()));
                causes.push((
                    "the compiler's built-in macros".to_owned(),
                    lock(&self.host_setup).clone(),
                ));
            }
            _ => tool += &toolkit.nvcc.build,
        }
        causes.push(("the tool".to_owned(), tool));
        causes
    }

    /// The error for a step that failed.
    pub(super) fn failed(&self, label: &str, failure: &Failure) -> Error {
        let error =
            Error::new(format!("cannot compile `{}`", self.unit.source)).detail("step", label);
        let mut failure = failure.clone();
        if let Some(hint) = self.keep_ptx_lines(&failure.output) {
            failure.output += &hint;
        }
        let error = hints::explain(failure.add_to(error), self.context.job, &failure);
        analysis::explain_failure(self, label, &failure.output, error)
    }

    /// ptxas names lines of a file that is about to be removed, so the first few are shown.
    fn keep_ptx_lines(&self, output: &str) -> Option<String> {
        let places = output.lines().filter_map(|line| {
            let (name, rest) = line.strip_prefix("ptxas ./")?.split_once(", line ")?;
            Some((name, rest.split_once(';')?.0.parse::<usize>().ok()?))
        });
        let mut places: Vec<(&str, usize)> = places.collect();
        places.dedup();
        let ptx = self.text(places.first()?.0).ok()?;
        let shown = |(_, line): &(&str, usize)| {
            Some(format!(
                "line {line}: {}\n",
                crate::util::text::truncate(ptx.lines().nth(line.checked_sub(1)?)?.trim())
            ))
        };
        Some(places.iter().take(3).filter_map(shown).collect())
    }
}
