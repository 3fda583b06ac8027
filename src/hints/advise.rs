//! Turns the table's rows into hints, and gives those that depend on what the toolkit holds.

use std::ops::Range;

use super::matching::{captures, fill, missing_header};
use super::table::{Cause, LATER_OPTIONS, ROWS};
use crate::arch::Version;
use crate::detect::Toolkit;
use crate::detect::components::Component;
use crate::error::Error;
use crate::nvcc::options;
use crate::plan::{GET_CUBUILD, install_hint};
use crate::util::process::Failure;

/// Adds the tool's words to `error`, and the hints that they call for.
pub fn explain(error: Error, toolkit: &Toolkit, failure: &Failure) -> Error {
    let has = |header: &str| toolkit.include.iter().any(|folder| folder.join(header).is_file());
    advise(failure.add_to(error), &said(failure), toolkit.version(), &has)
}

fn said(failure: &Failure) -> String {
    format!("{}\n{}", failure.output, failure.ending.as_deref().unwrap_or_default())
}

/// Whether memory or disk space ran out.
pub fn blames_machine(error: &Error) -> bool {
    let hinted = |text: &str| error.hints().iter().any(|hint| hint == text);
    ROWS.iter()
        .any(|row| matches!(row.2, Cause::Machine(text) | Cause::Memory(text) if hinted(text)))
}

/// Whether a tool ran out of memory, or was killed as the kernel does then.
pub fn lacked_memory(failure: &Failure) -> bool {
    let said = said(failure);
    ROWS.iter().any(|row| matches!(row.2, Cause::Memory(_)) && captures(row.0, &said).is_some())
}

/// Whether the table knows the fix, so that no other architecture or toolkit is worth a try.
pub fn is_conclusive(error: &Error, cuda: Version) -> bool {
    let output = error.tool_output();
    let has_fix = causes(output, cuda).iter().any(|(cause, _)| matches!(cause, Cause::Fix(_)));
    blames_machine(error) || has_fix && releases_that_fit(output, cuda).is_none()
}

/// The releases that have all that the table finds lacking in `cuda`, if it finds anything.
pub fn releases_that_fit(output: &str, cuda: Version) -> Option<Range<Version>> {
    let all = Version::new(0, 0)..Version::new(u16::MAX, 0);
    let mut fit = all.clone();
    for (cause, _) in causes(output, cuda) {
        match cause {
            Cause::Added(major, minor, _) => fit.start = fit.start.max(Version::new(major, minor)),
            Cause::Removed(major, minor, _) => fit.end = fit.end.min(Version::new(major, minor)),
            _ => {}
        }
    }
    (fit != all).then_some(fit)
}

/// The causes that `output` shows and that hold for this release, each with its captures.
pub(super) fn causes(output: &str, cuda: Version) -> Vec<(Cause, Vec<&str>)> {
    let mut found = Vec::new();
    for row in ROWS {
        found.extend(captures(row.0, output).map(|captures| (row.2, captures)));
    }
    if let Some(flag) = unknown_option(output) {
        let name = options::find(flag).map_or("", |spec| spec.0);
        let later = LATER_OPTIONS.iter().find(|row| row.2.split(' ').any(|known| known == name));
        found.extend(later.map(|row| (Cause::Added(row.0, row.1, "the flag `{1}`"), vec![flag])));
    }
    found.retain(|(cause, captures)| match *cause {
        // No release takes parameters of this many bytes.
        Cause::Added(..)
            if captures.first().is_some_and(|it| it.parse().is_ok_and(|n: u64| n > 32764)) =>
        {
            false
        }
        Cause::Added(major, minor, _) => cuda < Version::new(major, minor),
        Cause::Removed(major, minor, _) => cuda >= Version::new(major, minor),
        _ => true,
    });
    if found.iter().any(|(cause, _)| !matches!(cause, Cause::Maybe(_))) {
        found.retain(|(cause, _)| !matches!(cause, Cause::Maybe(_)));
    }
    found
}

fn unknown_option(output: &str) -> Option<&str> {
    captures("nvcc fatal*Unknown option '*'", output)?[1].split('=').next()
}

