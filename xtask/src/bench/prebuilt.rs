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
    if std::env::var_os("COMPRESS").is_some() {
        build.compress(true);
    }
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
    let mut rows = Vec::new();
    for (label, choice) in
        [("as nvcc leaves them", None), ("compress(true)", Some(("COMPRESS", "1")))]
    {
        seconds(&[choice.as_slice(), &[("CUBUILD_UPDATE", "1")]].concat(), true)?;
        let mut runs =
            (0..5).map(|_| seconds(choice.as_slice(), false)).collect::<Result<Vec<_>>>()?;
        runs.sort_by(f64::total_cmp);
        let mut folder = 0;
        for entry in fs::read_dir(package.join("prebuilt/kernels"))? {
            folder += entry?.metadata()?.len();
        }
        // `cargo package` makes the same kind of archive.
        shell::read(
            Command::new("tar").args(["czf", "../prebuilt.crate", "."]).current_dir(&package),
        )?;
        let packaged = fs::metadata(bench.folder.join("prebuilt.crate"))?.len();
        rows.push((label, runs[2], folder as f64 / 1e6, packaged as f64 / 1e6));
    }

    println!("\nfrom source: {cold:.1} s cold, and {cached:.2} s from the cache");
    println!("{:<20} {:>14} {:>10} {:>9}", "prebuilt", "s, median of 5", "folder MB", "crate MB");
    for (label, seconds, folder, packaged) in rows {
        println!("{label:<20} {seconds:>14.3} {folder:>10.1} {packaged:>9.1}");
    }
    Ok(())
}
