//! The job for `compile`: each source's language, flags and defines, as the compilers get them.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::msvc_flags;
use super::pipeline::Pipeline;
use super::source::Source;
use crate::arch::Gencode;
use crate::compile::{HostInput, HostKind, Job, Unit};
use crate::detect::{Family, HostCompiler};
use crate::error::{Error, Result};
use crate::nvcc::command_line::Arg;
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::options::{Role, Tool};
use crate::nvcc::{Flags, Language, fast};
use crate::plan::{Output, Plan};
use crate::util::collect::CollectVec;
use crate::util::paths;
use crate::util::text::{nearest, truncate, unwrapped};

/// A path as an argument that no tool takes for an option.
fn argument(path: &Path) -> Result<String> {
    let text =
        path.to_str().filter(|text| !text.contains(['\n', '\r', '\0'])).ok_or_else(|| {
            let path = truncate(&path.to_string_lossy());
            Error::new(format!(
                "the path `{path}` holds a line break or is not UTF-8, so Cargo could not watch it"
            ))
            .hint("rename it")
        })?;
    if cfg!(windows) {
        let full = std::path::absolute(paths::without_verbatim(text)).unwrap_or_default();
        if full.as_os_str().len() >= paths::LONG {
            return Ok(paths::for_tools(&full).to_string_lossy().into_owned());
        } else if path.has_root() {
            // cl.exe takes `/a.cu` for an option.
            return Ok(full.to_string_lossy().into_owned());
        }
    }
    Ok(if text.is_empty() || text.starts_with(['-', '@', '=', '$']) {
        format!("./{text}")
    } else {
        text.to_owned()
    })
}

/// All that the compilers need to know. Its units are the sources that have images.
pub(super) fn job<'b>(
    pipeline: &'b Pipeline<'_>,
    plan: &'b Plan,
    name: &'b str,
    own_store: Option<PathBuf>,
) -> Result<Job<'b>> {
    let toolkit = &plan.0.toolkit;
    let host = toolkit.host_for(&pipeline.request.flags)?;
    let (mut headers, mut units) = (Vec::new(), Vec::new());
    let mut header_of: HashMap<&[Gencode], usize> = HashMap::new();
    for (index, (_, pairs)) in
        plan.0.files.iter().enumerate().filter(|(_, (_, pairs))| !pairs.is_empty())
    {
        let header = *header_of.entry(pairs).or_insert_with(|| {
            headers.push(pipeline.header(plan, pairs));
            headers.len() - 1
        });
        let mut unit = unit(pipeline, index, pairs, host, header)?;
        if pipeline.facts.variables.fast && !pipeline.request.flags.lto && unit.language.is_device()
        {
            fast::add(&mut unit.flags, toolkit.version());
        }
        if let Some(compression) = plan.0.compression.filter(|_| unit.language.is_device()) {
            compression.add_to(&mut unit.flags);
        }
        units.push(unit);
    }
    let mut link_flags = link_flags(pipeline, host)?;
    plan.0.compression.iter().for_each(|compression| compression.add_to(&mut link_flags));
    Ok(Job {
        facts: &pipeline.facts,
        toolkit,
        host,
        name,
        output: pipeline.request.output,
        rdc: pipeline.request.flags.rdc,
        lto: pipeline.request.flags.lto,
        link_flags,
        archiver: pipeline
            .request
            .flags
            .archiver
            .clone()
            .map_or(host.archiver.clone(), |it| vec![it]),
        includes: (pipeline.settings.includes.iter())
            .chain(toolkit.externals.iter().filter(|it| !it.is_systems()).map(|it| &it.include))
            .map(|folder| argument(folder))
            .collect::<Result<_>>()?,
        headers,
        units,
        host_inputs: host_inputs(pipeline, plan, host)?,
        needs_ptx: pipeline.wants_launchers()?,
        observe_only: false,
        // Cargo forbids a script to write in its package.
        keep_dir: pipeline.facts.cargo.current_dir.join(
            pipeline
                .facts
                .cargo
                .out_dir
                .as_ref()
                .map_or(PathBuf::new(), |out| out.join(name).join("kept")),
        ),
        watched: &pipeline.watched,
        own_store,
        wrapped: None,
    })
}

