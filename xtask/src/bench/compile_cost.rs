//! The CPU time that compiling cubuild adds to a user's first build, beside cudaforge's.

use std::process::Command;
use std::{fs, thread};

use anyhow::Context;

use crate::shell::{self, Result};

const CUDAFORGE: &str = "0.1.6";

pub fn run() -> Result {
    let cubuild =
        |features| format!("cubuild = {{ path = {:?}, features = [{features}] }}", shell::root());
    let builds = [
        (
            format!("cudaforge = \"={CUDAFORGE}\""),
            "cudaforge::KernelBuilder::new().source_dir(\"src\").build_ptx().unwrap();",
        ),
        (cubuild(""), "cubuild::Build::new().file(\"a.cu\").ptx(\"k\");"),
        (cubuild("\"config\""), "cubuild::Build::from_manifest().unwrap().ptx(\"k\");"),
    ];
    // Side by side, so that a machine whose speed varies treats all alike.
    let [peer, plain, config] = thread::scope(|scope| {
        let start = |index: usize| {
            let (dependency, call) = &builds[index];
            scope.spawn(move || cost(index, dependency, call))
        };
        [0, 1, 2].map(start).map(|build| build.join().expect("a build does not panic"))
    });
    let (peer, plain, config) = (peer?, plain?, config?);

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
fn cost(index: usize, dependency: &str, call: &str) -> Result<f64> {
    let package = shell::target_dir().join(format!("bench/compile-cost-{index}"));
    let _ = fs::remove_dir_all(&package);
    fs::create_dir_all(package.join("src"))?;
    let manifest =
        "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n[build-dependencies]";
    fs::write(package.join("Cargo.toml"), format!("{manifest}\n{dependency}\n"))?;
    let script = format!("fn main() {{ if std::env::args().count() > 1 {{ {call} }} }}\n");
    fs::write(package.join("build.rs"), script)?;
    fs::write(package.join("src/lib.rs"), "")?;
    shell::run(shell::cargo("fetch --quiet").current_dir(&package))?;

    let mut build = Command::new("sh");
    build.args(["-c", "cargo build --quiet --offline --jobs 1 && cat /proc/$$/stat; exit $?"]);
    build.current_dir(&package).env("CARGO_TARGET_DIR", package.join("target"));
    // Cargo compiles a crate from a registry without incremental state. A cache would hide the cost.
    let stat = shell::read(build.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", ""))?;
    let (_, fields) = stat.rsplit_once(") ").context("this benchmark needs Linux")?;
    // `cutime` and `cstime`, of the shell's finished descendants, in hundredths of a second.
    fields.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}
