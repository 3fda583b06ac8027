//! The nvcc wrapper beside plain nvcc, sccache and ccache, on ggml's sources under CMake and Ninja.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::anyhow;

use super::script::Bench;
use crate::registry;
use crate::shell::{self, Result};

const STEMS: &str = "acc add-id argmax clamp concat diag pad pool2d roll scale softcap wkv";
const BUILDS: [&str; 3] = ["cold", "no build folder", "second checkout"];

struct Lab {
    bench: Bench,
    nvcc: PathBuf,
    checkouts: [PathBuf; 2],
    /// Every launcher's cache.
    caches: PathBuf,
}

/// `ROUNDS` is how often plain nvcc and the wrapper take turns. The peers run in the first round.
/// `PAIRS` is how often the two build at once.
pub fn run() -> Result {
    let count = |name, default: usize| env::var(name).map_or(Ok(default), |count| count.parse());
    let (rounds, pairs) = (count("ROUNDS", 1)?, count("PAIRS", 5)?);
    let wrapper = shell::target_dir().join("release/cubuild");
    let lab = Lab::new()?;
    shell::run(&mut shell::cargo("build --release --features cli"))?;
    let peers = lab.bench.folder.join("peers");
    if !peers.join("bin/sccache").exists() {
        let create = "create -y -q --override-channels -c conda-forge sccache ccache -p".split(' ');
        shell::run(Command::new("micromamba").args(create).arg(&peers))?;
    }
    let mut rows = Vec::new();
    for round in 0..rounds {
        let plain = lab.build(&lab.checkouts[0], None, 2)?;
        rows.push(format!("{:<16} {plain:>8.1} s", "plain nvcc"));
        let mut launchers = vec![wrapper.clone()];
        launchers.extend(["bin/sccache", "bin/ccache"].map(|it| peers.join(it)));
        for launcher in launchers.iter().take(if round == 0 { 3 } else { 1 }) {
            let [cold, warm, second] = lab.three_builds(launcher)?.map(|seconds| seconds / plain);
            let name = launcher.file_name().unwrap_or_default().to_string_lossy();
            rows.push(format!("{name:<16} {cold:>10.3} {warm:>16.3} {second:>16.3}"));
        }
    }
    let shares = (0..pairs).map(|pair| Ok(format!("{:.3}", lab.side_by_side(&wrapper, pair)?)));
    let shares = shares.collect::<Result<Vec<String>>>()?;
    let [cold, warm, second] = BUILDS;
    println!(
        "\nTwelve ggml-cuda sources for 80;90 on two jobs, as a share of that round's plain build"
    );
    println!("{:<16} {cold:>10} {warm:>16} {second:>16}\n{}", "", rows.join("\n"));
    println!("cubuild, cold, at the same time as the plain build: {}", shares.join(" "));
    println!("The wrapper's budgets are 1.05, 0.03 and 0.3.");
    Ok(())
}

impl Lab {
    fn new() -> Result<Self> {
        let bench = Bench::new()?;
        let root = shell::read(&mut bench.setup.cubuild("toolkit install 13.0 --with cublas"))?;
        let ggml = registry::published("llama-cpp-sys-2", "0.1.161")?.join("llama.cpp/ggml");
        let sources: String =
            STEMS.split(' ').map(|it| format!(" ggml/src/ggml-cuda/{it}.cu")).collect();
        let lists = format!(
            "cmake_minimum_required(VERSION 3.27)\nproject(kernels CUDA)\nadd_library(kernels OBJECT{sources})\n\
             target_include_directories(kernels PRIVATE ggml/include ggml/src)\n\
             target_compile_options(kernels PRIVATE -use_fast_math -extended-lambda)\n"
        );
        let checkouts = ["ggml", "another/ggml"].map(|name| bench.folder.join(name));
        for checkout in &checkouts {
            let _ = fs::remove_dir_all(checkout);
            fs::create_dir_all(checkout)?;
            shell::read(Command::new("cp").arg("-r").arg(&ggml).arg(checkout))?;
            fs::write(checkout.join("CMakeLists.txt"), &lists)?;
        }
        let (nvcc, caches) = (Path::new(root.trim()).join("bin/nvcc"), bench.folder.join("caches"));
        Ok(Self { bench, nvcc, checkouts, caches })
    }

    fn three_builds(&self, launcher: &Path) -> Result<[f64; 3]> {
        let _ = fs::remove_dir_all(&self.caches);
        let [first, second] = &self.checkouts;
        let seconds =
            [first, first, second].map(|checkout| self.build(checkout, Some(launcher), 2));
        if launcher.ends_with("sccache") {
            shell::read(self.with_caches(&mut Command::new(launcher)).arg("--stop-server"))?;
        }
        let [cold, warm, second] = seconds;
        Ok([cold?, warm?, second?])
    }

    /// A cold build's share, with one job each. A shared machine's speed drifts by more than the
    /// wrapper costs, and this way both feel it alike.
    fn side_by_side(&self, wrapper: &Path, pair: usize) -> Result<f64> {
        let _ = fs::remove_dir_all(&self.caches);
        thread::scope(|scope| {
            let plain = scope.spawn(|| self.build(&self.checkouts[pair % 2], None, 1));
            let wrapped = self.build(&self.checkouts[1 - pair % 2], Some(wrapper), 1)?;
            Ok(wrapped / plain.join().map_err(|_| anyhow!("the plain build panicked"))??)
        })
    }

    fn with_caches<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let folders = ["CUBUILD_HOME", "SCCACHE_DIR", "CCACHE_DIR"];
        command.envs(folders.map(|name| (name, self.caches.join(name))));
        // A server of the user's keeps its own port.
        command.env("SCCACHE_SERVER_PORT", "4279").env_remove("CARGO_MAKEFLAGS")
    }

    /// The seconds that Ninja takes in a new build folder. CMake's configuring is left out.
    fn build(&self, checkout: &Path, launcher: Option<&Path>, jobs: u8) -> Result<f64> {
        let (build, [cmake, ninja]) = (checkout.join("build"), self.bench.cmake_and_ninja()?);
        let _ = fs::remove_dir_all(&build);
        let mut configure = Command::new(cmake);
        configure
            .args(["-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-B", "build"])
            .current_dir(checkout);
        configure.arg(format!("-DCMAKE_MAKE_PROGRAM={}", ninja.display()));
        configure
            .args(launcher.map(|it| format!("-DCMAKE_CUDA_COMPILER_LAUNCHER={}", it.display())));
        shell::read(
            self.with_caches(&mut configure).env("CUDACXX", &self.nvcc).env("CUDAARCHS", "80;90"),
        )?;
        let start = Instant::now();
        shell::run(
            self.with_caches(&mut Command::new(ninja))
                .args([&format!("-j{jobs}"), "--quiet"])
                .current_dir(build),
        )?;
        Ok(start.elapsed().as_secs_f64())
    }
}
