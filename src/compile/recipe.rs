//! The steps that build one kind of source: nvcc's own, made fit to be scheduled and cached.
//!
//! nvcc is asked with stand-ins for the user's text, which it would cut at commas and hand to a
//! shell. The text goes straight into each step's arguments afterwards.

use std::path::is_separator;

use super::command;
use super::context::Context;
use super::job::{Job, Unit};
use super::msvc;
use crate::arch::{Gencode, Image, Target};
use crate::error::{Error, Result};
use crate::hints;
use crate::nvcc::dryrun::{Dryrun, Phase, Step};
use crate::nvcc::options::Role;
use crate::nvcc::{Language, intermediates};
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{join, truncate};

pub const SOURCE: &str = "/@cubuild-source/unit.";
pub const INCLUDES: &str = "-I/@cubuild-includes";
pub const DEFINES: &str = "CUBUILD_DEFINES_GO_HERE";
pub const HOST_FLAGS: &str = "-DCUBUILD_HOST_FLAGS_GO_HERE";

/// How a source is built.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// nvcc's steps, if they are understood. They serve an observer in single-call mode too.
    pub dryrun: Option<Dryrun>,
    /// Whether nvcc is called to run the steps itself.
    pub single_call: bool,
}

impl Recipe {
    /// Sources with the same text here have the same recipe.
    pub fn key(unit: &Unit) -> String {
        format!("{:?} {:?} {:?}", unit.language, unit.pairs, unit.flags.words(&[]))
    }

    /// Asks nvcc for its steps, and chooses the mode.
    pub fn ask(context: &Context<'_>, unit: &Unit) -> Result<Self> {
        let job = context.job;
        if unit.language == Language::Ptx {
            return Ok(Self { dryrun: None, single_call: true });
        }
        let mut dryrun = fit(&dry_run(context, unit)?, job, unit)?;
        if let Some(dryrun) = dryrun.as_mut().ok().filter(|_| cfg!(windows)) {
            keep_debug_information_in_objects(dryrun, job)?;
        }
        let input = job.existing(unit.flags.possible_inputs()).into_iter().next();
        let reason = match (&dryrun, unit.flags.uncacheable(), input) {
            // A C or C++ source has one step, which is all that nvcc would run.
            (Ok(_), None, _) if unit.language != Language::Cuda => {
                return Ok(Self { dryrun: dryrun.ok(), single_call: false });
            }
            (_, Some(arg), _) if arg.role == Role::Unknown => Some(format!(
                "cubuild does not know the flag `{}`, so nothing is cached",
                arg.text()
            )),
            (_, Some(arg), _) => Some(format!("with the flag `{}`, nothing is cached", arg.text())),
            (Err(what), ..) => Some(format!(
                "the dry run of CUDA {} is not understood ({})",
                job.toolkit.version(),
                truncate(what)
            )),
            (_, _, Some(file)) => Some(format!("a flag makes a tool read `{}`", truncate(&file))),
            _ => None,
        };
        if let Some(reason) = reason.as_ref().filter(|_| job.wrapped.is_some()) {
            return Err(Error::new(reason));
        }
        reason.iter().for_each(|reason| context.note(format!("single-call mode: {reason}")));
        let single_call = reason.is_some() || !job.facts.variables.steps;
        Ok(Self { dryrun: dryrun.ok(), single_call })
    }
}

