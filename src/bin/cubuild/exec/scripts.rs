//! The programs of `exec`'s toolkit that are not the real ones.

use std::path::{Path, PathBuf};

use cubuild::internals::detect::{Reader, System};
use cubuild::internals::text::shell_word;
use cubuild::{Error, Result};

/// Each script's name and text. `run_path` is the real folder of the libraries, if it is known.
pub fn of(root: &Path, run_path: Option<&PathBuf>) -> Result<Vec<(&'static str, String)>> {
    let own = std::env::current_exe()
        .map_err(|cause| Error::new(format!("cannot find the cubuild command itself: {cause}")))?;
    let word = |path: &Path| shell_word(&path.to_string_lossy());
    let libraries = root.join("lib64");
    let (run_path, libraries) = (word(run_path.unwrap_or(&libraries)), word(&libraries));
    let folder = word(root);
    // GNU ld reads LD_RUN_PATH only in a link with no `-rpath`, and Rust's own linker never does.
    // Ours comes first: after CMake's, installing would leave an empty entry, the current folder.
    let linker = |name: &'static str, option: &str| {
        let script = format!(
            r#"#!/bin/sh
set -f
listed=
for word; do
    case $word in @*) [ -f "${{word#@}}" ] && listed="$listed $(cat -- "${{word#@}}")" ;; esac
done
for word in "$@" $listed; do
    case $word in
        -l*) [ -e {libraries}/"lib${{word#-l}}.so" ] || continue ;;
        {folder}/*.so | {folder}/*.so.*) ;;
        *) continue ;;
    esac
    set -- {option}{run_path} "$@"
    break
done
rest= IFS=:
for folder in $PATH; do
    [ -e "$folder/../cubuild-exec.json" ] || rest=${{rest:+$rest:}}$folder
done
PATH=$rest exec {name} "$@"
"#
        );
        (name, script)
    };
    let nvcc = format!("#!/bin/sh\nexec {} {} \"$@\"\n", word(&own), word(&root.join("bin/nvcc")));
    let mut scripts = vec![("nvcc", nvcc), linker("cc", "-Wl,-rpath,"), linker("ld", "-rpath=")];
    // A script for a linker that is not installed would make builds choose it.
    let others = ["ld.bfd", "ld.gold", "ld.lld", "ld.mold"].into_iter();
    let installed = others.filter(|name| Reader::new(&System).which(name).is_some());
    scripts.extend(installed.map(|name| linker(name, "-rpath=")));
    Ok(scripts)
}