/// Refuses sources that are missing or cannot go into the output, before any time is spent.
pub fn check_sources(pipeline: &Pipeline<'_>) -> Result<()> {
    if pipeline.sources.is_empty() && pipeline.host_inputs.is_empty() {
        // A pattern that matches nothing is an error before this.
        return Err(Error::new("there is no source to compile").hint(
            match pipeline.settings.sources.is_empty() {
                true => "add one with `file(\"kernels/name.cu\")`",
                false => "`exclude` took out all that the patterns gave",
            },
        ));
    }
    for (index, (source, _)) in pipeline.sources.iter().enumerate() {
        argument(&source.path)?;
        check_readable(&source.path, &pipeline.facts.cargo.current_dir)?;
        pipeline.language(index)?;
    }
    for input in &pipeline.host_inputs {
        let (path, defines) = (&input.path, input.defines.clone());
        check_readable(path, &pipeline.facts.cargo.current_dir)?;
        let refuse = |why: &str| Error::new(format!("`{}` {why}", path.display()));
        if pipeline.request.output != Output::Library {
            return Err(refuse("is host code, and a module holds none").hint("make a `static_lib`"));
        }
        if *input != (Source { defines, excluded: input.excluded.clone(), ..Source::new(path) }) {
            return Err(refuse(
                "is not compiled by nvcc, so of its own settings only `define` could apply",
            )
            .hint("`host_flag` reaches the assembler"));
        }
    }
    Ok(())
}

fn host_inputs(
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    host: &HostCompiler,
) -> Result<Vec<HostInput>> {
    let mut inputs: Vec<HostInput> = Vec::new();
    for source in &pipeline.host_inputs {
        let (path, Some(kind)) = (argument(&source.path)?, HostKind::of(&source.path)) else {
            continue;
        };
        if kind == HostKind::Assembly && host.family == Family::Msvc {
            return Err(Error::new(format!("MSVC cannot assemble `{path}`"))
                .hint("assemble it with the crate `cc` or with ml64, and add the object"));
        }
        let mut flags = host_flags(pipeline, Language::C, host, &pipeline.facts.cargo.opt_level);
        let defines = pipeline.settings.defines.iter().chain(&source.defines);
        flags.extend(defines.map(|define| format!("-D{}", define.trim_end())));
        if !inputs.iter().any(|other| other.path == path && other.flags == flags) {
            let pairs = if kind == HostKind::Assembly { Vec::new() } else { plan.0.gencodes() };
            inputs.push(HostInput { path, kind, pairs, flags });
        }
    }
    Ok(inputs)
}

fn unit(
    pipeline: &Pipeline<'_>,
    index: usize,
    pairs: &[Gencode],
    host: &HostCompiler,
    header: usize,
) -> Result<Unit> {
    let (source, name) = &pipeline.sources[index];
    let language = pipeline.language(index)?;
    let mut flags = with_settings(pipeline, pipeline.flags.of_source(index)?);
    // nvcc passes nothing on for `-O0`, so the profile's level would stand.
    let is_unoptimised = flags.values(Role::Optimize).last().is_some_and(|level| level == "0");
    let level = if is_unoptimised { "0" } else { &pipeline.facts.cargo.opt_level };
    let mut host_flags = host_flags(pipeline, language, host, level);
    settle_standard(pipeline, language, &mut flags, &mut host_flags)?;
    let given = [host_flags.clone(), flags.for_preprocessor()].concat();
    if host.family != Family::Msvc {
        flags.passed.extend(overrides(&given, language).into_iter().map(Arg::for_host));
    } else if pipeline.request.output == Output::Library {
        msvc_flags::check(&given, &pipeline.facts)?;
    }
    let defines = pipeline.settings.defines.iter().chain(&source.defines);
    Ok(Unit {
        source: argument(&source.path)?,
        stem: name.stem.clone(),
        language,
        pairs: if language.is_device() { pairs.to_vec() } else { Vec::new() },
        flags,
        host_flags,
        defines: defines
            .map(|define| define.trim_end_matches(['\n', '\r']).to_owned())
            .collect_vec(),
        header,
    })
}

/// Both compilers must read one language. nvcc tells the host's which, except in a C++ source,
/// where the host compiler may know a dialect that nvcc does not.
fn settle_standard(
    pipeline: &Pipeline<'_>,
    language: Language,
    flags: &mut Flags,
    host_flags: &mut Vec<String>,
) -> Result<()> {
    let of_host = host::values(host_flags, HostRole::Standard).pop();
    if language == Language::C {
        // cl.exe's own default is C89.
        host_flags.extend((cfg!(windows) && of_host.is_none()).then(|| "/std:c17".to_owned()));
        return Ok(());
    }
    *host_flags = host::without(host_flags, &|arg| arg.role == HostRole::Standard);
    // As on Linux. nvcc.exe's own default is C++14, which CCCL refuses.
    let usual = cfg!(windows).then_some("c++17");
    let typed = pipeline.settings.std.as_deref().or(of_host.as_deref()).or(usual);
    let Some(typed) = typed.filter(|_| !flags.has(Role::Standard)) else { return Ok(()) };
    if cfg!(windows) && typed == "c++latest" {
        host_flags.push(format!("/std:{typed}"));
        flags.passed.insert(0, Arg::own(Role::Standard, "-std", Some("c++20")));
        return Ok(());
    }
    let mut chosen = standard(typed)?;
    if language == Language::Cxx && !cfg!(windows) {
        let dialect = if typed.to_ascii_lowercase().contains("gnu") { "gnu" } else { "c" };
        host_flags.push(format!("-std={dialect}{}", &chosen[1..]));
        chosen =
            if &*chosen == "c++98" { "c++03".to_owned() } else { chosen.min("c++20".to_owned()) };
    }
    flags.passed.insert(0, Arg::own(Role::Standard, "-std", Some(&chosen)));
    Ok(())
}

