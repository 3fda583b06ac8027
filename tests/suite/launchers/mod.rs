//! Generated launchers, compiled by Cargo and run on the simulated driver of `tests/launchers`.
#![cfg(target_os = "linux")]

mod candle;
mod generated;
mod running;
mod template;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{CUBUILD, Project, REPOSITORY, Run, any_toolkit, kept_folder};

pub const CUDARC: &str = "cudarc = { version = '0.19', default-features = false, \
                      features = ['std', 'driver', 'dynamic-loading', 'cuda-12000'] }";

/// The folder of the simulated `libcuda`, for `LD_LIBRARY_PATH`.
pub fn simulated_driver() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = kept_folder("simulated-driver");
        Run::new("g++")
            .dir(Path::new(REPOSITORY).join("tests/launchers/driver"))
            .args("-std=c++20 -shared -fPIC -Wl,-Bsymbolic -I. libcuda.cpp -o".split(' '))
            .arg(folder.join("libcuda.so.1"))
            .ok();
        // cudarc tries this name first, and must not find a real driver by it.
        fs::copy(folder.join("libcuda.so.1"), folder.join("libcuda.so")).unwrap();
        folder
    })
}

/// `cargo`, with what cust's build script needs.
fn cargo(project: &Project, line: &str) -> Run {
    static ROOT: OnceLock<String> = OnceLock::new();
    let root = ROOT.get_or_init(|| {
        let env =
            Run::of(Command::new(CUBUILD)).nvcc(any_toolkit()).args(["env", "cust", "--json"]);
        env.ok().json()["CUDA_LIBRARY_PATH"].as_str().unwrap().to_owned()
    });
    project.cargo(line).env("CUDA_LIBRARY_PATH", root)
}

/// A copy of the package `tests/launchers`, whose program is called `name`.
fn checks(name: &str) -> Project {
    let (project, original) =
        (Project::new(name, ""), Path::new(REPOSITORY).join("tests/launchers"));
    project.manifest(
        "",
        &format!(
            "[lib]\nname = 'launcher_checks'\n[features]\ncust = ['dep:cust']\n\
             [dependencies]\n{CUDARC}\ncust = {{ version = '0.3.2', optional = true }}"
        ),
    );
    Run::new("cp").dir(original).args(["-R", "build.rs", "kernels", "src"]).arg(project.dir()).ok();
    project
}

/// A package with both bindings as dependencies.
fn with_bindings(name: &str, build: &str) -> Project {
    let project = Project::new(name, build);
    project.manifest("", &format!("[dependencies]\n{CUDARC}\nanyhow = '1'\ncust = '0.3.2'"));
    project
}
