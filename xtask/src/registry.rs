//! Sources of published crates.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Context;

use crate::shell::{self, Result};

pub const CANDLE: (&str, &str) = ("candle-kernels", "0.11.1");

/// Has Cargo download these names and versions, with `scratch` as its folder. Returns the folder
/// that holds a copy of each under its name.
pub fn fetch(scratch: &Path, crates: &[(&str, &str)]) -> Result<PathBuf> {
    let _ = fs::remove_dir_all(scratch);
    fs::create_dir_all(scratch)?;
    let mut manifest =
        String::from("[workspace]\n[package]\nname = \"fetch\"\nedition = \"2024\"\n");
    manifest += "[lib]\npath = \"lib.rs\"\n[dependencies]\n";
    manifest.extend(crates.iter().map(|(name, version)| format!("{name} = \"={version}\"\n")));
    fs::write(scratch.join("Cargo.toml"), manifest)?;
    shell::read(shell::cargo("vendor --quiet --respect-source-config").current_dir(scratch))?;
    Ok(scratch.join("vendor"))
}

/// The sources of a published crate, without those of its dependencies.
pub fn published(name: &str, version: &str) -> Result<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home
        .or_else(|| Some(env::home_dir()?.join(".cargo")))
        .context("there is no home folder")?;
    let find = || {
        let registries = fs::read_dir(home.join("registry/src")).ok()?.flatten();
        let mut folders = registries.map(|each| each.path().join(format!("{name}-{version}")));
        folders.find(|folder| folder.join(".cargo-ok").exists())
    };
    if find().is_none() {
        shell::read(shell::cargo(&format!("info {name}@{version}")).current_dir(env::temp_dir()))?;
    }
    find().with_context(|| format!("`cargo info` did not unpack {name}"))
}

/// The files of a package from PyPI, in a folder below `parent`.
pub fn wheel(parent: &Path, name: &str, version: &str) -> Result<PathBuf> {
    let folder = parent.join(format!("{name}-{version}"));
    if !folder.exists() {
        let pip = "-m pip install --quiet --no-deps --no-compile --target".split(' ');
        shell::run(
            Command::new("python3").args(pip).arg(&folder).arg(format!("{name}=={version}")),
        )?;
    }
    Ok(folder)
}

/// CUTLASS as its repository lays it out.
pub fn cutlass(parent: &Path) -> Result<PathBuf> {
    Ok(wheel(parent, "nvidia-cutlass", "4.2.0.0")?.join("cutlass_library/source"))
}
