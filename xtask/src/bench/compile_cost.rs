//! The CPU time that compiling cubuild adds to a user's first build, beside cudaforge's.

use std::fs;

use anyhow::Context;

use crate::shell::{self, Result};

const CUDAFORGE: &str = "0.1.6";

pub fn run() -> Result {
    let cubuild =
        |features| format!("cubuild = {{ path = {:?}, features = [{features}] }}", shell::root());
    let peer = cost(
        &format!("cudaforge = \"={CUDAFORGE}\""),
        "cudaforge::KernelBuilder::new().source_dir(\"src\").build_ptx().unwrap();",
    )?;
    let plain = cost(&cubuild(""), "cubuild::Build::new().file(\"a.cu\").ptx(\"k\");")?;
    let config =
        cost(&cubuild("\"config\""), "cubuild::Build::from_manifest().unwrap().ptx(\"k\");")?;

    println!(
        "\n{:<20} {:>11} {:>13} {:>7}",
        "as a build-dependency", "CPU seconds", "of cudaforge", "budget"
    );
    println!("{:<21} {peer:>11.1}", format!("cudaforge {CUDAFORGE}"));
    for (name, seconds, budget) in [("cubuild", plain, 1.0), ("cubuild with config", config, 1.2)] {
        let over = if seconds / peer > budget { "  OVER" } else { "" };
        println!("{name:<21} {seconds:>11.1} {:>13.2} {budget:>7.1}{over}", seconds / peer);
    }
    Ok(())
}

/// The CPU seconds of a first `cargo build`, whose script links `call` but does not run it.
fn cost(dependency: &str, call: &str) -> Result<f64> {
    let package = shell::target_dir().join("bench/compile-cost");
    let _ = fs::remove_dir_all(&package);
    fs::create_dir_all(package.join("src"))?;
    let manifest =
        "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n[build-dependencies]";
    fs::write(package.join("Cargo.toml"), format!("{manifest}\n{dependency}\n"))?;
    let script = format!("fn main() {{ if std::env::args().count() > 1 {{ {call} }} }}\n");
    fs::write(package.join("build.rs"), script)?;
    fs::write(package.join("src/lib.rs"), "")?;
    shell::run(shell::cargo("fetch --quiet").current_dir(&package))?;

    let mut build = shell::cargo("build --quiet --offline --jobs 2");
    build.current_dir(&package).env("CARGO_TARGET_DIR", package.join("target"));
    // Cargo compiles a crate from a registry without incremental state. A cache would hide the cost.
    build.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "");
    let before = children_cpu_seconds()?;
    shell::run(&mut build)?;
    Ok(children_cpu_seconds()? - before)
}

/// The user and system time of every finished child process and its descendants.
fn children_cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat").context("this benchmark needs Linux")?;
    let (_, fields) = stat.rsplit_once(") ").context("/proc/self/stat has no name")?;
    // `cutime` and `cstime`, in hundredths of a second.
    fields.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}
