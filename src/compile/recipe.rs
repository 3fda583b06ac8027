//! The steps that build one kind of source: nvcc's own, made fit to be scheduled and cached.
//!
//! nvcc is asked with stand-ins for the user's text, which it would cut at commas and hand to a
//! shell. The text goes straight into each step's arguments afterwards.

use std::path::Path;

use super::artifact;
use super::dryrun::{Dryrun, Kind, Step};
use super::job::{Job, Language, Unit};
use super::{nvcc, process};
use crate::arch::{Gencode, Image};
use crate::error::{Error, Result};
use crate::plan::Output;
use crate::util::text::{join, truncate};

pub const SOURCE: &str = "/@cubuild-source/unit.";
pub const INCLUDES: &str = "-I/@cubuild-includes";
pub const DEFINES: &str = "CUBUILD_DEFINES_GO_HERE";
pub const HOST_FLAGS: &str = "-DCUBUILD_HOST_FLAGS_GO_HERE";

/// How a source is built.
#[derive(Clone, Debug)]
pub enum Recipe {
    Steps(Dryrun),
    /// By one run of nvcc, with the reason if that is unexpected.
    Whole(Option<String>),
}

impl Recipe {
    /// Sources with the same text here have the same recipe.
    pub fn kind_of(unit: &Unit) -> String {
        format!("{:?} {:?} {:?}", unit.language, unit.pairs, unit.nvcc_flags)
    }

    pub fn ask(job: &Job<'_>, unit: &Unit) -> Result<Self> {
        if unit.language == Language::Ptx || job.facts.cargo.host.contains("windows") {
            return Ok(Self::Whole(None));
        }
        let mut command = nvcc::command(job);
        command.args(["--dryrun", "--keep", "--keep-dir", "."]);
        command.args([INCLUDES, "-D", DEFINES, "-Xcompiler", HOST_FLAGS]);
        command.args(nvcc::unit_flags(job, unit, &known_pairs(job, unit)));
        command.arg(format!("{SOURCE}{}", unit.language.extension()));
        command.args(["-o", &format!("./{}", nvcc::product(job))]);
        let text = process::run(&mut command).map_err(|failure| {
            let error = Error::new(format!("nvcc refuses the flags of `{}`", unit.source));
            let error = error.detail("flags", truncate(&unit.nvcc_flags.join(" ")));
            super::hints::explain(failure.add_to(error), job, &failure)
        })?;
        let not_understood = |what: &str| {
            let why =
                "its plan is not understood, so nvcc runs whole, with less sharing and caching";
            Self::Whole(Some(format!("CUDA {}: {why} ({})", job.toolkit.version(), truncate(what))))
        };
        let mut plan = match Dryrun::parse(&text) {
            Ok(plan) => plan,
            Err(line) => return Ok(not_understood(&line)),
        };
        let fitted = match unit.language {
            Language::Cuda => fit_cuda(&mut plan, job, unit)?,
            _ => split_host_compile(&mut plan, unit.language),
        };
        Ok(match fitted.and_then(|()| locate_programs(&mut plan, job)) {
            Some(()) => Self::Steps(plan),
            None => not_understood("a step is missing"),
        })
    }
}

/// The pairs to ask nvcc for. One that only `CUBUILD_PTXAS` knows has its architecture stand in.
fn known_pairs(job: &Job<'_>, unit: &Unit) -> Vec<Gencode> {
    let known = |pair: &Gencode| match job.toolkit.targets.contains(&pair.image.target()) {
        true => *pair,
        false => Gencode::of(Image::machine(pair.arch)),
    };
    let mut pairs: Vec<Gencode> = unit.pairs.iter().map(known).collect();
    pairs.sort();
    pairs.dedup();
    pairs
}

