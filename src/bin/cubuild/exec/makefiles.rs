//! The variables for which a project's Makefile has a default that `exec` must not replace.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cubuild::internals::detect::Machine;
use cubuild::internals::wrapper::ForToolkit;
use regex::Regex;

/// The Makefiles in the current folder and in those that `command` names, and the files of
/// settings beside them.
pub fn text(command: &[OsString]) -> String {
    let values = |options: [&'static str; 2]| {
        let pairs = command.windows(2).filter(move |pair| options.iter().any(|it| pair[0] == *it));
        pairs.map(|pair| PathBuf::from(&pair[1]))
    };
    let is_makefile = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.contains("makefile") || name.ends_with(".mk")
    };
    let mut files = Vec::new();
    for folder in values(["-C", "--directory"]).chain([Path::new(".").to_owned()]) {
        files.extend(ForToolkit.list(&folder).into_iter().filter(is_makefile));
        files.extend(values(["-f", "--file"]).map(|file| folder.join(file)));
    }
    files.iter().filter_map(|file| ForToolkit.read(file)).map(|text| text + "\n").collect()
}

/// `CUDA_ARCH` and its like have no agreed spelling, and the project's list is to stand. A default
/// for `NVCC` stands if it has flags.
pub fn has_own(text: &str, name: &str) -> bool {
    let pattern = match name {
        "NVCC" => r"NVCC[ \t]*\?=[ \t]*(\S+[ \t]+)?\S*nvcc[ \t]+[-$]".to_owned(),
        _ if name.starts_with("CUDA_ARCH") => format!(r"{name}[ \t]*\?=|ifndef[ \t]+{name}\b"),
        _ => return false,
    };
    Regex::new(&format!(r"(?m)^[ \t]*(export[ \t]+)?({pattern})")).is_ok_and(|it| it.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_stands_if_replacing_it_would_lose_something() {
        for (text, name, stands) in [
            ("a:\n  CUDA_ARCH ?= sm_90", "CUDA_ARCH", true),
            ("export CUDA_ARCH?=80", "CUDA_ARCH", true),
            ("ifndef CUDA_ARCH\r\n", "CUDA_ARCH", true),
            ("ifndef CUDA_ARCHS\n# CUDA_ARCH ?= 80", "CUDA_ARCH", false),
            ("NVCC ?= nvcc -DFAST", "NVCC", true),
            ("NVCC ?= ccache $(CUDA_HOME)/bin/nvcc $(FLAGS)", "NVCC", true),
            ("NVCC ?= /usr/local/cuda/bin/nvcc\n-include a.d", "NVCC", false),
            ("CUDA_HOME ?= /usr/local/cuda", "CUDA_HOME", false),
        ] {
            assert_eq!(has_own(text, name), stands, "{text}");
        }
    }
}
