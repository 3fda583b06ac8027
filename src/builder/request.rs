//! Checks a crate's settings, and turns them into a request to plan.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::flags::AllFlags;
use super::{Build, Source};
use crate::arch::{Capability, Feature};
use crate::detect::components::Component;
use crate::error::{Error, Result};
use crate::generate::names::{self, Name, OWN_CONSTANTS};
use crate::nvcc::options::Role;
use crate::plan::{FileRequest, Output, Request};
use crate::util::text::{truncate, unwrapped};

/// The most sources, and the most of each kind of setting.
const MOST_ITEMS: usize = 10_000;
/// Linux passes no argument longer than 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;
/// gcc hands all of a source's arguments on in one variable, which has the same limit.
const LONGEST_COMMAND: usize = 120_000;
const LONGEST_NAME: usize = 100;

impl Build {
    /// The sources, each once, with their names.
    pub(super) fn named_sources(&self, sources: &[Source]) -> Result<Vec<(Source, Name)>> {
        self.check_sizes(sources.len())?;
        let mut seen = HashSet::new();
        let is_new = |source: &&Source| {
            let path: PathBuf = source
                .path
                .components()
                .filter(|part| *part != std::path::Component::CurDir)
                .collect();
            seen.insert(format!("{:?}", Source { path, ..(*source).clone() }))
        };
        let sources: Vec<&Source> = sources.iter().filter(is_new).collect();
        let given: Vec<(&Path, Option<&str>)> =
            sources.iter().map(|source| (&*source.path, source.name.as_deref())).collect();
        let names = names::assign(&given)?;
        for (name, constant) in &self.constants {
            constant.check(name)?;
            let clash = |what: &str| {
                Error::new(format!("the constant `{name}` has the name of {what}"))
                    .hint("rename it")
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
            if self.all_defines().any(|define| define.split('=').next() == Some(name)) {
                return Err(clash("a define"));
            }
        }
        self.all_defines().try_for_each(|define| check_define(define))?;
        Ok(sources.into_iter().cloned().zip(names).collect())
    }

    fn all_defines(&self) -> impl Iterator<Item = &String> {
        self.defines.iter().chain(self.sources.iter().flat_map(|source| &source.defines))
    }

    fn check_sizes(&self, sources: usize) -> Result<()> {
        let counts = [
            ("sources", sources),
            ("include folders", self.includes.len()),
            ("defines", self.defines.len()),
            ("constants", self.constants.len()),
            ("flags", self.flags.len() + self.host_flags.len()),
        ];
        if let Some((what, count)) = counts.into_iter().find(|(_, count)| *count > MOST_ITEMS) {
            return Err(Error::new(format!(
                "there are {count} {what}, and the limit is {MOST_ITEMS}"
            )));
        }
        let flags = self
            .flags
            .iter()
            .chain(&self.host_flags)
            .chain(self.sources.iter().flat_map(|source| &source.flags));
        for text in self.all_defines().chain(flags) {
            if text.len() > LONGEST_ARGUMENT {
                let message = format!(
                    "`{}` has {} bytes, and the limit is {LONGEST_ARGUMENT}",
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
        self.check_command_length()
    }

    fn check_command_length(&self) -> Result<()> {
        const QUOTING: usize = 8;
        let length =
            |texts: &[String]| texts.iter().map(|text| text.len() + QUOTING).sum::<usize>();
        let own = self.sources.iter().map(|source| length(&source.defines) + length(&source.flags));
        let includes = self.includes.iter().map(|folder| folder.as_os_str().len() + QUOTING);
        let shared = [&self.defines, &self.flags, &self.host_flags].map(|texts| length(texts));
        let total = includes.chain(shared).chain(own.max()).sum::<usize>();
        if total <= LONGEST_COMMAND {
            return Ok(());
        }
        Err(Error::new(format!(
            "a source's defines, flags and include folders take {total} bytes, and the limit is {LONGEST_COMMAND}"
        ))
        .hint("put the defines in a header"))
    }

    pub(super) fn request(
        &self,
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
                    let message = format!(
                        "the flag `{option}` cannot be given to `{}` alone",
                        path.display()
                    );
                    return Err(Error::new(message)
                        .hint("all sources of an output share it: give it to the `Build`"));
                }
            }
            (flags.rdc, flags.lto) = (flags.rdc || own.rdc, flags.lto || own.lto);
            let features = features(&source.features)
                .map_err(|error| error.detail("needed by", path.display()))?;
            files.push(FileRequest { path, features, optional: source.optional, flags: own });
        }
        flags.lto |= self.lto;
        flags.rdc |= self.rdc || flags.lto;
        if flags.lto && (self.device_debug || flags.has(Role::DeviceDebug)) {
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
            archs: self.archs.clone(),
            min_arch: self.min_arch.map(min_arch).transpose()?,
            cuda: self.cuda.as_deref().map(requirement).transpose()?,
            features: features(&self.features)?,
            flags,
            files,
        })
    }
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
    if is_plain && !name.is_empty() && !name.starts_with('-') && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    Err(Error::new(format!("`{}` cannot name an output", truncate(name)))
        .hint(format!("use up to {LONGEST_NAME} letters, digits, `_` and `-`, with no folder or extension, like `kernels`")))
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
