//! `cubuild exec`: runs any build with a toolkit whose nvcc is the wrapper.

mod last_list;
mod libraries;
mod makefiles;
mod root;
mod scripts;
mod summary;
mod variables;
mod windows;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use cubuild::internals::detect::{Facts, LOG_VARIABLE, Machine, build_with_log, home};
use cubuild::internals::files::{Scratch, write};
use cubuild::internals::plan::Output;
use cubuild::internals::wrapper::{self, Archs, ForToolkit, How, Setup};
use cubuild::internals::{Options, Pipeline};
use cubuild::{Build, Error, Plan, Result};

use crate::common::{Hardware, print_notes};
use crate::process;
use crate::progress::{Display, Of};

#[derive(clap::Args)]
pub struct Args {
    /// The architectures, such as "80;90a", `native` or `portable`
    #[arg(long, value_name = "LIST")]
    archs: Option<String>,
    /// Replace a project's own fixed list with those
    #[arg(long)]
    force_archs: bool,
    /// The releases that the project supports, such as ">=12.8"
    #[arg(long, value_name = "RANGE")]
    cuda: Option<String>,
    #[command(flatten)]
    hardware: Hardware,
    /// The build, such as `cargo build --features cuda`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: &Args, json: bool) -> Result<ExitCode> {
    if json {
        return Err(Error::new("`cubuild exec` prints no JSON: standard output is its command's"));
    }
    let mut build = Build::new();
    args.cuda.iter().for_each(|range| _ = build.cuda(range));
    let archs = args.archs.clone().filter(|list| !list.trim().is_empty());
    let options = Options { given: args.hardware.given()?, archs, jobs: None };
    let mut facts = Facts::begin(&ForToolkit)?;
    // Those are for the project's calls, and may hold what only nvcc accepts.
    (facts.variables.prepend_flags, facts.variables.append_flags) = Default::default();
    let mut pipeline = Pipeline::new(build.settings(), Output::Fatbin, facts, &options)?;
    pipeline.detect(&ForToolkit, false)?;
    let plan = pipeline.plan()?;
    print_notes(&plan);
    let gpus = pipeline.facts.gpus.capabilities();
    let native = Options { archs: Some("native".to_owned()), ..options };
    let native = Pipeline::new(build.settings(), Output::Fatbin, pipeline.facts.clone(), &native);
    let native = native.and_then(|native| native.plan()).ok();
    let native = native.filter(|native| !gpus.is_empty() && native.nvcc() == plan.nvcc());
    let native = native.as_ref().map(Plan::flags).unwrap_or_default();

    let archs = Archs { flags: plan.flags(), native, gpus, force: args.force_archs };
    let real = Setup::beside(plan.nvcc())?.map(|(outer, _)| outer.nvcc);
    let setup = Setup { nvcc: real.unwrap_or_else(|| plan.nvcc().to_owned()), archs };
    let home = home(&ForToolkit)?;
    let root = root::provide(&plan.decisions().toolkit, &setup, &home)
        .map_err(|error| error.hint("CUBUILD_HOME chooses where that folder is"))?;
    let scratch = Scratch::new(&pipeline.facts.cargo.temp_dir)?;
    let log = scratch.path().join("calls");
    write(&log, "")?;

    let Some((program, rest)) = args.command.split_first() else { return Ok(ExitCode::SUCCESS) };
    let mut command = Command::new(program);
    let variables = variables::of(&plan, &setup, &root, &args.command)?;
    let has_own_home = variables.iter().all(|(name, _)| *name != "CUDA_HOME");
    command.args(rest).envs(variables).env(LOG_VARIABLE, &log);
    let status = match command.spawn() {
        Ok(mut child) => {
            let _display = Display::start(Some(home.clone()), Of::Build(build_with_log(&log)));
            process::wait_with_signals(&mut child)
        }
        Err(cause) => {
            let mut error = Error::io("run", program.as_ref(), &cause);
            if cfg!(windows) {
                error = error.hint("for a batch file or a command of cmd's, put `cmd /c` in front");
            }
            eprintln!("error: {error}");
            // As a shell says it.
            let is_missing = cause.kind() == std::io::ErrorKind::NotFound;
            return Ok(ExitCode::from(if is_missing { 127 } else { 126 }));
        }
    };
    let status = status.map_err(|cause| Error::io("wait for", program.as_ref(), &cause))?;
    let is_chosen = !matches!(plan.origin(), "native" | "portable");
    let records = wrapper::records(&log);
    // An `exec` around this one counts these calls too.
    if let Some(outer) = ForToolkit.var(LOG_VARIABLE) {
        records.iter().for_each(|record| record.append_to(outer.as_ref()));
    }
    for line in summary::lines(&records, &setup.archs, is_chosen) {
        eprintln!("cubuild: {line}");
    }
    // A source that failed had its own hints.
    let is_unexplained = status.code().is_some_and(|code| code != 0)
        && records.iter().all(|record| record.how != How::Failed);
    if is_unexplained && let Some(hint) = libraries::hint(&plan.decisions().toolkit) {
        eprintln!("cubuild: hint: {hint}");
    }
    if records.is_empty() && has_own_home {
        eprintln!("cubuild: note: you have set CUDA_HOME, and calls of its nvcc bypass cubuild");
    }
    let folder = &pipeline.facts.cargo.current_dir;
    if let Some(last) = last_list::replace(&home, folder, &setup.archs) {
        eprintln!("cubuild: note: the last `exec` here had another list ({last})");
        eprintln!("cubuild: hint: if its objects are still in use, {}", summary::CLEAN);
    }
    drop(scratch);
    Ok(process::end_as(status))
}
