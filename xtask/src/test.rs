//! `cargo xtask test`.

use crate::setup::Setup;
use crate::shell::{self, Result};

/// The packages and features that are tested together, so that Cargo builds each crate once.
/// A program that uses cust cannot start without a driver: the suite runs it on a simulated one.
const EVERYTHING: &str = "test --workspace --exclude saxpy-cust --exclude groth16-workloads --exclude windows-tests --features cubuild/cli,cubuild-groth16/bellperson --no-fail-fast";

pub fn run(all: bool) -> Result {
    let setup = Setup::new()?;
    let serve = if all { "--features cubuild-groth16/serve" } else { "" };
    let everything = format!("{EVERYTHING} {serve}");
    let left_out: &[&str] = if all { &["gpu_"] } else { &["gpu_", "full_"] };
    let left_out: Vec<String> = left_out.iter().map(|start| format!("::{start}")).collect();

    let mut tests = setup
        .cargo_for_one_arch(&format!("{everything} --lib --bins --tests -- --include-ignored"));
    // Many tests wait, for Cargo's lock or for a download.
    let threads = std::thread::available_parallelism()?.get() + 2;
    if std::env::var_os("RUST_TEST_THREADS").is_none() {
        tests.env("RUST_TEST_THREADS", threads.to_string());
    }
    if all {
        tests.env("SNARKJS", crate::prover::snarkjs()?);
        tests.env("GROTH16_NGINX", crate::prover::nginx()?);
    }
    shell::run(tests.args(left_out.iter().flat_map(|pattern| ["--skip", pattern])))?;
    shell::run(&mut setup.cargo_for_one_arch(&format!("{everything} --doc")))?;
    if !all {
        eprintln!("\nThe prover's service was not built; `--all` builds and tests it.");
    }
    eprintln!("\nThese tests were not run:");
    shell::run(
        setup.cargo_for_one_arch(&format!("{everything} --lib --bins --tests --")).args(&left_out),
    )
}
