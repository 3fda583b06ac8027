//! The Groth16 prover's share of the demo, the tests and the GPU bundle.

use std::path::PathBuf;
use std::process::Command;

use crate::bundle::Bundle;
use crate::setup::Setup;
use crate::shell::{self, Result};

const SNARKJS_VERSION: &str = "0.7.6";

/// Makes a key, proves with it, and verifies the proof.
pub fn demo(setup: &Setup) -> Result {
    shell::run(&mut setup.cargo_for_one_arch("build -p cubuild-groth16"))?;
    let folder = shell::target_dir().join("demo");
    std::fs::create_dir_all(&folder)?;
    for line in [
        "testkey . --log-size 12",
        "prove insecure.zkey witness.wtns proof.json public.json",
        "verify verification_key.json public.json proof.json",
    ] {
        let program = shell::target_dir().join("debug/groth16");
        shell::run(Command::new(program).args(line.split_whitespace()).current_dir(&folder))?;
    }
    let maker = match setup.has_gpu {
        true => "",
        false => " There is no GPU here: the kernels were compiled, and the CPU made the proof.",
    };
    eprintln!("\nThe proof in {} is verified.{maker}", folder.display());
    Ok(())
}

/// Installs snarkjs, the independent verifier, and gives its script.
pub fn snarkjs() -> Result<PathBuf> {
    let folder = shell::target_dir().join(format!("snarkjs-{SNARKJS_VERSION}"));
    let script = folder.join("node_modules/snarkjs/build/cli.cjs");
    // npm writes this file last.
    if !folder.join("node_modules/.package-lock.json").is_file() {
        std::fs::create_dir_all(&folder)?;
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        shell::run(npm.arg(&folder).arg(format!("snarkjs@{SNARKJS_VERSION}"))).map_err(
            |cause| anyhow::anyhow!("{cause:#}\n  hint: snarkjs needs Node.js 18 or later"),
        )?;
    }
    Ok(script)
}

/// Finds nginx, which Debian keeps outside an ordinary user's PATH.
pub fn nginx() -> Result<&'static str> {
    let runs = |program: &&str| Command::new(program).arg("-v").output().is_ok();
    ["nginx", "/usr/sbin/nginx"].into_iter().find(runs).ok_or_else(|| {
        anyhow::anyhow!("the service's test needs nginx\n  hint: `apt-get install nginx`")
    })
}

/// Adds the `groth16` command and the prover's GPU tests. They are optimised, since arkworks must make
/// keys and proofs of 2^20 constraints to compare with.
pub fn bundle(setup: &Setup, bundle: &mut Bundle) -> Result {
    let line =
        "test --release -p cubuild-groth16 --features bellperson,serve --test prover --no-run";
    bundle.add_programs(&mut setup.cargo_for_one_arch(line), "")?;
    bundle.checks.push("./prover-tests --ignored ::gpu_".into());
    Ok(())
}