fn dry_run(context: &Context<'_>, unit: &Unit) -> Result<String> {
    let job = context.job;
    let mut nvcc = command::nvcc(job);
    nvcc.args(["--dryrun", "--keep", "--keep-dir", "."]);
    // nvcc.exe would add the current drive.
    let on_drive = |path: &str| path.replacen("/@", if cfg!(windows) { "C:/@" } else { "/@" }, 1);
    nvcc.args([&on_drive(INCLUDES), "-D", DEFINES, "-Xcompiler", HOST_FLAGS]);
    if job.wrapped.is_none() {
        nvcc.args(command::unit_flags(job, unit, &known_pairs(job, unit)));
    }
    nvcc.arg(on_drive(SOURCE) + unit.language.extension());
    nvcc.args(["-o", &format!("./{}", command::product(job))]);
    // `--time` would write its table even in a dry run.
    nvcc.args(unit.flags.words(&[Role::Keep, Role::KeepFolder, Role::Report, Role::LinkInput]));
    let mut text = context.probe(&mut nvcc).map_err(|failure| {
        let error = Error::new(format!("nvcc refuses the flags of `{}`", unit.source));
        let error = error.detail("flags", truncate(&unit.flags.words(&[]).join(" ")));
        let of_cl = job.facts.variables.compiler_env.iter().filter(|it| it.is_of_cl());
        let error = of_cl.fold(error, |error, variable| error.detail("and", variable));
        hints::explain(error, job.toolkit, &failure)
    })?;
    if cfg!(windows) {
        text = msvc::without_echo(&text, "").replace(r"C:\@cubuild-source\unit.", SOURCE);
        text = text.replace("C:/@cubuild-", "/@cubuild-");
    }
    Ok(text)
}

/// The inner error is what was not understood.
fn fit(text: &str, job: &Job<'_>, unit: &Unit) -> Result<Result<Dryrun, String>> {
    let mut dryrun = match Dryrun::parse(text) {
        Ok(dryrun) => dryrun,
        Err(line) => return Ok(Err(line)),
    };
    if cfg!(windows) && job.host.include_list().is_none() {
        return Ok(Err("nvcc alone knows the folders of cl.exe's headers".to_owned()));
    }
    let fitted = match unit.language {
        Language::Cuda if job.wrapped.is_some() => add_included_inputs(&mut dryrun),
        Language::Cuda => fit_cuda(&mut dryrun, job, unit)?,
        _ => fit_host_source(&mut dryrun),
    };
    let located = fitted.and_then(|()| locate_programs(&mut dryrun, job));
    Ok(located.map(|()| dryrun).ok_or_else(|| "a step is missing".to_owned()))
}

/// With `/Zi`, cl.exe writes it to a file in the current folder, which all its runs share.
fn keep_debug_information_in_objects(dryrun: &mut Dryrun, job: &Job<'_>) -> Result<()> {
    let args = dryrun.steps.iter_mut().flat_map(|step| &mut step.args);
    for arg in args.filter(|arg| ["/Zi", "-Zi", "/ZI", "-ZI"].contains(&arg.as_str())) {
        if job.wrapped.is_some() {
            return Err(Error::new(format!("with the flag `{arg}`, nothing is cached; `/Z7` is")));
        }
        *arg = "/Z7".to_owned();
    }
    Ok(())
}

/// The pairs to ask nvcc for. One that only `CUBUILD_PTXAS` knows has its architecture stand in.
fn known_pairs(job: &Job<'_>, unit: &Unit) -> Vec<Gencode> {
    let known = |pair: &Gencode| match job.toolkit.targets.contains(&pair.image.target()) {
        true => *pair,
        false => Gencode::of(Image::machine(pair.arch)),
    };
    let mut pairs: Vec<Gencode> = unit.pairs.iter().map(known).collect_vec();
    sort::all(&mut pairs);
    pairs.dedup();
    pairs
}

fn fit_cuda(dryrun: &mut Dryrun, job: &Job<'_>, unit: &Unit) -> Result<Option<()>> {
    let has = |phase| dryrun.step(phase).is_some();
    let is_complete =
        has(Phase::Bundle) && has(Phase::HostCompile) == (job.output == Output::Library);
    if !is_complete || dryrun.maker_of(intermediates::MODULE_ID).is_none() {
        return Ok(None);
    }
    check_images(dryrun, job, unit)?;
    if use_other_ptxas(dryrun, job, unit).is_none() {
        return Ok(None);
    }
    // nvcc's own check of PTX misses invalid inline PTX, so a real assembly takes its place.
    dryrun.steps.retain(|step| !matches!(step.phase, Phase::Validate(_)));
    for arch in unit.archs().into_iter().filter(|_| !job.lto) {
        if !unit.pairs.contains(&Gencode::of(Image::machine(arch)))
            && unit.pairs.contains(&Gencode::of(Image::ptx(arch)))
        {
            dryrun.steps.push(validation(job, arch));
        }
    }
    if matches!(job.output, Output::Cubin | Output::Ptx) {
        dryrun.steps.retain(|step| step.phase != Phase::Bundle);
        dryrun.steps.iter_mut().for_each(list_own_arch_alone);
    }
    if job.lto && job.needs_ptx {
        dryrun.steps.iter_mut().for_each(also_write_ptx);
    }
    Ok(add_included_inputs(dryrun))
}

