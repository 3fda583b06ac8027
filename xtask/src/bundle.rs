//! `cargo xtask gpu-bundle`: stripped programs, and a script that runs them on a GPU machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::setup::Setup;
use crate::shell::{self, Result};

/// The examples that check themselves. Each fails under `--need-gpu` if it finds none.
const EXAMPLES: [&str; 3] = ["saxpy", "static-lib", "rdc"];

pub fn run() -> Result {
    let setup = Setup::new()?;
    let folder = shell::target_dir().join("gpu-bundle");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let mut bundle = Bundle { folder, checks: Vec::new() };

    bundle.add(&setup.program, "cubuild")?;
    for example in EXAMPLES {
        bundle.add_programs(setup.cargo_for_one_arch("build").args(["-p", example]), "")?;
        bundle.checks.push(format!("./{example} --need-gpu"));
    }
    crate::launchers::add_to(&mut bundle, &setup)?;
    crate::prover::bundle(&setup, &mut bundle)?;
    bundle.add_programs(&mut setup.cargo_for_one_arch("build -p rdc --features lto"), "-lto")?;
    bundle.checks.push("./rdc-lto --need-gpu".to_owned());
    // An H100 runs both builds, and each must take its own path.
    for (archs, path) in [("80", "portable"), ("90", "wgmma")] {
        bundle.add_programs(
            setup.cargo("build -p hopper").env("CUBUILD_ARCHS", archs),
            &format!("-{archs}"),
        )?;
        bundle.checks.push(format!(
            "said=$(./hopper-{archs} --need-gpu) && echo \"$said\" | grep -C9 'path: {path}'"
        ));
    }
    for file in ["own_arch.cu", "preferred.cu", "with_toolkit.sh"] {
        fs::copy(shell::root().join("tests/gpu").join(file), bundle.folder.join(file))?;
    }
    bundle.checks.push("sh with_toolkit.sh".to_owned());
    bundle.write_script()?;
    eprintln!("\nCopy {} to a GPU machine, and run `sh run.sh` there.", bundle.folder.display());
    Ok(())
}

pub struct Bundle {
    pub folder: PathBuf,
    /// Shell commands that run in the bundle's folder, and fail if something is wrong.
    pub checks: Vec<String>,
}

impl Bundle {
    /// Adds a stripped copy of a program.
    pub fn add(&self, program: &Path, name: &str) -> Result {
        shell::read(Command::new("strip").arg(program).arg("-o").arg(self.folder.join(name)))
            .map(drop)
    }

    /// Runs a Cargo command, and adds each program or test that it builds, with `suffix` on its name.
    /// Returns their names.
    pub fn add_programs(&self, cargo: &mut Command, suffix: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for line in shell::read(cargo.arg("--message-format=json-render-diagnostics"))?.lines() {
            let message: Value = serde_json::from_str(line).unwrap_or_default();
            if let (Some(program), Some(name)) =
                (message["executable"].as_str(), message["target"]["name"].as_str())
            {
                let kind = if message["profile"]["test"] == true { "-tests" } else { "" };
                let name = format!("{name}{kind}{suffix}");
                self.add(program.as_ref(), &name)?;
                names.push(name);
            }
        }
        Ok(names)
    }

    fn write_script(&self) -> Result {
        let checks: String = self
            .checks
            .iter()
            .map(|check| format!("check '{}'\n", check.replace('\'', r"'\''")))
            .collect();
        let script = format!(
            "#!/bin/sh\n# Runs each check, and fails if any does.\ncd \"$(dirname \"$0\")\" || exit 1\nfailed=0\n\
             check() {{\n    echo; echo \"$ $1\"\n    sh -c \"$1\" || {{ echo \"FAILED: $1\"; failed=$((failed + 1)); }}\n}}\n\
             {checks}echo; echo \"$failed of {} checks failed\"\n[ \"$failed\" -eq 0 ]\n",
            self.checks.len()
        );
        Ok(fs::write(self.folder.join("run.sh"), script)?)
    }
}
