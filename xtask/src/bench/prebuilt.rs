//! A crate's script with prebuilt modules, beside the same script compiling them.

use std::fs;
use std::process::Command;

use anyhow::ensure;

use super::builds::STEMS;
use super::script::{Bench, FLAGS};
use crate::registry::{self, CANDLE};
use crate::shell::{self, Result};

const SCRIPT: &str = r#"
fn main() {
    let start = std::time::Instant::now();
    let mut build = cubuild::Build::new();
    build.files(std::fs::read_to_string("sources").unwrap().lines()).flag("@FLAGS@");
    let built = build.launchers(cubuild::Binding::Cudarc).prebuilt("prebuilt").fatbin("kernels");
    let compiled = built.plan().unwrap().has_toolkit();
    std::fs::write("../figures", format!("{} {compiled}", start.elapsed().as_secs_f64())).unwrap();
}
"#;

pub fn run() -> Result {
    let bench = Bench::new()?;
    let sources: Vec<String> = STEMS.split(' ').map(|stem| format!("kernels/{stem}.cu")).collect();
    let package = bench.package("prebuilt", &sources)?;
    let candle = registry::published(CANDLE.0, CANDLE.1)?.join("src");
    shell::read(Command::new("cp").arg("-r").arg(candle).arg(package.join("kernels")))?;
    fs::write(package.join("build.rs"), SCRIPT.replace("@FLAGS@", FLAGS))?;
    let _ = fs::remove_dir_all(bench.folder.join("home"));
    let seconds = |variables: &[(&str, &str)], compiles: bool| -> Result<f64> {
        shell::read(&mut bench.cargo("clean --quiet -p kernels", &package))?;
        let mut build = bench.cargo("build --quiet", &package);
        shell::read(build.env("CUBUILD_ARCHS", "portable").envs(variables.iter().copied()))?;
        let figures = fs::read_to_string(bench.folder.join("figures"))?;
        let (seconds, compiled) = figures.split_once(' ').unwrap_or_default();
        ensure!(compiled.parse() == Ok(compiles), "the script took the wrong way");
        Ok(seconds.parse()?)
    };
    let cold = seconds(&[("CUBUILD_UPDATE", "1")], true)?;
    let cached = seconds(&[("CUBUILD_PREBUILT", "off")], true)?;
    let mut prebuilt = (0..5).map(|_| seconds(&[], false)).collect::<Result<Vec<f64>>>()?;
    prebuilt.sort_by(f64::total_cmp);
    let mut folder = 0;
    for entry in fs::read_dir(package.join("prebuilt/kernels"))? {
        folder += entry?.metadata()?.len();
    }
    // `cargo package` makes the same kind of archive.
    shell::read(Command::new("tar").args(["czf", "../prebuilt.crate", "."]).current_dir(&package))?;
    let packaged = fs::metadata(bench.folder.join("prebuilt.crate"))?.len();

    println!("\nfrom source, cold      {cold:>8.2} s");
    println!("from source, cached    {cached:>8.2} s");
    println!("prebuilt, median of 5  {:>8.2} s", prebuilt[2]);
    println!("the folder             {:>8.2} MB", folder as f64 / 1e6);
    println!("the packaged crate     {:>8.2} MB", packaged as f64 / 1e6);
    Ok(())
}
