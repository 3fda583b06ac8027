//! Build times beside CMake with Ninja, in one run, on two jobs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::script::{ARCHS, Bench, FLAGS, Figures};
use crate::registry::{self, CANDLE};
use crate::shell::{self, Result};

pub const STEMS: &str = "affine binary cast conv fill indexing reduce sort ternary unary";

pub fn run() -> Result {
    let bench = Bench::new()?;
    let sources: Vec<String> = STEMS.split(' ').map(|stem| format!("kernels/{stem}.cu")).collect();
    let (first, second) = (bench.package("first", &sources)?, bench.package("second", &sources)?);
    let candle = registry::fetch(&bench.folder.join("fetch"), &[CANDLE])?.join(CANDLE.0);
    for package in [&first, &second] {
        shell::read(
            Command::new("cp").arg("-r").arg(candle.join("src")).arg(package.join("kernels")),
        )?;
    }
    // Cargo compiles cubuild now, and nothing is timed.
    shell::run(bench.cargo("build", &first).env("CUBUILD_SKIP", "1"))?;

    let cmake = cmake(&bench, &first, &sources)?;
    let mut rows = vec![("cold, shared PTX", bench.cold(&first, &[("CUBUILD_SHARE_PTX", "1")])?)];
    rows.insert(0, ("cold", bench.cold(&first, &[])?));
    shell::run(&mut bench.cargo("clean -p kernels", &first))?;
    rows.push(("after cargo clean", bench.build(&first, &[])?));
    let reran = bench.build_if_stale(&first, &[])?.is_some();
    shell::run(&mut bench.cargo("clean -p kernels", &first))?;
    rows.push(("second checkout", bench.build(&second, &[])?));
    let more = format!("{ARCHS};89");
    rows.push(("89 added", bench.build(&second, &[("CUBUILD_ARCHS", &more)])?));
    let [few, many] = [small_sources(&bench, 20)?, small_sources(&bench, 200)?];

    println!("\n{:<22} {:>8} {:>9} {:>9}", "", "seconds", "of CMake", "peak MB");
    println!("{:<22} {cmake:>8.2}", "CMake and Ninja, cold");
    for (name, figures) in &rows {
        println!(
            "{name:<22} {:>8.2} {:>9.3} {:>9.0}",
            figures.seconds,
            figures.seconds / cmake,
            figures.megabytes
        );
    }
    println!(
        "nothing changed:       the script {}",
        if reran { "RAN AGAIN" } else { "did not run" }
    );
    println!("detection and planning {:>8.2}", rows[0].1.planning);
    println!("20 small sources       {:>8.2} {:>19.0}", few.seconds, few.megabytes);
    println!(
        "200 small sources      {:>8.2} {:>19.0}  ({:.1} times as long)",
        many.seconds,
        many.megabytes,
        many.seconds / few.seconds
    );
    Ok(())
}

fn small_sources(bench: &Bench, count: usize) -> Result<Figures> {
    let sources: Vec<String> = (0..count).map(|index| format!("src/k{index}.cu")).collect();
    let package = bench.package("small", &sources)?;
    for (index, source) in sources.iter().enumerate() {
        fs::write(
            package.join(source),
            format!("__global__ void k{index}(int *x) {{ *x = {index}; }}\n"),
        )?;
    }
    bench.cold(&package, &[("CUBUILD_ARCHS", "80")])
}

/// The seconds that Ninja takes. CMake's own configuring is left out.
fn cmake(bench: &Bench, package: &Path, sources: &[String]) -> Result<f64> {
    let (build, [cmake, ninja]) = (package.join("build"), bench.cmake_and_ninja()?);
    let lists = format!(
        "cmake_minimum_required(VERSION 3.27)\nproject(kernels CUDA)\nadd_library(kernels OBJECT {})\n\
             set_property(TARGET kernels PROPERTY CUDA_FATBIN_COMPILATION ON)\ntarget_compile_options(kernels PRIVATE {FLAGS})\n",
        sources.join(" ")
    );
    fs::write(package.join("CMakeLists.txt"), lists)?;
    let mut configure = Command::new(cmake);
    configure
        .args(["-GNinja", "-S"])
        .arg(package)
        .arg("-B")
        .arg(&build)
        .arg(format!("-DCMAKE_MAKE_PROGRAM={}", ninja.display()));
    // CMake links a trial program, and the wheels keep their libraries where nvcc does not look.
    let libraries = bench.setup.nvcc.ancestors().nth(2).unwrap_or(&bench.setup.nvcc).join("lib");
    shell::run(
        configure
            .env("CUDACXX", &bench.setup.nvcc)
            .env("CUDAARCHS", ARCHS)
            .env("LIBRARY_PATH", libraries),
    )?;
    let start = Instant::now();
    shell::run(Command::new(ninja).args(["-j2", "--quiet", "-C"]).arg(build))?;
    Ok(start.elapsed().as_secs_f64())
}
