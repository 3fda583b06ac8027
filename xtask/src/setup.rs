//! The `cubuild` command and a toolkit that works.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Context;
use serde_json::Value;

use crate::shell::{self, Result};

/// The release that `toolkit install` picks where there is no GPU, and that most tests run on.
const USUAL_RELEASE: &str = "13.0";

pub struct Setup {
    /// The `cubuild` command.
    pub program: PathBuf,
    pub nvcc: PathBuf,
    pub has_gpu: bool,
}

impl Setup {
    /// Builds `cubuild`, and installs a toolkit if none is usable.
    pub fn new() -> Result<Self> {
        shell::run(&mut shell::cargo("build --features cli"))?;
        // A copy stays the same while Cargo rebuilds the original.
        let name = format!("cubuild{}", env::consts::EXE_SUFFIX);
        let program = shell::target_dir().join("xtask").join(&name);
        fs::create_dir_all(shell::target_dir().join("xtask"))?;
        let _ = fs::remove_file(&program);
        fs::copy(shell::target_dir().join("debug").join(&name), &program)?;

        let doctor = Command::new(&program).args(["doctor", "--json"]).output()?;
        let report: Value = serde_json::from_slice(&doctor.stdout).unwrap_or_default();
        let has_gpu = report["gpus"].as_array().is_some_and(|gpus| !gpus.is_empty());
        let is_own = report["facts"]["candidates"][0]["origin"] == "installed";
        let install = |version: Option<&str>| -> Result<PathBuf> {
            let root =
                shell::read(Command::new(&program).args(["toolkit", "install"]).args(version))?;
            Ok(Path::new(root.trim()).join("bin/nvcc"))
        };
        let nvcc = if !doctor.status.success() {
            eprintln!("\nNo usable CUDA toolkit was found, so one is installed.");
            install(None)?
        } else if is_own && !has_gpu {
            // The other releases that `test --all` installs must not change what is built.
            install(Some(USUAL_RELEASE))?
        } else {
            let plan: Value = serde_json::from_str(&shell::read(
                Command::new(&program).args(["plan", "--json"]),
            )?)?;
            plan["toolkit"]["nvcc"].as_str().context("the plan names no nvcc")?.into()
        };
        Ok(Self { program, nvcc, has_gpu })
    }

    /// `cubuild` with the words of `line`, and the toolkit.
    pub fn cubuild(&self, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(line.split_whitespace())
            .env("CUBUILD_NVCC", &self.nvcc)
            .current_dir(shell::root());
        command
    }

    /// `cargo` with the words of `line`, and the toolkit.
    pub fn cargo(&self, line: &str) -> Command {
        let mut command = shell::cargo(line);
        command.env("CUBUILD_NVCC", &self.nvcc);
        command
    }

    /// The same, but for one architecture where no GPU or variable asks for any.
    pub fn cargo_for_one_arch(&self, line: &str) -> Command {
        let mut command = self.cargo(line);
        if !self.has_gpu && env::var_os("CUBUILD_ARCHS").is_none() {
            command.env("CUBUILD_ARCHS", "90");
        }
        command
    }
}
