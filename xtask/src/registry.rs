//! Sources of published crates.

use std::fs;
use std::path::{Path, PathBuf};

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
