//! A source's command in `compile_commands.json`. clangd reads clang's flags, and not nvcc's.

use std::path::Path;

use super::job::{Job, Unit};
use crate::nvcc::Language;
use crate::nvcc::host::{self, HostRole};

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
    // Only what changes a source's meaning: clang would refuse many of gcc's other flags.
    let meaningful = [HostRole::Folder, HostRole::Forced, HostRole::Macro, HostRole::Standard];
    let flags = [unit.flags.for_preprocessor(), unit.host_flags.clone()].concat();
    arguments.extend(host::without(&flags, &|arg| !meaningful.contains(&arg.role)));
    arguments.extend(["-c".to_owned(), unit.source.clone()]);
    arguments
}
