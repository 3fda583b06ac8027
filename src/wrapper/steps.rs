//! A call's sources as a job for `compile`, and their results in the places where nvcc puts them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::call::{Call, Makes, long_name};
use super::machine::ForCall;
use super::observer::{Collector, Failed, Made};
use super::{depfile, file_names, paths};
use crate::compile::{self, Job, PassText, Unit, Wrapped};
use crate::detect::{self, Facts, Given, Machine, System};
use crate::error::{Error, Result};
use crate::nvcc::command_line::Arg;
use crate::nvcc::fast;
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::options::Role;
use crate::nvcc::{Flags, Language};
use crate::plan::Output;
use crate::util::files;
use crate::util::memo::lock;

/// How the steps ended, where they stand for nvcc's own run.
pub enum Ended {
    Built {
        /// What nvcc would have printed.
        messages: String,
        /// Whether any step ran.
        ran: bool,
        notes: Vec<String>,
    },
    Failed(Failed, Error),
}

/// Builds each source of `call` into its place among `outputs`. An error means that nothing was
/// written, and that nvcc itself must answer the call.
pub fn run(nvcc: &Path, call: &Call, outputs: &[PathBuf]) -> Result<Ended> {
    let (option, product) = call.makes().steps().ok_or_else(|| Error::new("it is no compile"))?;
    let mut units = units(call, option)?;
    outputs.iter().try_for_each(|output| check_output(output))?;
    let facts = facts(nvcc, call)?;
    let toolkit = facts.candidates.first().ok_or_else(|| Error::new("there is no nvcc"))?;
    let toolkit = toolkit.toolkit.as_ref().map_err(Error::clone)?;
    let host = toolkit.host.as_ref().map_err(Error::clone)?;
    if facts.variables.fast && !call.has("dlink-time-opt") && !call.has("lto") {
        units.iter_mut().for_each(|unit| fast::add(&mut unit.flags, toolkit.version()));
    }
    let (watched, collector) = (Mutex::default(), Collector::new(call, outputs));
    // Relocatable code has the id in global symbols, where two sources must never share one.
    let mut needs_own_id = call.is_relocatable();
    let mut ran = false;
    // cl.exe spells a folder in several ways, so a name that is hidden could not be restored.
    let can_hide_file_names: fn(&PassText<'_>) -> bool =
        |pass| !cfg!(windows) && file_names::can_hide(pass);
    loop {
        let paths = paths::of(&units, &facts.cargo, toolkit);
        let wrapped = Wrapped { product, paths, needs_own_id, can_hide_file_names };
        let job = Job {
            host_inputs: Vec::new(),
            facts: &facts,
            toolkit,
            host,
            name: "nvcc",
            output: if option == "-c" { Output::Library } else { Output::Fatbin },
            rdc: false,
            lto: false,
            link_flags: Flags::default(),
            archiver: Vec::new(),
            includes: Vec::new(),
            headers: Vec::new(),
            units: units.clone(),
            needs_ptx: false,
            observe_only: true,
            keep_dir: PathBuf::new(),
            watched: &watched,
            own_store: None,
            wrapped: Some(&wrapped),
        };
        let compiled = match compile::compile(&job, &collector) {
            Ok(compiled) => compiled,
            Err(error) => {
                let Some((_, failed)) = lock(&collector.failed).pop_first() else {
                    return Err(error);
                };
                let refusal = host.unsupported.iter().flat_map(Error::hints).take(1);
                return Ok(Ended::Failed(failed, refusal.fold(error, Error::hint)));
            }
        };
        ran |= compiled.misses > 0;
        let made: Vec<Made> = std::mem::take(&mut *lock(&collector.made)).into_values().collect();
        if needs_own_id || !made.iter().any(|made| made.has_foreign_id) {
            let messages = deliver(made, outputs)?;
            return Ok(Ended::Built { messages, ran, notes: compiled.notes });
        }
        needs_own_id = true;
    }
}

fn units(call: &Call, option: &str) -> Result<Vec<Unit>> {
    let flags = flags(call, option)?;
    let unit = |(number, (source, language)): (usize, (&str, Language))| {
        // A front end takes such a name for a file of its own, or for an option.
        if language == Language::Ptx || source.starts_with("./unit.") || source.starts_with('@') {
            return Err(Error::new(format!("`{source}` has no steps to cache")));
        }
        Ok(Unit {
            source: source.to_owned(),
            stem: format!("{number:06}"),
            language,
            pairs: Vec::new(),
            flags: flags.clone(),
            host_flags: Vec::new(),
            defines: Vec::new(),
            header: 0,
        })
    };
    call.sources().into_iter().enumerate().map(unit).collect()
}

/// The flags of each source's steps. Those for architectures stay as they were typed, since their
/// order shows in the fatbin.
fn flags(call: &Call, option: &str) -> Result<Flags> {
    let is_honoured_here = |arg: &Arg| {
        let name = long_name(arg);
        arg.role == Role::LinkInput
            || matches!(
                name,
                "output-file" | "output-directory" | "ptx" | "cubin" | "fatbin" | "lib"
            )
            || depfile::OPTIONS.contains(&name)
    };
    let stays = |arg: &Arg| {
        use Role::{Arch, Code, Gencode, Lto, Rdc, RdcOff, RdcOn, Runtime, Unlinked};
        matches!(arg.role, Arch | Code | Gencode | Lto | Rdc | RdcOff | RdcOn | Runtime | Unlinked)
    };
    let args = call.args.iter().filter(|arg| !is_honoured_here(arg)).cloned();
    let plain = |arg: Arg| if stays(&arg) { Arg { role: Role::Plain, ..arg } } else { arg };
    let mut flags = Flags::new(&Vec::from_iter(args.map(plain)))?;
    if !call.has("device-c") && !call.has("device-w") {
        flags.passed.push(Arg::own(Role::Plain, option, None));
    }
    let host_flags = flags.for_preprocessor();
    let writes_files = host::parse(&host_flags).into_iter().find(|arg| {
        matches!(arg.role, HostRole::Depfile | HostRole::SideFiles | HostRole::Untracked)
            || ["-gsplit-dwarf", "-fprofile-arcs", "-fprofile-generate"].contains(&arg.option)
    });
    match writes_files {
        Some(arg) => Err(Error::new(format!("with the flag `{}`, nothing is cached", arg.option))),
        None => Ok(flags),
    }
}

/// A device, a link or a missing folder is for nvcc to deal with.
fn check_output(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let is_plain = fs::symlink_metadata(path).map_or(true, |file| file.is_file())
        && folder.is_none_or(Path::is_dir)
        && path != Path::new("-");
    is_plain.then_some(()).ok_or_else(|| Error::new("its output is no plain file"))
}

fn facts(nvcc: &Path, call: &Call) -> Result<Facts> {
    let machine = ForCall { nvcc, host_compiler: call.value("compiler-bindir"), plans: false };
    let mut facts = Facts::begin(&machine)?;
    if !facts.variables.steps {
        return Err(Error::new("CUBUILD_STEPS is off"));
    }
    facts.complete(&machine, &Given { gpus: Some(Vec::new()), ..Given::default() }, &|_| true)?;
    // Without job tokens, a second process would multiply the caller's `-j`, unless it asked.
    let threads = call.args.iter().rfind(|arg| arg.role == Role::Managed && is_threads(arg));
    facts.cargo.jobs = match threads.and_then(|arg| arg.value().parse().ok()) {
        _ if detect::jobserver().is_some() => System.cores(),
        Some(0) => System.cores(),
        Some(threads) => threads,
        None => 1,
    };
    Ok(facts)
}

fn is_threads(arg: &Arg) -> bool {
    long_name(arg) == "threads" || arg.option().starts_with("-t")
}

/// Writes each file anew, as nvcc does: build systems go by its time. Returns the messages.
fn deliver(made: Vec<Made>, outputs: &[PathBuf]) -> Result<String> {
    let write = |path: &Path, bytes: &[u8]| {
        check_output(path)?;
        files::replace(path, bytes).map_err(|cause| Error::io("write", path, &cause))
    };
    let mut messages = String::new();
    for (made, output) in made.iter().zip(outputs) {
        made.depfile.iter().try_for_each(|(path, rule)| write(path, rule.as_bytes()))?;
        write(output, &made.product)?;
        messages += &made.messages;
    }
    Ok(messages)
}

/// Where each source's product belongs, if nvcc would accept the call. An archive's members go
/// into `members`.
pub fn outputs(call: &Call, members: &Path) -> Result<Vec<PathBuf>> {
    let (makes, sources) = (call.makes(), call.sources());
    let extension = makes.steps().and_then(|(_, product)| product.strip_prefix("unit."));
    let extension = extension.map(|it| if cfg!(windows) && it == "o" { "obj" } else { it });
    let is_one = sources.len() == 1;
    let is_clear = match makes {
        Makes::Archive => !depfile::OPTIONS.iter().any(|option| call.has(option)),
        _ => {
            let phases = ["ptx", "cubin", "fatbin"].iter().filter(|name| call.has(name)).count();
            let compiles = ["compile", "device-c", "device-w"].iter().any(|name| call.has(name));
            sources.len() == call.inputs().len()
                && phases + usize::from(compiles) == 1
                && (is_one || !call.has("output-file") && !call.has("dependency-output"))
                && !(call.has("output-directory")
                    && (call.has("output-file") || call.has("dependency-target-name")))
        }
    };
    let Some(extension) = extension.filter(|_| is_clear && !sources.is_empty()) else {
        return Err(Error::new(match makes {
            Makes::Link => "a call that also links is not cached; one with `-c` is",
            _ => "its outputs are not understood",
        }));
    };
    let place = |(number, (source, _)): (usize, &(&str, Language))| match makes {
        Makes::Archive => {
            let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            members.join(format!("{number}_{stem}.{extension}"))
        }
        _ => call.output_of(source, extension),
    };
    Ok(sources.iter().enumerate().map(place).collect())
}
