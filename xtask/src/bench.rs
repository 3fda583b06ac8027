//! `cargo xtask bench`: build times beside CMake with Ninja, in one run, on two jobs.
//!
//! cubuild runs as Cargo runs it: unoptimised, in a build script, which times itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::registry::{self, CANDLE};
use crate::setup::Setup;
use crate::shell::{self, Result};

const STEMS: &str = "affine binary cast conv fill indexing reduce sort ternary unary";
const FLAGS: &str = "-std=c++17 --expt-relaxed-constexpr -O3";
const ARCHS: &str = "80;86;90";

const SCRIPT: &str = r#"
fn main() {
    let start = std::time::Instant::now();
    let mut build = cubuild::Build::new();
    build.files(std::fs::read_to_string("sources").unwrap().lines()).flag("@FLAGS@").fatbin("kernels");
    let built = start.elapsed();
    build.plan().unwrap();
    let planned = start.elapsed() - built;
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    std::fs::write("../figures", format!("{} {} {peak}", built.as_secs_f64(), planned.as_secs_f64())).unwrap();
}
"#;

struct Bench {
    setup: Setup,
    folder: PathBuf,
}

struct Figures {
    seconds: f64,
    planning: f64,
    megabytes: f64,
}

pub fn run() -> Result {
    let bench = Bench { setup: Setup::new()?, folder: shell::target_dir().join("bench") };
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

    let cmake = bench.cmake(&first, &sources)?;
    let mut rows = vec![("cold, shared PTX", bench.cold(&first, &[("CUBUILD_SHARE_PTX", "1")])?)];
    rows.insert(0, ("cold", bench.cold(&first, &[])?));
    shell::run(&mut bench.cargo("clean -p kernels", &first))?;
    rows.push(("after cargo clean", bench.build(&first, &[])?.ok_or("the script did not run")?));
    let reran = bench.build(&first, &[])?.is_some();
    shell::run(&mut bench.cargo("clean -p kernels", &first))?;
    rows.push(("second checkout", bench.build(&second, &[])?.ok_or("the script did not run")?));
    let more = format!("{ARCHS};89");
    rows.push((
        "89 added",
        bench.build(&second, &[("CUBUILD_ARCHS", &more)])?.ok_or("the script did not run")?,
    ));
    let [few, many] = [bench.small_sources(20)?, bench.small_sources(200)?];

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

impl Bench {
    fn package(&self, name: &str, sources: &[String]) -> Result<PathBuf> {
        let package = self.folder.join(name);
        let _ = fs::remove_dir_all(&package);
        fs::create_dir_all(package.join("src"))?;
        let manifest = format!(
            "[package]\nname = \"kernels\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\
             [build-dependencies]\ncubuild = {{ path = {:?} }}\n[workspace]\n",
            shell::root()
        );
        fs::write(package.join("Cargo.toml"), manifest)?;
        fs::copy(shell::root().join("Cargo.lock"), package.join("Cargo.lock"))?;
        fs::write(package.join("build.rs"), SCRIPT.replace("@FLAGS@", FLAGS))?;
        fs::write(package.join("src/lib.rs"), "")?;
        fs::write(package.join("sources"), sources.join("\n"))?;
        Ok(package)
    }

    fn cargo(&self, line: &str, package: &Path) -> Command {
        let mut cargo = self.setup.cargo(line);
        cargo
            .current_dir(package)
            .env("CARGO_TARGET_DIR", self.folder.join("target"))
            .env("CARGO_BUILD_JOBS", "2");
        cargo.env("CUBUILD_HOME", self.folder.join("home")).env("CUBUILD_ARCHS", ARCHS);
        cargo
    }

    /// The script's figures, if Cargo ran it.
    fn build(&self, package: &Path, variables: &[(&str, &str)]) -> Result<Option<Figures>> {
        let _ = fs::remove_file(self.folder.join("figures"));
        shell::run(self.cargo("build --quiet", package).envs(variables.iter().copied()))?;
        let Ok(text) = fs::read_to_string(self.folder.join("figures")) else { return Ok(None) };
        match text.split(' ').map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?[..] {
            [seconds, planning, kibibytes] => {
                Ok(Some(Figures { seconds, planning, megabytes: kibibytes * 1.024e-3 }))
            }
            _ => Err("the script's figures are damaged".into()),
        }
    }

    fn cold(&self, package: &Path, variables: &[(&str, &str)]) -> Result<Figures> {
        let _ = fs::remove_dir_all(self.folder.join("home"));
        shell::run(&mut self.cargo("clean -p kernels", package))?;
        Ok(self.build(package, variables)?.ok_or("the script did not run")?)
    }

    fn small_sources(&self, count: usize) -> Result<Figures> {
        let sources: Vec<String> = (0..count).map(|index| format!("src/k{index}.cu")).collect();
        let package = self.package("small", &sources)?;
        for (index, source) in sources.iter().enumerate() {
            fs::write(
                package.join(source),
                format!("__global__ void k{index}(int *x) {{ *x = {index}; }}\n"),
            )?;
        }
        self.cold(&package, &[("CUBUILD_ARCHS", "80")])
    }

    /// The seconds that Ninja takes. CMake's own configuring is left out.
    fn cmake(&self, package: &Path, sources: &[String]) -> Result<f64> {
        let (tools, build) = (self.folder.join("tools"), package.join("build"));
        if !tools.join("bin/ninja").exists() {
            shell::run(
                Command::new("python3")
                    .args(["-m", "pip", "install", "--quiet", "cmake", "ninja", "--target"])
                    .arg(&tools),
            )?;
        }
        let lists = format!(
            "cmake_minimum_required(VERSION 3.27)\nproject(kernels CUDA)\nadd_library(kernels OBJECT {})\n\
             set_property(TARGET kernels PROPERTY CUDA_FATBIN_COMPILATION ON)\ntarget_compile_options(kernels PRIVATE {FLAGS})\n",
            sources.join(" ")
        );
        fs::write(package.join("CMakeLists.txt"), lists)?;
        let ninja = tools.join("bin/ninja");
        let mut configure = Command::new(tools.join("cmake/data/bin/cmake"));
        configure
            .args(["-GNinja", "-S"])
            .arg(package)
            .arg("-B")
            .arg(&build)
            .arg(format!("-DCMAKE_MAKE_PROGRAM={}", ninja.display()));
        // CMake links a trial program, and the wheels keep their libraries where nvcc does not look.
        let libraries = self.setup.nvcc.ancestors().nth(2).unwrap_or(&self.setup.nvcc).join("lib");
        shell::run(
            configure
                .env("CUDACXX", &self.setup.nvcc)
                .env("CUDAARCHS", ARCHS)
                .env("LIBRARY_PATH", libraries),
        )?;
        let start = Instant::now();
        shell::run(Command::new(ninja).args(["-j2", "--quiet", "-C"]).arg(build))?;
        Ok(start.elapsed().as_secs_f64())
    }
}