fn fit_cuda(plan: &mut Dryrun, job: &Job<'_>, unit: &Unit) -> Result<Option<()>> {
    let has = |kind: Kind| plan.steps.iter().any(|step| step.kind == kind);
    let whole = has(Kind::Bundle) && has(Kind::HostCompile) == (job.output == Output::Library);
    if !whole || plan.maker_of(artifact::MODULE_ID).is_none() {
        return Ok(None);
    }
    check_images(plan, job, unit)?;
    if use_other_ptxas(plan, job, unit).is_none() {
        return Ok(None);
    }
    for arch in unit.archs().into_iter().filter(|_| !job.lto) {
        if !unit.pairs.contains(&Gencode::of(Image::machine(arch)))
            && unit.pairs.contains(&Gencode::of(Image::ptx(arch)))
        {
            plan.steps.push(validation(job, arch));
        }
    }
    if matches!(job.output, Output::Cubin | Output::Ptx) {
        plan.steps.retain(|step| step.kind != Kind::Bundle);
        plan.steps.iter_mut().for_each(list_own_arch_alone);
    }
    if job.lto && job.analysis.signatures {
        plan.steps.iter_mut().for_each(also_write_ptx);
    }
    // These are `#include`d, so no argument names them.
    let stub = plan.steps.iter().find(|step| step.kind == Kind::HostFrontEnd);
    let stub = stub.and_then(|step| step.value_of("--stub_file_name")).map(str::to_owned);
    if let Some(compile) = plan.steps.iter_mut().find(|step| step.kind == Kind::HostCompile) {
        compile.inputs.extend(stub.into_iter().chain(["unit.fatbin.c".to_owned()]));
    }
    let mut inputs = plan.steps.iter().flat_map(|step| &step.inputs);
    Ok(inputs.all(|name| plan.maker_of(name).is_some()).then_some(()))
}

/// A step that assembles PTX and keeps nothing.
pub fn validation(job: &Job<'_>, arch: crate::arch::Target) -> Step {
    let ptx = artifact::ptx(arch);
    let mut args = vec![format!("-arch=sm_{arch}"), format!("./{ptx}"), "-o".to_owned()];
    args.push(format!("./{}", artifact::of_arch(arch, "unused")));
    args.extend(job.rdc.then(|| "--compile-only".to_owned()));
    let program =
        job.toolkit.ptxas.as_ref().map_or("ptxas".into(), |ptxas| ptxas.path.to_string_lossy());
    Step {
        kind: Kind::Validate(arch),
        program: program.into(),
        args,
        inputs: vec![ptx],
        outputs: Vec::new(),
    }
}

