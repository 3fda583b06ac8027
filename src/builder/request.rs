//! Checks a crate's settings, and turns them into a request to plan.

use std::collections::HashSet;
use std::path::Path;

use super::flags::AllFlags;
use super::settings::Settings;
use super::source::Source;
use crate::arch::{Capability, Feature};
use crate::detect::components::Component;
use crate::error::{Error, Result};
use crate::generate::names::{self, Name, OWN_CONSTANTS};
use crate::nvcc::options::Role;
use crate::plan::{FileRequest, Output, Request};
use crate::util::collect::CollectVec;
use crate::util::text::{truncate, unwrapped};

/// The most sources, and the most of each kind of setting.
const MAX_ITEMS: usize = 10_000;
/// Linux passes no argument longer than 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100_000;
/// gcc hands all of a source's arguments on in one variable, which has the same limit.
const MAX_COMMAND_BYTES: usize = 120_000;
const MAX_NAME_BYTES: usize = 100;

/// The sources, each once, with their names.
pub(super) fn named_sources(
    settings: &Settings,
    sources: &[Source],
) -> Result<Vec<(Source, Name)>> {
    check_sizes(settings, sources.len())?;
    let mut seen = HashSet::new();
    let is_new = |source: &&Source| {
        let path = crate::util::paths::comparable(&source.path).into();
        seen.insert(format!("{:?}", Source { path, ..(*source).clone() }))
    };
    let sources: Vec<&Source> = sources.iter().filter(is_new).collect_vec();
    let given: Vec<(&Path, Option<&str>)> =
        sources.iter().map(|source| (&*source.path, source.name.as_deref())).collect_vec();
    let names = names::assign(&given)?;
    for (name, constant) in &settings.constants {
        constant.check(name)?;
        let clash = |what: &str| {
            Error::new(format!("the constant `{name}` has the name of {what}")).hint("rename it")
        };
        if OWN_CONSTANTS.contains(&name.as_str()) || name.starts_with("CUBUILD_") {
            return Err(clash("one that cubuild generates"));
        }
        if names
            .iter()
            .any(|source| source.word.eq_ignore_ascii_case(name) && source.capitals() == *name)
        {
            return Err(clash("a source's module"));
        }
        if all_defines(settings).any(|define| define.split('=').next() == Some(name)) {
            return Err(clash("a define"));
        }
    }
    all_defines(settings).try_for_each(|define| check_define(define))?;
    Ok(sources.into_iter().cloned().zip(names).collect_vec())
}

fn all_defines(settings: &Settings) -> impl Iterator<Item = &String> {
    settings.defines.iter().chain(settings.sources.iter().flat_map(|source| &source.defines))
}

fn check_sizes(settings: &Settings, sources: usize) -> Result<()> {
    let counts = [
        ("sources", sources),
        ("include folders", settings.includes.len()),
        ("defines", settings.defines.len()),
        ("constants", settings.constants.len()),
        ("flags", settings.flags.len() + settings.host_flags.len()),
    ];
    if let Some((what, count)) = counts.into_iter().find(|(_, count)| *count > MAX_ITEMS) {
        return Err(Error::new(format!("there are {count} {what}, and the limit is {MAX_ITEMS}")));
    }
    let flags = settings
        .flags
        .iter()
        .chain(&settings.host_flags)
        .chain(settings.sources.iter().flat_map(|source| &source.flags));
    for text in all_defines(settings).chain(flags) {
        if text.len() > MAX_ARGUMENT_BYTES {
            let message = format!(
                "`{}` has {} bytes, and the limit is {MAX_ARGUMENT_BYTES}",
                truncate(text),
                text.len()
            );
            return Err(Error::new(message).hint("put it in a header"));
        }
        if text.trim_end().contains(['\n', '\r', '\0']) {
            let message = format!(
                "`{}` holds a line break or a NUL, which no flag or define can",
                truncate(text)
            );
            return Err(Error::new(message).hint("for text, `constant(name, text)` escapes it"));
        }
    }
    check_command_length(settings)
}

fn check_command_length(settings: &Settings) -> Result<()> {
    const QUOTING: usize = 8;
    let length = |texts: &[String]| texts.iter().map(|text| text.len() + QUOTING).sum::<usize>();
    let own = settings.sources.iter().map(|source| length(&source.defines) + length(&source.flags));
    let includes = settings.includes.iter().map(|folder| folder.as_os_str().len() + QUOTING);
    let shared =
        [&settings.defines, &settings.flags, &settings.host_flags].map(|texts| length(texts));
    let total = includes.chain(shared).chain(own.max()).sum::<usize>();
    if total <= MAX_COMMAND_BYTES {
        return Ok(());
    }
    Err(Error::new(format!(
            "a source's defines, flags and include folders take {total} bytes, and the limit is {MAX_COMMAND_BYTES}"
        ))
        .hint("put the defines in a header"))
}

