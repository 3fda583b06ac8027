//! A source's command in `compile_commands.json`. clangd reads clang's flags, and not nvcc's.

use std::path::Path;

use super::{Job, Language, Unit};
use crate::util::words;

/// clang's CUDA headers include this one of cuRAND's, which many toolkits lack. An empty file
/// of this name in the header folder is searched last.
pub const STAND_IN: &str = "clang/curand_mtgp32_kernel.h";

/// The command for `unit`, whose target header is in `header_folder`.
pub fn arguments(job: &Job<'_>, unit: &Unit, header_folder: &Path) -> Vec<String> {
    let mut arguments =
        vec![if unit.language == Language::C { "clang" } else { "clang++" }.to_owned()];
    if let Some(arch) = unit.archs().first().filter(|_| unit.language == Language::Cuda) {
        // clang need not know the toolkit's release, nor find libdevice, to read a source.
        arguments.extend(
            ["-xcuda", "--no-cuda-version-check", "-Wno-unknown-cuda-version", "-nocudalib"]
                .map(String::from),
        );
        // clang wants `include` right below, and conda has it only under `targets`.
        let root = &job.toolkit.root;
        let target = job.toolkit.include.first().and_then(|folder| folder.parent());
        let root = target.filter(|_| !root.join("include/cuda.h").exists()).unwrap_or(root);
        arguments.extend([
            format!("--cuda-gpu-arch=sm_{arch}"),
            format!("--cuda-path={}", root.display()),
            format!("-idirafter{}", header_folder.join(STAND_IN).with_file_name("").display()),
            // Without it, clangd turns `<<<` into a call that CUDA 10 removed.
            "-Xclang".to_owned(),
            format!("-target-sdk-version={}", job.toolkit.version()),
        ]);
    }
    arguments.push(format!("-I{}", header_folder.display()));
    arguments.extend(job.includes.iter().map(|folder| format!("-I{folder}")));
    arguments
        .extend(job.toolkit.include.iter().map(|folder| format!("-isystem{}", folder.display())));
    arguments.extend(unit.defines.iter().map(|define| format!("-D{define}")));
    arguments.extend(for_preprocessor(&unit.nvcc_flags, true));
    arguments.extend(for_preprocessor(&unit.host_flags, false));
    arguments.extend(["-c".to_owned(), unit.source.clone()]);
    arguments
}

/// Each option that changes what a source means, as clang and as nvcc spell it.
const OPTIONS: [(&str, &str); 6] = [
    ("-I", "--include-path"),
    ("-D", "--define-macro"),
    ("-U", "--undefine-macro"),
    ("-include", "--pre-include"),
    ("-isystem", "--system-include"),
    ("-std", "--std"),
];

/// Those options among `flags`. With `of_nvcc`, a value is a list with commas between.
fn for_preprocessor(flags: &[String], of_nvcc: bool) -> Vec<String> {
    let (mut found, mut flags) = (Vec::new(), flags.iter());
    while let Some(flag) = flags.next() {
        if of_nvcc && matches!(flag.as_str(), "-Xcompiler" | "--compiler-options") {
            let items = flags.next().map(|list| items(list)).unwrap_or_default();
            let words = items.iter().filter_map(|item| words::split(item)).flatten();
            found.extend(for_preprocessor(&words.collect::<Vec<_>>(), false));
            continue;
        }
        let attached = |(own, long): (&'static str, &str)| {
            Some((own, flag.strip_prefix(own).or(flag.strip_prefix(long))?))
        };
        let Some((option, value)) = OPTIONS.into_iter().find_map(attached) else { continue };
        if flag.starts_with("-stdlib") {
            continue;
        }
        let value = match value {
            "" => flags.next().map_or("", String::as_str),
            value => value.strip_prefix('=').unwrap_or(value),
        };
        let values = if of_nvcc { items(value) } else { vec![value.to_owned()] };
        for value in values {
            match option {
                "-std" => found.push(format!("-std={value}")),
                _ => found.extend([option.to_owned(), value]),
            }
        }
    }
    found
}

/// nvcc parts a value at each comma that has no backslash before it.
fn items(list: &str) -> Vec<String> {
    list.replace("\\,", "\0").split(',').map(|item| item.replace('\0', ",")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_changes_a_sources_meaning_is_kept() {
        let flags = [r"-DA=1\,2,B", "--std", "c++20", "-O3", "-Xcompiler", "-stdlib=libc++,-U C"];
        let kept = super::for_preprocessor(&flags.map(String::from), true);
        assert_eq!(kept.join(" "), "-D A=1,2 -D B -std=c++20 -U C");
    }
}
