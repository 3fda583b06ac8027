//! Each source's language, flags and defines, as the compilers get them.

use std::fs;
use std::io::Read;
use std::path::Path;

use super::{Pipeline, Source};
use crate::arch::Gencode;
use crate::compile::{Language, Unit};
use crate::detect::{Family, HostCompiler};
use crate::error::{Error, Result};
use crate::flags::{Flags, refuse_files_of_flags};
use crate::plan::Output;
use crate::util::text::{nearest, truncate, unwrapped};

/// A path as an argument that no tool takes for an option.
pub(super) fn argument(path: &Path) -> Result<String> {
    let text =
        path.to_str().filter(|text| !text.contains(['\n', '\r', '\0'])).ok_or_else(|| {
            let path = truncate(&path.to_string_lossy());
            Error::new(format!(
                "the path `{path}` holds a line break or is not UTF-8, so Cargo could not watch it"
            ))
            .hint("rename it")
        })?;
    Ok(if text.is_empty() || text.starts_with(['-', '@', '=', '$']) {
        format!("./{text}")
    } else {
        text.to_owned()
    })
}

impl Pipeline<'_> {
    /// Refuses sources that are missing or cannot go into the output, before any time is spent.
    pub fn check_sources(&self) -> Result<()> {
        if self.sources.is_empty() {
            return Err(Error::new("there is no source to compile")
                .hint("add one with `file(\"kernels/name.cu\")`"));
        }
        for (index, (source, _)) in self.sources.iter().enumerate() {
            argument(&source.path)?;
            check_readable(&source.path, &self.facts.cargo.current_dir)?;
            self.language(index)?;
        }
        Ok(())
    }

    pub(super) fn language(&self, index: usize) -> Result<Language> {
        let file = &self.request.files[index];
        let as_cuda = self.request.flags.all_cuda || file.flags.all_cuda;
        let language = if as_cuda { Some(Language::Cuda) } else { Language::of(&file.path) };
        let refuse = |why: &str| Error::new(format!("`{}` {why}", file.path.display()));
        match (language, self.request.output) {
            (None, _) => Err(refuse("is not a source that cubuild knows")
                .hint("sources end in `.cu`, `.ptx`, `.c`, `.cpp`, `.cc` or `.cxx`; headers are found by `#include`")
                .hint("the flag `-x cu` compiles any file as CUDA")),
            (Some(Language::Ptx), Output::Library) => {
                Err(refuse("is PTX, which has no host code to link").hint("make a `fatbin` of it"))
            }
            (Some(Language::C | Language::Cxx), Output::Fatbin | Output::Cubin | Output::Ptx) => {
                Err(refuse("is host code, and a module holds none")
                    .hint("make a `static_lib`, or compile it as CUDA with the flag `-x cu`"))
            }
            (Some(language), _) => Ok(language),
        }
    }

    pub(super) fn unit(
        &self,
        index: usize,
        pairs: &[Gencode],
        host: &HostCompiler,
        header: usize,
    ) -> Result<Unit> {
        let (source, name) = &self.sources[index];
        let language = self.language(index)?;
        let mut host_flags = self.host_flags(language, host);
        host_flags.iter().try_for_each(|flag| refuse_files_of_flags(flag))?;
        let mut nvcc_flags = self.nvcc_flags(Some(source))?;
        if language != Language::C {
            // Both compilers must read one language, and nvcc tells the host's which.
            let from_host =
                host_flags.iter().rev().find_map(|flag| flag.strip_prefix("-std=")).map(standard);
            let has_own = nvcc_flags
                .iter()
                .any(|flag| matches!(flag.split('=').next(), Some("-std" | "--std")));
            if let Some(chosen) =
                self.build.std.as_deref().map(standard).or(from_host).filter(|_| !has_own)
            {
                nvcc_flags.insert(0, format!("-std={}", chosen?));
            }
            host_flags.retain(|flag| !flag.starts_with("-std="));
        }
        let defines = self.build.defines.iter().chain(&source.defines);
        Ok(Unit {
            source: argument(&source.path)?,
            stem: name.stem.clone(),
            language,
            pairs: if language.is_device() { pairs.to_vec() } else { Vec::new() },
            nvcc_flags,
            host_flags,
            defines: defines
                .map(|define| define.trim_end_matches(['\n', '\r']).to_owned())
                .collect(),
            header,
        })
    }

    /// In nvcc's own order: `NVCC_PREPEND_FLAGS` loses to the crate, and `NVCC_APPEND_FLAGS` wins.
    fn nvcc_flags(&self, source: Option<&Source>) -> Result<Vec<String>> {
        let variables = &self.facts.variables;
        let own = source.map_or(&[][..], |source| &source.flags);
        let mut flags = Flags::sort(
            &[&variables.prepend_flags[..], &self.build.flags, own, &variables.append_flags]
                .concat(),
        )?
        .passed;
        flags.extend(self.build.device_debug.then(|| "-G".to_owned()));
        // Linked code gets its registers in the link, but only ptxas knows the spills.
        if self.reports_resources() && !self.request.flags.lto {
            flags.push(
                if self.request.flags.rdc { "-Xptxas=-v" } else { "--resource-usage" }.to_owned(),
            );
        }
        Ok(flags)
    }

    pub(super) fn reports_resources(&self) -> bool {
        self.build.resource_usage || self.facts.variables.resource_usage
    }

    fn host_flags(&self, language: Language, host: &HostCompiler) -> Vec<String> {
        let cargo = &self.facts.cargo;
        let is_library = self.request.output == Output::Library;
        let mut flags: Vec<String> = Vec::new();
        if host.family == Family::Msvc {
            // CUDA 13's CCCL refuses the traditional preprocessor.
            flags.extend(
                ["/Zc:preprocessor", "/utf-8", if cargo.static_crt { "/MT" } else { "/MD" }]
                    .map(String::from),
            );
            let level = match cargo.opt_level.as_str() {
                "0" => "/Od",
                "1" | "s" | "z" => "/O1",
                _ => "/O2",
            };
            flags.extend(is_library.then(|| level.to_owned()));
        } else if is_library {
            flags.extend([format!("-O{}", cargo.opt_level.replace('z', "s")), "-fPIC".to_owned()]);
        }
        let from_variables =
            if language == Language::C { &cargo.c_flags } else { &cargo.cxx_flags };
        let for_cxx_only = |flag: &&String| {
            flag.starts_with("-stdlib=") || flag.starts_with("-std=") && flag.contains("++")
        };
        let given = host
            .flags
            .iter()
            .chain(&self.build.host_flags)
            .filter(|flag| language != Language::C || !for_cxx_only(flag));
        flags.extend(
            given
                .chain(from_variables)
                .map(|flag| flag.trim().to_owned())
                .filter(|flag| !flag.is_empty()),
        );
        flags
    }

    /// nvcc's flags for the device link, which runs in another folder and compiles only its stub.
    pub(super) fn link_flags(&self, host: &HostCompiler) -> Result<Vec<String>> {
        let (all, mut flags) = (self.nvcc_flags(None)?, Vec::new());
        let mut words = all.iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-include" | "--pre-include" | "-Xcompiler" | "--compiler-options" => {
                    _ = words.next()
                }
                _ => flags.push(word.clone()),
            }
        }
        if self.reports_resources() {
            let verbose = if self.request.flags.lto { "-Xptxas=-v" } else { "-v" };
            flags.extend(["-Xnvlink", verbose].map(String::from));
        }
        let own: &[&str] = match host.family {
            Family::Msvc if self.facts.cargo.static_crt => &["/MT"],
            Family::Msvc => &["/MD"],
            _ => &["-fPIC"],
        };
        let for_target = host.flags.iter().map(String::as_str);
        flags.extend(
            own.iter()
                .copied()
                .chain(for_target)
                .flat_map(|flag| ["-Xcompiler".to_owned(), flag.to_owned()]),
        );
        Ok(flags)
    }
}