/// The host code `#include`s two intermediate files, so no argument names them. `None` means that
/// some step's input has no maker.
fn add_included_inputs(dryrun: &mut Dryrun) -> Option<()> {
    let stub = dryrun.step(Phase::HostFrontEnd);
    let stub = stub.and_then(|step| step.value_of("--stub_file_name")).map(str::to_owned);
    if let Some(compile) = dryrun.steps.iter_mut().find(|step| step.phase == Phase::HostCompile) {
        compile.inputs.extend(stub.into_iter().chain(["unit.fatbin.c".to_owned()]));
    }
    let mut inputs = dryrun.steps.iter().flat_map(|step| &step.inputs);
    inputs.all(|name| dryrun.maker_of(name).is_some()).then_some(())
}

/// A step that assembles PTX and keeps nothing.
pub fn validation(job: &Job<'_>, arch: Target) -> Step {
    let ptx = intermediates::ptx(arch);
    let mut args = vec![format!("-arch=sm_{arch}"), format!("./{ptx}"), "-o".to_owned()];
    args.push(format!("./{}", intermediates::of_arch(arch, "unused")));
    args.extend(job.rdc.then(|| "--compile-only".to_owned()));
    let program =
        job.toolkit.ptxas.as_ref().map_or("ptxas".into(), |ptxas| ptxas.path.to_string_lossy());
    Step {
        phase: Phase::Validate(arch),
        program: program.into(),
        args,
        inputs: vec![ptx],
        outputs: Vec::new(),
    }
}

/// Wrapper scripts and `nvcc.profile` can add targets that no flag shows.
fn check_images(dryrun: &Dryrun, job: &Job<'_>, unit: &Unit) -> Result<()> {
    let image = |step: &Step| match step.phase {
        Phase::FrontEnd(arch) => Some(Image::ptx(arch)),
        Phase::Assemble(pair) => Some(pair.image),
        _ => None,
    };
    let mut built: Vec<Image> = dryrun.steps.iter().filter_map(image).collect_vec();
    let pairs = known_pairs(job, unit);
    let machine = pairs.iter().map(|pair| pair.image).filter(|_| !job.lto);
    let mut planned: Vec<Image> =
        pairs.iter().map(|pair| Image::ptx(pair.arch)).chain(machine).collect_vec();
    for images in [&mut built, &mut planned] {
        sort::all(images);
        images.dedup();
    }
    let bundle = dryrun.steps.iter().filter(|step| step.phase == Phase::Bundle);
    let bundled =
        bundle.flat_map(|step| &step.args).filter(|arg| arg.starts_with("--image")).count();
    if built == planned && (job.lto || bundled == pairs.len()) {
        return Ok(());
    }
    Err(Error::new(format!("nvcc would build other code for `{}` than the plan says", unit.source))
        .detail("planned", join(planned, " "))
        .detail("nvcc", join(built, " "))
        .hint("take `-arch` and `-gencode` out of `nvcc.profile` and any script that wraps nvcc")
        .hint("name the GPUs in CUBUILD_ARCHS instead"))
}

