//! Runs of nvcc's own tools that are no part of the product, and serve the check and the host API.

use crate::abi::host_view::HostView;
use crate::abi::signature::{self, DevicePass, Signatures};
use crate::arch::{Gencode, Image, Target};
use crate::compile::{Compilation, Recipe, Unit};
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::dryrun::{MAKES_ID, Phase, Step};
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::intermediates::{self, HOST_PASS, MODULE_ID};
use crate::util::files;
use crate::util::text::truncate;

const VIEW: &str = "unit.view";
/// The front end's options that only change the code, or make warnings count.
const NEEDLESS: [&str; 6] =
    ["-g", "-generate-line-info", "-lto", "--promote_warnings", "-Werror", MAKES_ID];

/// What the front end made of a view.
pub(super) struct Answer<A> {
    /// The attempt that it accepted.
    pub attempt: A,
    pub signatures: Signatures,
    pub lowered: String,
}

/// Gives the device front end one view for each of `attempts` until it accepts one. `view` is
/// also told of all its complaints so far. The error is the last attempt's first.
pub(super) fn ask_front_end<'v, A: Copy>(
    source: &Compilation<'_>,
    attempts: &[A],
    view: impl Fn(&A, &str) -> HostView<'v>,
) -> Result<Answer<A>, String> {
    let (mut refused, mut why, mut tried) = (String::new(), String::new(), String::new());
    for attempt in attempts {
        let text = view(attempt, &refused).finish();
        if text == tried {
            continue;
        }
        match run_front_end_on(source, &text) {
            Ok((signatures, lowered)) => {
                return Ok(Answer { attempt: *attempt, signatures, lowered });
            }
            Err(output) => {
                why =
                    truncate(output.lines().find(|line| line.contains("error")).unwrap_or(&output));
                (refused, tried) = (refused + &output, text);
            }
        }
    }
    Err(why)
}

/// Returns the lowered C too. The error is all that went wrong.
fn run_front_end_on(source: &Compilation<'_>, text: &str) -> Result<(Signatures, String), String> {
    let message = |error: Error| error.message().to_owned();
    let (step, arch) = front_end(source).map_err(message)?;
    let own_files = format!("./{}", intermediates::of_arch(arch, ""));
    files::write(&source.dir.folder.join(format!("{VIEW}.cpp1.ii")), text).map_err(message)?;
    // With the source's own id, internal kernels have the symbols that they have in its images.
    let mut args = vec!["-w".to_owned()];
    args.extend(source.file(MODULE_ID).is_err().then(|| MAKES_ID.to_owned()));
    let mut given = source.dir.args_of(&step).into_iter();
    while let Some(arg) = given.next() {
        match (arg.as_str(), arg.strip_prefix(&own_files)) {
            ("-o" | "-olto", _) => drop(given.next()),
            (_, Some(extension)) => args.push(format!("./{VIEW}.{extension}")),
            _ if NEEDLESS.contains(&arg.as_str()) => {}
            _ => args.push(arg),
        }
    }
    // libcu++ gives the host functions for `__float128`, which device code has from 10.0 on.
    let newer = source
        .dir
        .context
        .job
        .toolkit
        .targets
        .iter()
        .filter(|target| target.capability.number() >= 100)
        .min();
    if let Some(newer) =
        newer.filter(|newer| **newer > arch && text.contains("__numeric_limits_impl<__float128"))
    {
        let own = format!("compute_{arch}");
        args.iter_mut()
            .filter(|arg| **arg == own)
            .for_each(|arg| *arg = format!("compute_{newer}"));
    }
    args.extend(["-o".to_owned(), format!("./{VIEW}.ptx")]);
    let ran = source.dir.context.run(&mut source.dir.command(&step, &args));
    ran.map_err(|failure| failure.output + &failure.ending.unwrap_or_default())?;
    let [gpu, stub, ptx] = ["cudafe1.gpu", "cudafe1.stub.c", "ptx"]
        .map(|extension| read_own(source, &format!("{VIEW}.{extension}")).map_err(message));
    let gpu = gpu?;
    let pass = DevicePass { gpu: &gpu, stub: &stub?, ptx: &ptx?, preprocessed: text };
    Ok((signature::read_host(&pass).map_err(message)?, gpu))
}

