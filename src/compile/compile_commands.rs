//! `compile_commands.json` for clangd, which reads clang's flags and not nvcc's.
//!
//! Each entry is one line, so that several outputs can share the file without a JSON parser.

use std::fmt::Write;
use std::path::Path;

use super::{Job, Language, Unit};
use crate::text::join;

/// `earlier` with this job's entries in place of its old ones.
pub fn merge(earlier: &str, job: &Job<'_>, header_folder: &Path) -> String {
    let owner = format!(
        "\"output\": {}}}",
        json(&format!("cubuild/{}/{}", job.facts.cargo.package, job.name))
    );
    let lines = earlier.lines().map(|line| line.trim_end_matches(','));
    let others = lines.filter(|line| line.starts_with("{\"directory\"") && !line.ends_with(&owner));
    let entry = |unit: &Unit| {
        format!(
            "{{\"directory\": {}, \"file\": {}, \"arguments\": [{}], {owner}",
            json(&job.facts.cargo.current_dir.to_string_lossy()),
            json(&unit.source),
            join(arguments(job, unit, header_folder).iter().map(|argument| json(argument)), ", "),
        )
    };
    let mut entries: Vec<String> =
        others.map(str::to_owned).chain(job.units.iter().map(entry)).collect();
    entries.sort();
    format!("[\n{}\n]\n", entries.join(",\n"))
}

fn arguments(job: &Job<'_>, unit: &Unit, header_folder: &Path) -> Vec<String> {
    let mut arguments =
        vec![if unit.language == Language::C { "clang" } else { "clang++" }.to_owned()];
    if let Some(arch) = unit.archs().first().filter(|_| unit.language == Language::Cuda) {
        // clang need not know the toolkit's release, nor find libdevice, to read a source.
        arguments.extend(
            ["-xcuda", "--no-cuda-version-check", "-Wno-unknown-cuda-version", "-nocudalib"]
                .map(String::from),
        );
        arguments.extend([
            format!("--cuda-gpu-arch=sm_{arch}"),
            format!("--cuda-path={}", job.toolkit.root.display()),
        ]);
    }
    arguments.push(format!("-I{}", header_folder.display()));
    arguments.extend(job.includes.iter().map(|folder| format!("-I{folder}")));
    arguments
        .extend(job.toolkit.include.iter().map(|folder| format!("-isystem{}", folder.display())));
    arguments.extend(unit.defines.iter().map(|define| format!("-D{define}")));
    let mut flags = unit.nvcc_flags.iter();
    while let Some(flag) = flags.next() {
        if ["-I", "-D", "-U", "-include", "-isystem"].contains(&flag.as_str()) {
            arguments.extend([flag].into_iter().chain(flags.next()).cloned());
        } else if ["-I", "-D", "-U", "-std="].iter().any(|start| flag.starts_with(start)) {
            arguments.push(flag.clone());
        }
    }
    arguments.extend(["-c".to_owned(), unit.source.clone()]);
    arguments
}

fn json(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            '\0'..' ' => _ = write!(literal, "\\u{:04x}", c as u32),
            _ => literal.push(c),
        }
    }
    literal + "\""
}
