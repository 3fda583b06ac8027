//! What must not hide behind `-Xptxas`, `-Xcompiler` and their like.

use super::host::{self, HostRole};
use super::options::Tool;
use crate::error::{Error, Result};
use crate::util::text::truncate;

pub const OUTPUT_HINT: &str =
    "remove it: cubuild chooses what nvcc writes, for `fatbin`, `cubin`, `ptx` or `static_lib`";
pub const RDC_HINT: &str = "to call across sources, set `rdc(true)` or `--rdc`";
const ARCH_HINT: &str = "name the GPUs in `archs` or CUBUILD_ARCHS";

/// Each tool's options that would make the plan untrue or choose the output, without their dashes.
const REFUSED: [(Tool, &str, &str); 9] = [
    (Tool::Ptxas, "arch gpu-name", ARCH_HINT),
    (Tool::Ptxas, "c compile-only ewp extensible-whole-program", RDC_HINT),
    (
        Tool::Ptxas,
        "o output-file h help V version arch-ls list-arch version-ls list-version",
        OUTPUT_HINT,
    ),
    (Tool::FrontEnd, "arch", ARCH_HINT),
    (Tool::FrontEnd, "o olto gen_c_file_name stub_file_name gen_device_file_name", OUTPUT_HINT),
    (Tool::Fatbinary, "image image2 image3", ARCH_HINT),
    (Tool::Fatbinary, "create fatbin embedded-fatbin link h help V version", OUTPUT_HINT),
    (Tool::Nvlink, "arch", ARCH_HINT),
    (Tool::Nvlink, "o output-file r relocatable-link h help V version", OUTPUT_HINT),
];

/// Refuses such an option among the `words` that `tool` gets from `origin`.
pub fn check(tool: Tool, words: &[String], origin: &str) -> Result<()> {
    let refuse = |word: &str, hint: &str| {
        let message = format!("the flag `{}` cannot be passed with `{origin}`", truncate(word));
        Err(Error::new(message).hint(hint))
    };
    if tool == Tool::Host {
        let output = host::parse(words).into_iter().find(|arg| arg.role == HostRole::Output);
        return output.map_or(Ok(()), |arg| refuse(arg.option, OUTPUT_HINT));
    }
    for word in words.iter().filter(|word| word.starts_with('-')) {
        let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
        for (_, names, hint) in REFUSED.iter().filter(|row| row.0 == tool) {
            if names.split(' ').any(|refused| refused == name) {
                return refuse(word, hint);
            }
        }
    }
    Ok(())
}