/// The front end's step for the highest architecture. A C or C++ source has to borrow one.
fn front_end(source: &Compilation<'_>) -> Result<(Step, Target)> {
    let job = source.dir.context.job;
    let borrowed;
    let recipe = match source.dir.unit.language {
        Language::Cuda => &*source.dir.recipe,
        _ => {
            let lowest =
                job.toolkit.targets.iter().min().map(|target| Gencode::of(Image::machine(*target)));
            borrowed = Recipe::ask(
                source.dir.context,
                &Unit {
                    language: Language::Cuda,
                    pairs: lowest.into_iter().collect(),
                    ..source.dir.unit.clone()
                },
            )?;
            &borrowed
        }
    };
    let steps = recipe.dryrun.as_ref().map_or(&[][..], |dryrun| &dryrun.steps);
    let front_ends = steps.iter().filter_map(|step| match step.phase {
        Phase::FrontEnd(arch) => Some((step.clone(), arch)),
        _ => None,
    });
    front_ends
        .max_by_key(|(_, arch)| *arch)
        .ok_or_else(|| Error::new("nvcc's dry run is not understood"))
}

/// A C source with the system's headers as C++ reads them, since the front end takes no C.
pub(super) fn preprocess_as_cxx(source: &Compilation<'_>) -> Result<String> {
    let step = source
        .dir
        .dryrun()
        .and_then(|dryrun| dryrun.steps.first())
        .ok_or_else(|| Error::new("a preprocessing step is missing"))?;
    let mut args = host::without(&source.dir.args_of(step), &|arg| {
        let is_warning = arg.option.starts_with("-W") && !arg.option.starts_with("-Wp,");
        matches!(arg.role, HostRole::Standard | HostRole::Language) || is_warning
    });
    args.splice(..0, ["-x", "c++"].map(String::from));
    // Where C++ refuses a header, the text that C reads may still do.
    preprocess_to(source, step, args, &format!("{VIEW}.ii"))
        .map_or_else(|| source.text(HOST_PASS), Ok)
}

/// A pass's text, whether or not its own step has run. A module has none for the host.
/// Steps can fail at the same time, so each gives its `label`.
pub(super) fn preprocess_again(
    source: &Compilation<'_>,
    arch: Option<Target>,
    label: &str,
) -> Option<String> {
    let steps = &source.dir.dryrun()?.steps;
    let own = steps.iter().find(|step| step.phase == Phase::Preprocess(arch));
    let step =
        own.or_else(|| steps.iter().find(|step| matches!(step.phase, Phase::Preprocess(_))))?;
    let mut args = source.dir.args_of(step);
    args.retain(|arg| {
        own.is_some()
            || !arg.starts_with("-D__CUDA_ARCH_")
            || arg.starts_with("-D__CUDA_ARCH_LIST__")
    });
    let name: String = label.chars().filter(char::is_ascii_alphanumeric).collect();
    preprocess_to(source, step, args, &format!("unit.{name}.ii"))
}

fn preprocess_to(
    source: &Compilation<'_>,
    step: &Step,
    mut args: Vec<String>,
    name: &str,
) -> Option<String> {
    let output = args.iter().rposition(|arg| arg == "-o")? + 1;
    *args.get_mut(output)? = format!("./{name}");
    source.dir.context.run(&mut source.dir.command(step, &args)).ok()?;
    read_own(source, name).ok()
}

fn read_own(source: &Compilation<'_>, name: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&files::read(&source.dir.folder.join(name))?).into_owned())
}