/// Wrapper scripts and `nvcc.profile` can add targets that no flag shows.
fn check_images(plan: &Dryrun, job: &Job<'_>, unit: &Unit) -> Result<()> {
    let image = |step: &Step| match step.kind {
        Kind::FrontEnd(arch) => Some(Image::ptx(arch)),
        Kind::Assemble(pair) => Some(pair.image),
        _ => None,
    };
    let mut built: Vec<Image> = plan.steps.iter().filter_map(image).collect();
    let pairs = known_pairs(job, unit);
    let machine = pairs.iter().map(|pair| pair.image).filter(|_| !job.lto);
    let mut planned: Vec<Image> =
        pairs.iter().map(|pair| Image::ptx(pair.arch)).chain(machine).collect();
    for images in [&mut built, &mut planned] {
        images.sort();
        images.dedup();
    }
    let bundle = plan.steps.iter().filter(|step| step.kind == Kind::Bundle);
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

fn use_other_ptxas(plan: &mut Dryrun, job: &Job<'_>, unit: &Unit) -> Option<()> {
    let Some(ptxas) =
        job.toolkit.ptxas.as_ref().filter(|_| job.toolkit.other_ptxas_targets.is_some())
    else {
        return Some(());
    };
    let bundled = |image: Image| {
        format!("--image3=kind=elf,sm={},file=./{}", image.target(), artifact::image(image))
    };
    for pair in unit.pairs.iter().filter(|pair| !job.toolkit.targets.contains(&pair.image.target()))
    {
        let stand_in = Gencode::of(Image::machine(pair.arch));
        let place = plan.steps.iter().position(|step| step.kind == Kind::Assemble(stand_in))?;
        let mut step = Step { kind: Kind::Assemble(*pair), ..plan.steps[place].clone() };
        step.rename(&artifact::image(stand_in.image), &artifact::image(pair.image));
        *step.args.iter_mut().find(|arg| arg.starts_with("-arch="))? =
            format!("-arch={}", pair.image);
        plan.steps.insert(place, step);
        let bundle = plan.steps.iter_mut().find(|step| step.kind == Kind::Bundle)?;
        let place = bundle.args.iter().position(|arg| *arg == bundled(stand_in.image))?;
        bundle.args.insert(place + 1, bundled(pair.image));
        bundle.inputs.push(artifact::image(pair.image));
    }
    for unwanted in known_pairs(job, unit).into_iter().filter(|pair| !unit.pairs.contains(pair)) {
        plan.steps.retain(|step| step.kind != Kind::Assemble(unwanted));
        let bundle = plan.steps.iter_mut().find(|step| step.kind == Kind::Bundle)?;
        bundle.args.retain(|arg| *arg != bundled(unwanted.image));
        bundle.inputs.retain(|name| *name != artifact::image(unwanted.image));
    }
    for step in plan.steps.iter_mut().filter(|step| matches!(step.kind, Kind::Assemble(_))) {
        step.program = ptxas.path.to_string_lossy().into_owned();
    }
    Some(())
}

/// Launchers are held against the PTX, which LTO alone does not make. It is not shipped.
fn also_write_ptx(step: &mut Step) {
    let Kind::FrontEnd(arch) = step.kind else { return };
    let Some(place) = step.args.windows(2).position(|pair| pair == ["-lto", "-o"]) else { return };
    let ptx = artifact::ptx(arch);
    step.args.splice(place..place + 2, ["-o".to_owned(), format!("./{ptx}"), "-olto".to_owned()]);
    step.outputs.push(ptx);
}

/// `nvcc -cubin` and `nvcc -ptx` know of one architecture at a time.
fn list_own_arch_alone(step: &mut Step) {
    let Kind::Preprocess(Some(arch)) = step.kind else { return };
    for arg in step.args.iter_mut().filter(|arg| arg.starts_with("-D__CUDA_ARCH_LIST__=")) {
        *arg = format!("-D__CUDA_ARCH_LIST__={}0", arch.capability.number());
    }
}

/// C and C++ get a preprocessing step too: it is what shows which headers they read.
fn split_host_compile(plan: &mut Dryrun, language: Language) -> Option<()> {
    let [whole] = plan.steps.as_slice() else { return None };
    let mut preprocess = Step { kind: Kind::Preprocess(None), ..whole.clone() };
    *preprocess.args.iter_mut().find(|arg| *arg == "-c")? = "-E".to_owned();
    preprocess.rename(artifact::OBJECT, artifact::HOST_PASS);

    let mut compile =
        Step { args: Vec::new(), inputs: preprocess.outputs.clone(), ..whole.clone() };
    let preprocessed = if language == Language::C { "cpp-output" } else { "c++-cpp-output" };
    let mut args = whole.args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "-x" | "-D" | "-U" | "-isystem" | "-include" => _ = args.next(),
            _ if arg.starts_with(SOURCE) => {
                compile.args.extend([
                    "-x".into(),
                    preprocessed.into(),
                    format!("./{}", artifact::HOST_PASS),
                ]);
            }
            _ if arg != HOST_FLAGS && (arg.starts_with("-I") || arg.starts_with("-D")) => {}
            _ => compile.args.push(arg.clone()),
        }
    }
    plan.steps = vec![preprocess, compile];
    Some(())
}

/// Keys hold each program's content, so each must be found here rather than by the system.
fn locate_programs(plan: &mut Dryrun, job: &Job<'_>) -> Option<()> {
    let path = plan.var("PATH").unwrap_or_default().to_owned();
    for step in plan.steps.iter_mut().filter(|step| !step.program.contains('/')) {
        let folders =
            path.split(':').map(Path::new).chain(job.toolkit.bin.iter().map(|bin| bin.as_path()));
        let found = folders.map(|folder| folder.join(&step.program)).find(|file| file.is_file())?;
        step.program = job.facts.cargo.current_dir.join(found).to_str()?.to_owned();
    }
    Some(())
}
