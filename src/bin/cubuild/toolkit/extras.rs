//! The parts that `--with` names, and whether a toolkit has them.

use std::path::Path;

use cubuild::internals::detect::components::{COMPONENTS, Component};
use cubuild::internals::text::{join, nearest, truncate, unwrapped};
use cubuild::{Error, Result};

/// The parts in lists such as `cuBLAS, curand`, each once.
pub fn parse_all(lists: &[String]) -> Result<Vec<&'static Component>> {
    let separator = |c: char| c == ',' || c == ';' || c.is_whitespace();
    let mut extras = Vec::new();
    for word in lists.iter().flat_map(|list| list.split(separator)).map(unwrapped) {
        if !word.is_empty() {
            let extra = named(word)?;
            // These load cuBLAS when they run.
            let needed = ["cudnn", "cutensor"].contains(&extra.name).then(|| named("cublas"));
            for extra in [extra].into_iter().chain(needed.transpose()?) {
                if !extras.contains(&extra) {
                    extras.push(extra);
                }
            }
        }
    }
    Ok(extras)
}

pub fn named(word: &str) -> Result<&'static Component> {
    let lower = word.to_ascii_lowercase();
    let name = match lower.trim_start_matches("lib") {
        "arm64" | "sbsa" => "aarch64",
        name => name,
    };
    COMPONENTS
        .iter()
        .find(|part| part.name == name)
        .or_else(|| Component::with_library(name))
        .ok_or_else(|| {
            let names = || COMPONENTS.iter().map(|part| part.name);
            let mut error =
                Error::new(format!("`{}` is not a part of the toolkit", truncate(word)))
                    .detail("asked for by", "--with");
            if let Some(meant) = nearest(name, names()) {
                error = error.hint(format!("did you mean `{meant}`?"));
            }
            error.hint(format!("the parts are {}", join(names(), ", ")))
        })
}

/// Whether the toolkit has this file, at its top or where conda keeps it, under `targets/`.
pub fn has_file(root: &Path, file: &str) -> bool {
    let targets = root.join("targets").read_dir().into_iter().flatten().flatten();
    std::iter::once(root.to_owned())
        .chain(targets.map(|target| target.path()))
        .map(|folder| folder.join(file))
        .any(|path| path.is_file() || path.with_extension("exe").is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_type_them() {
        let lists = ["cuBLAS, libcurand;".to_owned(), "'cublasLt'\tNVRTC\r\n".to_owned()];
        let names: Vec<_> = parse_all(&lists).unwrap().iter().map(|e| e.name).collect();
        assert_eq!(names, ["cublas", "curand", "nvrtc"]);
        let error = parse_all(&["cublass".to_owned()]).unwrap_err();
        assert_eq!(error.hints()[0], "did you mean `cublas`?");
    }
}
