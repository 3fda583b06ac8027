//! What the variables for the host compiler mean to prebuilt modules.
//!
//! Distributions and conda set `CXXFLAGS` for everybody. Their flags for host code are left out of
//! the build, include folders count only for the headers that they hold, and the rest are settings.

use std::env;
use std::path::PathBuf;

use crate::builder::pipeline::Pipeline;
use crate::compile::Job;
use crate::nvcc::host::{self, HostArg, HostRole};

/// How the flags start that only shape host code.
const HOST_CODE_FLAGS: &str = "-O -g -W -pipe -m64 -march= -mtune= -mno-omit- -mbranch- -mtls- -fPIC \
    -fpic -fno-plt -flto -ffat-lto -fstack- -fcf-protection -fno-omit- -ffunction-sections -fdata-sections \
    -fexceptions -fasynchronous- -fvisibility-inlines- -fmessage- -ftree- -ffile-prefix-map \
    -fdebug-prefix-map -fno-merge- -fno-semantic- -fno-strict- -funwind- -fdiagnostics- -fuse-l -fPIE -mcpu= \
    -specs=/usr/lib/rpm/";
const HARDENING_MACROS: [&str; 2] = ["_FORTIFY_SOURCE", "_GLIBCXX_ASSERTIONS"];

const FOLDER_LISTS: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];
/// These choose or date the host's tools, as an installation does.
const HARMLESS: [&str; 4] =
    ["C_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH"];

fn is_for_host_code(arg: &HostArg<'_>) -> bool {
    let hardens = |define: &str| HARDENING_MACROS.contains(&define.split('=').next().unwrap_or(""));
    let word = arg.words.concat();
    match word.strip_prefix("-Wp,") {
        Some(list) => list.split(',').all(|flag| flag.get(2..).is_some_and(hardens)),
        None if arg.role == HostRole::Macro => hardens(arg.value),
        None => HOST_CODE_FLAGS.split_whitespace().any(|start| word.starts_with(start)),
    }
}

fn all_flags<'a>(pipeline: &'a Pipeline<'_>) -> [(&'a str, &'a [String]); 2] {
    let (variable, flags) = &pipeline.compiler_flags;
    [(variable, flags), ("CXXFLAGS", &pipeline.flags.cxx)]
}

/// Each variable that is a setting, with its words.
pub fn settings<'a>(pipeline: &'a Pipeline<'_>) -> Vec<(&'a str, Vec<String>)> {
    let mut settings = Vec::new();
    for (name, flags) in all_flags(pipeline) {
        let counts = |arg: &HostArg<'_>| arg.role != HostRole::Folder && !is_for_host_code(arg);
        let args = host::parse(flags).into_iter().filter(counts);
        settings.extend(args.map(|arg| (name, arg.words.to_vec())));
    }
    for variable in &pipeline.facts.variables.compiler_env {
        if !HARMLESS.iter().chain(&FOLDER_LISTS).any(|name| *name == variable.name) {
            settings.push((&variable.name, vec![variable.value.clone()]));
        }
    }
    let ptxas = pipeline.facts.variables.ptxas.as_ref();
    settings.extend(ptxas.map(|_| ("CUBUILD_PTXAS", vec!["set".to_owned()])));
    settings
}

/// The include folders that variables add, each with its variable.
pub fn folders<'a>(pipeline: &'a Pipeline<'_>) -> Vec<(&'a str, PathBuf)> {
    let (base, mut folders) = (&pipeline.facts.cargo.current_dir, Vec::new());
    for (name, flags) in all_flags(pipeline) {
        folders
            .extend(host::values(flags, HostRole::Folder).iter().map(|it| (name, base.join(it))));
    }
    for variable in &pipeline.facts.variables.compiler_env {
        if FOLDER_LISTS.contains(&&*variable.name) {
            let list = env::split_paths(&variable.value);
            folders.extend(list.map(|folder| (&*variable.name, base.join(folder))));
        }
    }
    folders
}

/// A module has no host code, and `-O2` or `-march` would still define macros for its sources.
pub fn drop_host_code_flags(pipeline: &Pipeline<'_>, job: &mut Job<'_>) {
    let (own, given) =
        (host::parse(&pipeline.flags.host), [&job.host.flags[..], &pipeline.flags.cxx].concat());
    let is_among =
        |args: &[HostArg<'_>], arg: &HostArg<'_>| args.iter().any(|it| it.words == arg.words);
    let given = host::parse(&given);
    for unit in &mut job.units {
        unit.host_flags = host::without(&unit.host_flags, &|arg| {
            is_for_host_code(arg) && is_among(&given, arg) && !is_among(&own, arg)
        });
    }
}
