//! One wrapped call from its words to its exit code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::archs::{self, Archs};
use super::call::{self, Call, Makes};
use super::log::{How, Record, records};
use super::machine::{ForCall, ForToolkit, is_cubuild};
use super::setup::Setup;
use super::steps::{self, Ended};
use super::{hints, link, plain};
use crate::builder::{Build, Options, Pipeline};
use crate::detect::{Facts, LOG_VARIABLE, Machine, Reader, System};
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::options::Role;
use crate::plan::{Output, Plan};
use crate::util::scratch::Scratch;
use crate::util::words;

const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// What is left to do.
#[derive(Debug)]
pub enum Outcome {
    /// Exit with this code.
    Exit(i32),
    /// End as nvcc did.
    Ended(ExitStatus),
    /// Become this command.
    Become(Box<Command>),
}

/// Does what `nvcc` does with `args`. Plain `nvcc` stands for the toolkit that cubuild chooses.
pub fn run(nvcc: &Path, args: &[OsString]) -> Result<Outcome> {
    let nvcc = match Reader::new(&ForToolkit).which(nvcc) {
        _ if nvcc == Path::new("nvcc") || is_cubuild(nvcc) => choose_nvcc()?,
        found => found.unwrap_or_else(|| nvcc.to_owned()),
    };
    let setup = Setup::beside(&nvcc)?;
    let nvcc = setup.as_ref().map_or(&nvcc, |(setup, _)| &setup.nvcc);
    let Some(call) = parse(args) else {
        let mut plain = Command::new(nvcc);
        plain.args(args);
        return Ok(Outcome::Become(plain.into()));
    };
    let archs = match &setup {
        Some((setup, _)) => Some(setup.archs.clone()),
        None => archs_outside_exec(nvcc, &call)?,
    };
    let changed = archs.as_ref().and_then(|archs| archs.apply(&call));
    let (is_planned, call) = (changed.is_some(), changed.unwrap_or(call));
    let command = |is_planned: bool| {
        let mut nvcc = Command::new(nvcc);
        match is_planned {
            true => with_words_of(&mut nvcc, &call),
            false => nvcc.args(args),
        };
        // A wheel's nvcc looks for its libraries in a folder that the wheel lacks.
        if let Some((_, root)) =
            setup.as_ref().filter(|_| call.makes() == Makes::Link && !cfg!(windows))
        {
            nvcc.arg(format!("-L{}", root.join(Setup::FOR_LINKERS).display()));
        }
        nvcc
    };
    let (log, mut plain) = (System.var(LOG_VARIABLE).map(PathBuf::from), command(is_planned));
    let is_question = matches!(call.makes(), Makes::Answer | Makes::Text) || call.is_cmakes_probe();
    if call.sources().is_empty() && call.makes() == Makes::Link && !is_question {
        let meets_plan =
            is_planned || log.iter().flat_map(|log| records(log)).any(|it| it.is_planned);
        if let Some(archs) = archs.filter(|_| meets_plan) {
            let own = is_planned.then(|| command(false));
            return link::run(&mut plain, own, archs.force).map(Outcome::Exit);
        }
    }
    if is_question || call.sources().is_empty() {
        return Ok(Outcome::Become(plain.into()));
    }
    let (outcome, how) = compile(nvcc, &call, &mut plain, setup.is_some())?;
    // The crate cc tries flags on a source of its own.
    let is_projects = |source: &str| !Path::new(source).ends_with("flag_check.cu");
    for (source, _) in
        call.sources().iter().filter(|it| it.1 == Language::Cuda && is_projects(it.0))
    {
        let source = System.current_dir().join(source).to_string_lossy().into_owned();
        let mut record = Record::new(&source, how.clone(), is_planned, &archs::images_of(&call));
        record.is_for_one_arch = call.makes().is_for_one_arch();
        log.iter().for_each(|log| record.append_to(log));
    }
    Ok(outcome)
}

/// The call with the flags of nvcc's variables in their places, if it is understood.
fn parse(args: &[OsString]) -> Option<Call> {
    let of_variable =
        |name| Some(words::split_keeping_quotes(System.var(name).unwrap_or_default().to_str()?));
    let [before, after] = FLAG_VARIABLES.map(of_variable);
    let own: Option<Vec<String>> = args.iter().map(|arg| Some(arg.to_str()?.to_owned())).collect();
    Call::parse(&[before?, own?, after?].concat(), &System.current_dir()).ok()
}

