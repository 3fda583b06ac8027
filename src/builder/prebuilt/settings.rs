//! The settings and variables that decide a module's bytes, one a line.
//!
//! Published crates hold these lines, so their wording must never change. One that is not set has
//! no line, which lets a later release add settings.

use super::environment;
use super::roots::Roots;
use crate::builder::pipeline::Pipeline;
use crate::builder::settings::Settings;
use crate::error::{Error, Result};
use crate::nvcc::host;
use crate::nvcc::options::Role;
use crate::nvcc::{Flags, Language};
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::text::{join, one_line, shell_word, truncate};

pub fn lines(pipeline: &Pipeline<'_>, roots: &Roots) -> Result<Vec<String>> {
    // Named one by one, so that a new setting cannot be forgotten here.
    let Settings {
        includes,
        defines,
        constants,
        std,
        archs,
        min_arch,
        device_debug,
        compress,
        // These are in the pipeline's sources, flags and request.
        sources: _,
        excluded: _,
        flags: _,
        host_flags: _,
        features: _,
        preferred: _,
        rdc: _,
        lto: _,
        // These are held against the images.
        archs_variable: _,
        cuda: _,
        // These change no module.
        cudart: _,
        libraries: _,
        lazy_libraries: _,
        whole_archive: _,
        no_rpath: _,
        exported: _,
        compile_commands: _,
        resource_usage: _,
        binding: _,
        rust_types: _,
        no_host_api: _,
        host_rust_types: _,
        allowed: _,
        signatures: _,
        check: _,
        manifest: _,
        prebuilt: _,
        toolkit_optional: _,
    } = pipeline.settings;
    let request = &pipeline.request;
    let output = match request.output {
        Output::Cubin => "cubin",
        Output::Ptx => "ptx",
        _ => "fatbin",
    };
    let mut lines = vec![format!("output {output}")];
    let switches =
        [("rdc", request.flags.rdc), ("lto", request.flags.lto), ("device-debug", *device_debug)];
    lines.extend(switches.iter().filter(|(_, on)| *on).map(|(name, _)| (*name).to_owned()));
    lines.extend(compress.iter().map(|on| format!("compress {on}")));
    lines.extend(archs.iter().map(|list| format!("archs {list}")));
    lines.extend(min_arch.iter().map(|number| format!("min-arch {number}")));
    lines.extend(std.iter().map(|standard| format!("std {standard}")));
    lines.extend(request.features.iter().map(|feature| format!("requires {feature}")));
    lines.extend(request.preferred.iter().map(|feature| format!("prefers {feature}")));
    lines.extend(includes.iter().map(|folder| format!("include {}", roots.spell(folder))));
    lines.extend(defines.iter().map(|define| format!("define {define}")));
    for (name, constant) in constants {
        let (ty, value) = constant.in_rust();
        let value = if ty.contains("str") { constant.in_c().1 } else { value };
        lines.push(format!("constant {name}: {ty} = {value}"));
    }
    lines.extend(flag_lines(&request.flags, roots));
    let for_host = host::parse(&pipeline.flags.host);
    lines.extend(for_host.iter().map(|arg| format!("host-flag {}", words(arg.words, roots))));
    for ((source, name), file) in pipeline.sources.iter().zip(&request.files) {
        lines.push(format!("source {} as {}", roots.spell(&source.path), name.stem));
        let mut own: Vec<String> =
            source.optional.then(|| "optional".into()).into_iter().collect_vec();
        own.extend(file.features.iter().map(|feature| format!("requires {feature}")));
        own.extend(file.preferred.iter().map(|feature| format!("prefers {feature}")));
        own.extend(source.defines.iter().map(|define| format!("define {define}")));
        own.extend(flag_lines(&file.flags, roots));
        lines.extend(own.iter().map(|line| format!("for {}: {line}", name.stem)));
    }
    let of_variables = environment::settings(pipeline).into_iter();
    lines.extend(of_variables.map(|(name, value)| format!("{name} {}", words(&value, roots))));
    Ok(lines.iter().map(|line| one_line(&line.replace('\\', r"\\"))).collect_vec())
}

fn flag_lines(flags: &Flags, roots: &Roots) -> Vec<String> {
    let args =
        flags.passed.iter().filter(|it| it.role != Role::AnyCompiler && !it.words.is_empty());
    let mut lines: Vec<String> =
        args.map(|arg| format!("flag {}", words(&arg.words, roots))).collect_vec();
    lines.extend(flags.pairs.iter().map(|pair| format!("flag {pair}")));
    lines.extend(flags.keywords.iter().map(|keyword| format!("flag -arch={keyword}")));
    lines.extend((flags.language == Some(Language::Cuda)).then(|| "flag -x cu".to_owned()));
    lines
}

/// A define's value is text, even where it looks like a path.
fn words(words: &[String], roots: &Roots) -> String {
    let defines = words.iter().any(|word| word.contains("-D") || word.contains("--define-macro"));
    let spell = |word: &String| if defines { word.clone() } else { roots.spell_flag(word) };
    join(words.iter().map(|word| shell_word(&spell(word))), " ")
}

/// The variables that add to the crate's own settings now.
pub fn variables_in_force(pipeline: &Pipeline<'_>, roots: &Roots) -> Vec<String> {
    let variables = &pipeline.facts.variables;
    let mut names: Vec<String> =
        environment::settings(pipeline).iter().map(|(name, _)| (*name).to_owned()).collect_vec();
    names.dedup();
    for (name, words) in [
        ("NVCC_PREPEND_FLAGS", &variables.prepend_flags),
        ("NVCC_APPEND_FLAGS", &variables.append_flags),
    ] {
        let adds = |flags: Flags| flags.rdc || flags.lto || !flag_lines(&flags, roots).is_empty();
        names.extend(Flags::parse(words).map_or(true, adds).then(|| name.to_owned()));
    }
    names
}

/// The error names a setting that differs.
pub fn compare(then: &[String], now: &[String]) -> Result<()> {
    let same = then.iter().zip(now).take_while(|(then, now)| then == now).count();
    let (then, now) = (&then[same..], &now[same..]);
    let lone = |own: &[String], other: &[String]| {
        own.iter().find(|line| !other.contains(line)).map(|line| truncate(line))
    };
    Err(Error::new(match (lone(then, now), lone(now, then)) {
        _ if then == now => return Ok(()),
        (Some(then), Some(now)) => {
            format!("they were made with `{then}`, and this build has `{now}`")
        }
        (Some(then), None) => format!("they were made with `{then}`, which this build lacks"),
        (None, Some(now)) => format!("they were made without `{now}`"),
        (None, None) => {
            let moved = now.first().map(|line| truncate(line)).unwrap_or_default();
            format!("they were made with `{moved}` in another place among the settings")
        }
    }))
}