pub(super) fn request(
    settings: &Settings,
    output: Output,
    sources: &[(Source, Name)],
    all: &AllFlags,
) -> Result<Request> {
    let mut flags = all.common()?;
    let mut files = Vec::new();
    for (index, (source, _)) in sources.iter().enumerate() {
        let path = source.path.clone();
        let own = all.own(index).map_err(|error| error.detail("given by", path.display()))?;
        for (option, wanted, shared) in [
            ("-ccbin", &own.host_compiler, &flags.host_compiler),
            ("-arbin", &own.archiver, &flags.archiver),
            ("-cudart", &own.cudart, &flags.cudart),
        ] {
            if wanted.is_some() && wanted != shared {
                let message =
                    format!("the flag `{option}` cannot be given to `{}` alone", path.display());
                return Err(Error::new(message)
                    .hint("all sources of an output share it: give it to the `Build`"));
            }
        }
        (flags.rdc, flags.lto) = (flags.rdc || own.rdc, flags.lto || own.lto);
        let parse = |names| features(names).map_err(|it| it.detail("needed by", path.display()));
        let (features, preferred) = (parse(&source.features)?, parse(&source.preferred)?);
        files.push(FileRequest {
            path,
            features,
            preferred,
            optional: source.optional,
            flags: own,
        });
    }
    flags.lto |= settings.lto;
    flags.rdc |= settings.rdc || flags.lto;
    if flags.lto && (settings.device_debug || flags.has(Role::DeviceDebug)) {
        return Err(Error::new(
            "`lto` optimises device code, and `device_debug` (`-G`) forbids that",
        )
        .hint("to debug, set `rdc` in place of `lto`"));
    }
    if flags.rdc && matches!(output, Output::Cubin | Output::Ptx) {
        return Err(Error::new(
            "`rdc` and `lto` link all sources into one, and `cubin` and `ptx` keep them apart",
        )
        .hint("make a `fatbin` or a `static_lib`"));
    }
    Ok(Request {
        output,
        archs: settings.archs.clone(),
        archs_variable: settings.archs_variable.clone(),
        min_arch: settings.min_arch.map(min_arch).transpose()?,
        cuda: settings.cuda.as_deref().map(requirement).transpose()?,
        features: features(&settings.features)?,
        preferred: features(&settings.preferred)?,
        compress: settings.compress,
        flags,
        files,
    })
}

/// Refuses an output's name that could not name a file, a library and a Cargo directive.
pub(super) fn check_name(name: &str, output: Output) -> Result<()> {
    let taken = "c dl gcc gcc_s m pthread rt cuda cudart cudadevrt";
    let shared = name.trim_end_matches("_static");
    let is_taken =
        taken.split(' ').any(|other| other == shared) || Component::with_library(shared).is_some();
    if output == Output::Library && is_taken {
        return Err(Error::new(format!(
            "a library named `{name}` would hide the real `lib{name}` from the linker"
        ))
        .hint(format!("name it `{name}_kernels`")));
    }
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_plain && !name.is_empty() && !name.starts_with('-') && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(Error::new(format!("`{}` cannot name an output", truncate(name)))
        .hint(format!("use up to {MAX_NAME_BYTES} letters, digits, `_` and `-`, with no folder or extension, like `kernels`")))
}

fn check_define(define: &str) -> Result<()> {
    let name = define.split(['=', '(']).next().unwrap_or_default();
    let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if !is_word || name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
        let error = Error::new(format!("`{}` cannot name a macro", truncate(name)));
        return Err(error.hint("give the name alone, without `-D` or spaces, and the value apart"));
    }
    if name.starts_with("__CUDA_ARCH") {
        return Err(Error::new(format!("`{name}` is nvcc's to define"))
            .hint("name the GPUs in `archs` or CUBUILD_ARCHS"));
    }
    Ok(())
}

fn features(names: &[String]) -> Result<Vec<Feature>> {
    let words = names
        .iter()
        .flat_map(|list| list.split([',', ';', ' ', '\t', '\n']))
        .filter(|word| !unwrapped(word).is_empty());
    words.map(str::parse).collect()
}

fn min_arch(number: u32) -> Result<Capability> {
    Capability::from_number(number).ok_or_else(|| {
        Error::new(format!("`min_arch` {number} is not a compute capability"))
            .hint("write 8.6 as 86, and 12.0 as 120")
    })
}

fn requirement(text: &str) -> Result<semver::VersionReq> {
    // People leave out the comma, as they do in Python's and CMake's ranges.
    let mut joined = String::new();
    for word in unwrapped(text).split_whitespace() {
        let follows_version = joined.ends_with(|c: char| c.is_ascii_digit());
        joined += if follows_version && word.starts_with(['<', '>', '=']) { ", " } else { " " };
        joined += &word.replace("==", "=").replace(['v', 'V'], "");
    }
    joined.parse().map_err(|cause| {
        Error::new(format!("cuda(\"{}\") is not a range of releases: {cause}", truncate(text)))
            .hint("write it like `>=12.8`, or `>=12.4, <14`")
    })
}