fn with_words_of<'a>(nvcc: &'a mut Command, call: &Call) -> &'a mut Command {
    FLAG_VARIABLES.iter().fold(nvcc.args(call.words()), Command::env_remove)
}

fn plan(machine: &dyn Machine) -> Result<(Plan, Facts)> {
    let (build, facts) = (Build::new(), Facts::begin(machine)?);
    let mut pipeline = Pipeline::new(build.settings(), Output::Fatbin, facts, &Options::default())?;
    pipeline.detect(machine, false)?;
    Ok((pipeline.plan()?, pipeline.facts))
}

/// Under `exec` it is that command's, so that its list and its summary hold.
fn choose_nvcc() -> Result<PathBuf> {
    let first = Reader::new(&ForToolkit).which("nvcc");
    match first.filter(|nvcc| matches!(Setup::beside(nvcc), Ok(Some(_)))) {
        Some(nvcc) => Ok(nvcc),
        None => Ok(plan(&ForToolkit)?.0.nvcc().to_owned()),
    }
}

/// A call with no architecture keeps nvcc's default, unless CUBUILD_ARCHS asks for others.
fn archs_outside_exec(nvcc: &Path, call: &Call) -> Result<Option<Archs>> {
    let is_asked = System.var("CUBUILD_ARCHS").is_some_and(|list| !list.is_empty());
    let may_apply = archs::is_native(call) || is_asked && archs::names_none(call);
    if !may_apply || call.makes() == Makes::Answer || call.inputs().is_empty() {
        return Ok(None);
    }
    let (plan, facts) =
        plan(&ForCall { nvcc, host_compiler: call.value("compiler-bindir"), plans: true })?;
    Ok(Some(Archs {
        flags: plan.flags(),
        native: Vec::new(),
        gpus: facts.gpus.capabilities(),
        force: false,
    }))
}

fn compile(nvcc: &Path, call: &Call, plain: &mut Command, in_exec: bool) -> Result<(Outcome, How)> {
    let members = (call.makes() == Makes::Archive).then(|| Scratch::new(&System.temp_dir()));
    let members = members.transpose()?;
    let stepped = steps::outputs(call, members.as_ref().map_or(Path::new(""), Scratch::path))
        .and_then(|outputs| Ok((steps::run(nvcc, call, &outputs)?, outputs)));
    match stepped {
        Ok((Ended::Built { messages, ran, notes }, outputs)) => {
            eprint!("{messages}");
            notes.iter().for_each(|note| eprintln!("cubuild: note: {note}"));
            let how = if ran { How::Compiled } else { How::Cached };
            if call.makes() != Makes::Archive {
                return Ok((Outcome::Exit(0), how));
            }
            let mut archiver = Command::new(nvcc);
            let status = wait_for(with_words_of(&mut archiver, &with_objects(call, &outputs)))?;
            Ok((Outcome::Ended(status), how))
        }
        Ok((Ended::Failed(failed, error), _)) => {
            eprint!("{}", failed.messages);
            // The compiler speaks of a missing source as of a missing header.
            if call.sources().iter().all(|(source, _)| Path::new(source).exists()) {
                hints::print(&error, in_exec);
            }
            Ok((Outcome::Exit(failed.code.filter(|code| *code != 0).unwrap_or(1)), How::Failed))
        }
        Err(error) => {
            let status = plain::run(nvcc, call, plain)?;
            if status.success() {
                // nvcc lets some faults through that cubuild would stop for.
                if error.detail_of("header").is_some() {
                    eprintln!("cubuild: warning: {error}");
                }
                return Ok((Outcome::Ended(status), How::Plain(error.message().to_owned())));
            }
            hints::print(&error, in_exec);
            Ok((Outcome::Ended(status), How::Failed))
        }
    }
}

/// The call with each source's object in its place.
fn with_objects(call: &Call, objects: &[PathBuf]) -> Call {
    let (sources, mut objects) = (call.sources(), objects.iter());
    let args = call.args.iter().filter(|arg| arg.role != Role::Language).map(|arg| {
        let is_source =
            arg.role == Role::LinkInput && sources.iter().any(|(path, _)| *path == arg.value());
        let object = is_source.then(|| objects.next()).flatten();
        object.map_or_else(|| arg.clone(), |object| call::input(&object.to_string_lossy()))
    });
    Call { args: args.collect() }
}

fn wait_for(nvcc: &mut Command) -> Result<ExitStatus> {
    nvcc.status().map_err(|cause| Error::io("run", nvcc.get_program().as_ref(), &cause))
}