fn use_other_ptxas(dryrun: &mut Dryrun, job: &Job<'_>, unit: &Unit) -> Option<()> {
    let Some(ptxas) =
        job.toolkit.ptxas.as_ref().filter(|_| job.toolkit.other_ptxas_targets.is_some())
    else {
        return Some(());
    };
    let bundled = |image: Image| {
        format!("--image3=kind=elf,sm={},file=./{}", image.target(), intermediates::image(image))
    };
    for pair in unit.pairs.iter().filter(|pair| !job.toolkit.targets.contains(&pair.image.target()))
    {
        let stand_in = Gencode::of(Image::machine(pair.arch));
        let place = dryrun.steps.iter().position(|step| step.phase == Phase::Assemble(stand_in))?;
        let mut step = Step { phase: Phase::Assemble(*pair), ..dryrun.steps[place].clone() };
        step.rename(&intermediates::image(stand_in.image), &intermediates::image(pair.image));
        *step.args.iter_mut().find(|arg| arg.starts_with("-arch="))? =
            format!("-arch={}", pair.image);
        dryrun.steps.insert(place, step);
        let bundle = dryrun.steps.iter_mut().find(|step| step.phase == Phase::Bundle)?;
        let place = bundle.args.iter().position(|arg| *arg == bundled(stand_in.image))?;
        bundle.args.insert(place + 1, bundled(pair.image));
        bundle.inputs.push(intermediates::image(pair.image));
    }
    for unwanted in known_pairs(job, unit).into_iter().filter(|pair| !unit.pairs.contains(pair)) {
        dryrun.steps.retain(|step| step.phase != Phase::Assemble(unwanted));
        let bundle = dryrun.steps.iter_mut().find(|step| step.phase == Phase::Bundle)?;
        bundle.args.retain(|arg| *arg != bundled(unwanted.image));
        bundle.inputs.retain(|name| *name != intermediates::image(unwanted.image));
    }
    for step in dryrun.steps.iter_mut().filter(|step| matches!(step.phase, Phase::Assemble(_))) {
        step.program = ptxas.path.to_string_lossy().into_owned();
    }
    Some(())
}

/// Launchers are held against the PTX, which LTO alone does not make. It is not shipped.
fn also_write_ptx(step: &mut Step) {
    let Phase::FrontEnd(arch) = step.phase else { return };
    let Some(place) = step.args.windows(2).position(|pair| pair == ["-lto", "-o"]) else { return };
    let ptx = intermediates::ptx(arch);
    step.args.splice(place..place + 2, ["-o".to_owned(), format!("./{ptx}"), "-olto".to_owned()]);
    step.outputs.push(ptx);
}

/// `nvcc -cubin` and `nvcc -ptx` know of one architecture at a time.
fn list_own_arch_alone(step: &mut Step) {
    let Phase::Preprocess(Some(arch)) = step.phase else { return };
    for arg in step.args.iter_mut().filter(|arg| arg.starts_with("-D__CUDA_ARCH_LIST__=")) {
        *arg = format!("-D__CUDA_ARCH_LIST__={}0", arch.capability.number());
    }
}

/// C and C++ get a preprocessing step too, which shows the headers that they read. The compile
/// still reads the source itself: without its comments and macros, it would draw other warnings.
fn fit_host_source(dryrun: &mut Dryrun) -> Option<()> {
    let [compile] = dryrun.steps.as_mut_slice() else { return None };
    let mut preprocess = Step { phase: Phase::Preprocess(None), ..compile.clone() };
    *preprocess.args.iter_mut().find(|arg| *arg == "-c")? = "-E".to_owned();
    preprocess.rename(intermediates::OBJECT, intermediates::HOST_PASS);
    // Only a first header can be precompiled, and a `.gch` may be older than what was preprocessed.
    if !cfg!(windows) {
        compile.args.splice(..0, ["-include", "/dev/null"].map(String::from));
    }
    compile.inputs.clone_from(&preprocess.outputs);
    dryrun.steps.insert(0, preprocess);
    Some(())
}

/// Keys hold each program's content, so each must be found here rather than by the system.
fn locate_programs(dryrun: &mut Dryrun, job: &Job<'_>) -> Option<()> {
    let path = dryrun.var("PATH").unwrap_or_default().to_owned();
    for step in &mut dryrun.steps {
        if cfg!(windows) && step.program == "cl.exe" {
            step.program = job.host.program.to_str()?.to_owned();
        } else if cfg!(windows) && !step.program.to_lowercase().ends_with(".exe") {
            step.program += ".exe";
        }
        if !step.program.contains(is_separator) {
            let folders = std::env::split_paths(&path).chain(job.toolkit.bin.iter().cloned());
            let found = folders.map(|it| it.join(&step.program)).find(|file| file.is_file())?;
            step.program = job.checkout().join(found).to_str()?.to_owned();
        }
    }
    Some(())
}