/// `has` says whether the toolkit has a header.
pub(super) fn advise(
    mut error: Error,
    output: &str,
    cuda: Version,
    has: &dyn Fn(&str) -> bool,
) -> Error {
    let (mut has_feature, mut blames_release) = (false, false);
    for (cause, captures) in causes(output, cuda) {
        let text = match cause {
            // A tool that lacks room fails in any way, so its other words mean nothing.
            Cause::Machine(text) | Cause::Memory(text) => return error.hint(text),
            Cause::Fix(text) | Cause::Maybe(text) => text.to_owned(),
            Cause::Needs(_) if std::mem::replace(&mut has_feature, true) => continue,
            Cause::Needs(feature) => format!(
                "declare what the file needs, with `Source::new(..).requires(\"{feature}\")` or `--requires {feature}`: \
                 it is then built for the targets that have it, with the suffix that it needs\n\
                 or include <cubuild/target.h> and guard the code with `#if CUBUILD_HAS({feature})`: \
                 a later `__CUDA_ARCH__` does not always have an earlier one's instructions\n\
                 with such a guard, `prefers(\"{feature}\")` or `--prefers {feature}` adds the suffix where it helps, \
                 and keeps the other targets{}",
                if feature == "FEATURE" { "\n`cubuild features` lists the names" } else { "" }
            ),
            Cause::Removed(major, minor, text) => format!("CUDA {major}.{minor} removed {text}"),
            Cause::Added(major, minor, what) => {
                format!("CUDA {cuda} lacks {what}: use CUDA {major}.{minor} or later")
            }
        };
        blames_release |= matches!(cause, Cause::Added(..) | Cause::Removed(..));
        error = fill(&text, &captures).lines().fold(error, Error::hint);
    }
    if captures("mathcalls.h", output).is_some() && captures("cospi|sinpi|rsqrt", output).is_some()
    {
        let error = error.hint(format!(
            "this system's glibc declares functions that CUDA {cuda}'s headers declare differently; \
             another host compiler will not help, since all read the same glibc headers"
        ));
        return install_hint(error, cuda.max(Version::new(13, 2)));
    }
    if let Some(flag) = unknown_option(output) {
        if !blames_release || ["-Wconversion", "-stdlib", "-fmax-errors"].contains(&flag) {
            error = error.hint(
                "a flag for the host compiler goes in `host_flag(..)`, or after `-Xcompiler`",
            );
        }
        if !blames_release {
            error = error.hint(format!("a flag for nvcc is misspelled, or of another release than {cuda}, such as a later one"));
        }
    }
    match missing_header(output) {
        Some(header) if !blames_release => lacks_header(error, header, cuda, has),
        // Its replacement may be a component that was not installed.
        Some(header) if header.starts_with("nvToolsExt") => {
            lacks_component(error, "nvtx3/", cuda, has)
        }
        _ => error,
    }
}

fn lacks_header(error: Error, header: &str, cuda: Version, has: &dyn Fn(&str) -> bool) -> Error {
    let is_any = |names: &[&str]| names.iter().any(|name| header.ends_with(name));
    let is_of_cccl = is_any(&["nv/target", "cub/cub.cuh", "cuda/std/type_traits"])
        || header.starts_with("thrust/");
    if is_of_cccl && !has("thrust/version.h") {
        error.hint(match cuda.major() {
            13.. => format!("this toolkit lacks CCCL, the package `nvidia-cuda-cccl`: `pip install 'cuda-toolkit[cccl]=={cuda}.*'`"),
            _ => format!("this toolkit lacks CCCL: `conda install -c conda-forge cuda-cccl cuda-version={cuda}`"),
        })
    } else if is_any(&["cuda_runtime.h", "crt/host_config.h"]) {
        install_hint(error.hint("this toolkit lacks the runtime's headers"), cuda)
    } else {
        lacks_component(error, header, cuda, has)
            .hint("if the header is the crate's, add its folder with `include(..)` or `-I`")
    }
}

fn lacks_component(error: Error, header: &str, cuda: Version, has: &dyn Fn(&str) -> bool) -> Error {
    let part = Component::with_header(header).or(Component::external_with_file(header));
    match part.filter(|part| !part.header().is_some_and(has)) {
        Some(Component { name, .. }) => error
            .hint(format!("this toolkit lacks {name}: `cubuild toolkit install {cuda} --with {name}` gives one that has it"))
            .hint(GET_CUBUILD),
        None => error,
    }
}