/// `flags`, and those that the crate's settings stand for.
fn with_settings(pipeline: &Pipeline<'_>, mut flags: Flags) -> Flags {
    flags
        .passed
        .extend(pipeline.settings.device_debug.then(|| Arg::own(Role::DeviceDebug, "-G", None)));
    // Linked code gets its registers in the link, but only ptxas knows the spills.
    if pipeline.reports_resources() && !pipeline.request.flags.lto {
        flags.passed.push(match pipeline.request.flags.rdc {
            true => Arg::own(Role::Forward(Tool::Ptxas), "-Xptxas", Some("-v")),
            false => Arg::own(Role::Plain, "--resource-usage", None),
        });
    }
    flags
}

fn host_flags(
    pipeline: &Pipeline<'_>,
    language: Language,
    host: &HostCompiler,
    level: &str,
) -> Vec<String> {
    let cargo = &pipeline.facts.cargo;
    let is_library = pipeline.request.output == Output::Library;
    let mut flags: Vec<String> = Vec::new();
    if host.family == Family::Msvc {
        // CUDA 13's CCCL refuses the traditional preprocessor, and `__cplusplus` would say 1997.
        let runtime = if cargo.static_crt { "/MT" } else { "/MD" };
        flags.extend(
            ["/Zc:preprocessor", "/Zc:__cplusplus", "/utf-8", "/Brepro", runtime].map(String::from),
        );
        let level = match level {
            "0" => "/Od",
            "1" | "s" | "z" => "/O1",
            _ => "/O2",
        };
        flags.extend(is_library.then(|| level.to_owned()));
    } else if is_library {
        flags.extend([format!("-O{}", level.replace('z', "s")), "-fPIC".to_owned()]);
    }
    let from_variables =
        if language == Language::C { &pipeline.flags.c } else { &pipeline.flags.cxx };
    let for_cxx_only = |flag: &&String| {
        let is_standard = ["-std=", "-std:", "/std:"].iter().any(|start| flag.starts_with(start));
        flag.starts_with("-stdlib=") || is_standard && flag.contains("++")
    };
    let given = host
        .flags
        .iter()
        .chain(&pipeline.flags.host)
        .filter(|flag| language != Language::C || !for_cxx_only(flag));
    flags.extend(given.chain(from_variables).cloned());
    flags
}

/// nvcc's flags for the device link, which runs in another folder and compiles only its stub.
fn link_flags(pipeline: &Pipeline<'_>, host: &HostCompiler) -> Result<Flags> {
    let mut flags = with_settings(pipeline, pipeline.flags.for_link()?);
    flags.passed.retain(|arg| arg.role != Role::Forward(Tool::Host));
    if pipeline.reports_resources() {
        let verbose = if pipeline.request.flags.lto { "-Xptxas=-v" } else { "-v" };
        flags.passed.push(Arg::own(Role::Forward(Tool::Nvlink), "-Xnvlink", Some(verbose)));
    }
    let own = match host.family {
        Family::Msvc if pipeline.facts.cargo.static_crt => "/MT",
        Family::Msvc => "/MD",
        _ => "-fPIC",
    };
    let for_target = host.flags.iter().map(String::as_str);
    let for_stub =
        [vec![own], for_target.collect_vec(), overrides(&host.flags, Language::Cuda)].concat();
    flags.passed.extend(for_stub.into_iter().map(Arg::for_host));
    Ok(flags)
}

/// What must follow the host compiler's flags, where distributions' usual ones are among them.
fn overrides(given: &[String], language: Language) -> Vec<&'static str> {
    let args = host::parse(given);
    // Rust's linker has no plugin for such objects, and two sources' embedded fatbins would clash.
    let lto = args.iter().any(|arg| arg.option.starts_with("-flto"));
    // nvcc's generated code has line markers that the standard does not allow.
    let pedantic =
        language == Language::Cuda && args.iter().any(|arg| arg.option.contains("pedantic"));
    // The `.dwo` file would stay behind in the scratch folder.
    let splits = args.iter().any(|arg| arg.option.starts_with("-gsplit-dwarf"));
    [
        lto.then_some("-fno-lto"),
        splits.then_some("-gno-split-dwarf"),
        pedantic.then_some("-Wno-pedantic"),
    ]
    .into_iter()
    .flatten()
    .collect_vec()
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
            siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect_vec();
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
