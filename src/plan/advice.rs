//! Errors whose hints work when followed.

use crate::arch::list::Code;
use crate::arch::{Suffix, Target, Version, history};
use crate::detect::{Facts, Toolkit};
use crate::error::{Error, ErrorKind};
use crate::util::text::{join, shell_word};

/// How to get the command that a hint names. The crate's own folder works as its source, whether
/// it came from a registry, git or a path.
pub const GET_CUBUILD: &str = concat!(
    "to get the `cubuild` command: `cargo install --features cli --path \"",
    env!("CARGO_MANIFEST_DIR"),
    "\"`"
);

/// Adds the way to install `release`, or the nearest later release that can be installed.
pub fn install_hint(error: Error, release: Version) -> Error {
    let release = release.max(Version::new(12, 0));
    error
        .hint(format!(
            "`cubuild toolkit install {release}` installs CUDA {release} without root, and prints the CUBUILD_NVCC that selects it"
        ))
        .hint(GET_CUBUILD)
}

/// Points to an installed toolkit that `suits`, or else to installing `release`.
pub fn toolkit_hint(
    error: Error,
    facts: &Facts,
    release: Option<Version>,
    suits: impl Fn(&Toolkit) -> bool,
) -> Error {
    let mut working = facts.candidates.iter().filter_map(|found| found.toolkit.as_ref().ok());
    match (working.find(|toolkit| mixed_stages(toolkit).is_none() && suits(toolkit)), release) {
        (Some(other), _) => error.hint(format!(
            "CUDA {} is installed: set CUBUILD_NVCC={}",
            other.version(),
            shell_word(&other.nvcc.path.to_string_lossy())
        )),
        (None, Some(release)) => install_hint(error, release),
        (None, None) => error,
    }
}

/// The closest plain target below `target`, and which of its images reach that GPU.
pub fn nearest_below(target: Target, toolkit: &Toolkit) -> Option<(Target, Code)> {
    let chip = target.capability;
    let below = || {
        let usable =
            |t: &Target| t.suffix == Suffix::Plain && t.capability <= chip && toolkit.builds(*t);
        toolkit.targets.iter().rev().copied().filter(usable)
    };
    let relative = |t: &Target| {
        t.capability == chip || (t.capability.major() == chip.major() && !t.capability.is_tegra())
    };
    match below().find(relative) {
        Some(nearest) => Some((nearest, Code::Both)),
        None => below().next().map(|nearest| (nearest, Code::Virtual)),
    }
}

pub fn cannot_build(target: Target, toolkit: &Toolkit, facts: &Facts) -> Error {
    let cuda = toolkit.version();
    let mut error = Error::new(format!("CUDA {cuda} cannot build `sm_{target}`"));
    if toolkit.targets.contains(&target) {
        return error
            .hint("the ptxas that CUBUILD_PTXAS names does not know it: unset CUBUILD_PTXAS");
    }
    let last = history::last_release(target.capability).filter(|last| *last < cuda);
    let first = history::first_release(target).filter(|first| *first > cuda);
    error = match (last, first) {
        (Some(last), _) => error.hint(format!("`sm_{target}` needs CUDA {last} or earlier")),
        (_, Some(first)) => error.hint(format!("`sm_{target}` needs CUDA {first} or later")),
        _ => error.hint(format!("this toolkit builds {}", join(&toolkit.targets, ", "))),
    };
    let installable = last.or(first).filter(|release| release.major() >= 12);
    error = toolkit_hint(error, facts, installable, |other| other.targets.contains(&target));
    match nearest_below(target, toolkit) {
        Some((nearest, _)) => {
            error.hint(format!("or ask for `{nearest}`, whose PTX also runs on that GPU"))
        }
        None => error,
    }
}

pub fn no_gpu(asked_by: &str, facts: &Facts) -> Error {
    let mut error =
        Error::new("`native` was asked for, and no GPU was found").detail("asked for by", asked_by);
    if let Some(problem) = &facts.gpus.problem {
        error = problem.hints().iter().fold(error.detail("cause", problem.message()), Error::hint);
    }
    error.hint("name the GPUs, such as `CUBUILD_ARCHS=90`, or set CUBUILD_ARCHS=portable")
}

pub fn no_toolkit(facts: &Facts) -> Error {
    let home = facts.variables.home.as_ref().map(|home| home.join("toolkits"));
    let home = home.map_or(String::new(), |home| format!(", {}", home.display()));
    Error::new("no CUDA toolkit was found")
        .of_kind(ErrorKind::NoToolkit)
        .detail(
            "looked in",
            format!("PATH, the conda or Python environment, /usr/local/cuda* and the other usual folders{home}"),
        )
        .hint("`cubuild toolkit install` installs one without root")
        .hint(GET_CUBUILD)
        .hint("or, if one is installed, set CUBUILD_NVCC to its nvcc")
}

/// Refuses a toolkit whose ptxas cannot read its front end's PTX.
pub fn mixed_stages(toolkit: &Toolkit) -> Option<Error> {
    let ptxas = toolkit.ptxas.as_ref().filter(|ptxas| ptxas.version < toolkit.ptx_version())?;
    let (newer, older) = (toolkit.ptx_version(), ptxas.version);
    let error = Error::new(format!(
        "the front end is from CUDA {newer}, and ptxas from CUDA {older} cannot read its PTX"
    ))
    .detail("front end", toolkit.front_end.as_ref().unwrap_or(&toolkit.nvcc).path.display())
    .detail("ptxas", ptxas.path.display());
    Some(if toolkit.other_ptxas_targets.is_some() {
        error.hint(format!("set CUBUILD_PTXAS to a ptxas from CUDA {newer} or later, or unset it"))
    } else {
        let pinned = format!("cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]=={}.*", toolkit.version());
        let error = error.hint(format!(
            "pip leaves nvcc's parts unpinned; pin them with `pip install '{pinned}'`"
        ));
        install_hint(error, toolkit.version())
    })
}