/// `17`, `C++17` and `gnu++17` as nvcc spells them.
fn standard(typed: &str) -> Result<String> {
    let lower = unwrapped(typed).to_ascii_lowercase();
    let year =
        lower.trim_start_matches("-std=").trim_start_matches("c++").trim_start_matches("gnu++");
    let year = match year {
        "0x" => "11",
        "1y" => "14",
        "1z" => "17",
        "2a" => "20",
        "2b" => "23",
        year => year,
    };
    match year.len() == 2 && year.bytes().all(|byte| byte.is_ascii_digit()) {
        true => Ok(format!("c++{year}")),
        false => Err(Error::new(format!("`{}` is not a C++ standard", truncate(typed)))
            .hint("write it like `c++17`")),
    }
}

fn check_readable(path: &Path, base: &Path) -> Result<()> {
    let file = base.join(path);
    if file.is_dir() {
        return Err(
            Error::new(format!("`{}` is a folder", path.display())).hint("name each source in it")
        );
    }
    let mut start = Vec::new();
    if let Err(cause) = fs::File::open(&file).and_then(|file| file.take(2).read_to_end(&mut start))
    {
        let error = Error::io("read", path, &cause).detail("looked from", base.display());
        let siblings = file.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let siblings: Vec<String> =
            siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let typed = path.file_name().unwrap_or_default().to_string_lossy();
        return Err(match nearest(&typed, siblings.iter().map(String::as_str)) {
            Some(name) if name != typed => {
                error.hint(format!("did you mean `{}`?", path.with_file_name(name).display()))
            }
            _ => error,
        });
    }
    if start == [0xff, 0xfe] || start == [0xfe, 0xff] {
        return Err(Error::new(format!("`{}` is UTF-16, which nvcc cannot read", path.display()))
            .hint("save it as UTF-8"));
    }
    Ok(())
}
