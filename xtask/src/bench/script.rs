//! cubuild as Cargo runs it: unoptimised, in a build script, which times itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};

use crate::setup::Setup;
use crate::shell::{self, Result};

pub const FLAGS: &str = "-std=c++17 --expt-relaxed-constexpr -O3";
pub const ARCHS: &str = "80;86;90";

const SCRIPT: &str = r#"
fn main() {
    let start = std::time::Instant::now();
    let mut build = cubuild::Build::new();
    let mut folders: Vec<_> = std::fs::read_dir("include").into_iter().flatten().map(|it| it.unwrap().path()).collect();
    folders.sort();
    folders.iter().for_each(|folder| _ = build.include(folder));
    build.files(std::fs::read_to_string("sources").unwrap().lines()).flag("@FLAGS@").fatbin("kernels");
    let built = start.elapsed();
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let ticks: u64 = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|n| n.parse::<u64>().unwrap()).sum();
    build.plan().unwrap();
    let planned = start.elapsed() - built;
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    std::fs::write("../figures", format!("{} {} {peak} {ticks}", built.as_secs_f64(), planned.as_secs_f64())).unwrap();
}
"#;

pub struct Bench {
    pub setup: Setup,
    pub folder: PathBuf,
}

pub struct Figures {
    pub seconds: f64,
    pub planning: f64,
    pub megabytes: f64,
    /// The CPU seconds of the script itself, without those of the compilers.
    pub own_cpu: f64,
}

impl Bench {
    pub fn new() -> Result<Self> {
        Ok(Self { setup: Setup::new()?, folder: shell::target_dir().join("bench") })
    }

    /// The two programs, installed from PyPI on first use.
    pub fn cmake_and_ninja(&self) -> Result<[PathBuf; 2]> {
        let tools = self.folder.join("tools");
        if !tools.join("bin/ninja").exists() {
            let pip = "-m pip install --quiet cmake ninja --target".split(' ');
            shell::run(Command::new("python3").args(pip).arg(&tools))?;
        }
        Ok(["cmake/data/bin/cmake", "bin/ninja"].map(|program| tools.join(program)))
    }

    /// A package whose build script compiles `sources`, and searches the folders in its `include`.
    pub fn package(&self, name: &str, sources: &[String]) -> Result<PathBuf> {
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

    pub fn cargo(&self, line: &str, package: &Path) -> Command {
        let mut cargo = self.setup.cargo(line);
        cargo
            .current_dir(package)
            .env("CARGO_TARGET_DIR", self.folder.join("target"))
            .env("CARGO_BUILD_JOBS", "2");
        cargo.env("CUBUILD_HOME", self.folder.join("home")).env("CUBUILD_ARCHS", ARCHS);
        cargo
    }

    /// The script's figures, if Cargo ran it.
    pub fn build_if_stale(
        &self,
        package: &Path,
        variables: &[(&str, &str)],
    ) -> Result<Option<Figures>> {
        let _ = fs::remove_file(self.folder.join("figures"));
        shell::run(self.cargo("build --quiet", package).envs(variables.iter().copied()))?;
        let Ok(text) = fs::read_to_string(self.folder.join("figures")) else { return Ok(None) };
        match text.split(' ').map(str::parse).collect::<anyhow::Result<Vec<f64>, _>>()?[..] {
            [seconds, planning, kibibytes, own_ticks] => Ok(Some(Figures {
                seconds,
                planning,
                megabytes: kibibytes * 1.024e-3,
                own_cpu: own_ticks / 100.0,
            })),
            _ => bail!("the script's figures are damaged"),
        }
    }

    pub fn build(&self, package: &Path, variables: &[(&str, &str)]) -> Result<Figures> {
        self.build_if_stale(package, variables)?.context("the script did not run")
    }

    pub fn cold(&self, package: &Path, variables: &[(&str, &str)]) -> Result<Figures> {
        let _ = fs::remove_dir_all(self.folder.join("home"));
        shell::run(&mut self.cargo("clean -p kernels", package))?;
        self.build(package, variables)
    }
}
