//! What the tests share: toolkits, scratch folders, commands and Cargo projects.
#![allow(dead_code, reason = "a filter or a platform can leave any of it unused")]

mod project;
mod run;
mod sandbox;

pub use project::Project;
pub use run::{Ran, Run};
pub use sandbox::Sandbox;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::{env, fs};

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const CUBUILD: &str = env!("CARGO_BIN_EXE_cubuild");

/// A folder under `target` that outlives one run, for what is slow to make.
pub fn kept_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The groups of every match of a regular expression.
pub fn matches<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    let pattern = regex::Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.extract().1).collect()
}

/// The nvcc that a build on this machine would use.
pub fn any_toolkit() -> &'static Path {
    static NVCC: OnceLock<PathBuf> = OnceLock::new();
    NVCC.get_or_init(|| {
        let installed =
            Run::of(Command::new(CUBUILD)).args(["toolkit", "list", "--json"]).ok().stdout;
        let mut plan = Run::of(Command::new(CUBUILD))
            .args(["plan", "--gpu", "none", "--archs", "80;90", "--json"]);
        // The other releases are there for the `full_` tests.
        if env::var_os("CUBUILD_NVCC").is_none() && installed.contains("\"13.0") {
            plan = plan.env("CUBUILD_NVCC", toolkit("13.0"));
        }
        plan.ok().json()["toolkit"]["nvcc"].as_str().unwrap().into()
    })
}

/// The nvcc of one release, such as `"12.8"`. It is installed if need be.
pub fn toolkit(version: &str) -> PathBuf {
    toolkit_with(version, &[])
}

/// The same, with further parts such as `cuobjdump` or `cublas`.
pub fn toolkit_with(version: &str, parts: &[&str]) -> PathBuf {
    static KNOWN: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let install = || {
        let with = parts.iter().flat_map(|part| ["--with", part]);
        let root = Run::of(Command::new(CUBUILD))
            .args(["toolkit", "install", version])
            .args(with)
            .ok()
            .stdout;
        Path::new(root.trim()).join("bin/nvcc")
    };
    let mut known = KNOWN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    known.entry(format!("{version} {parts:?}")).or_insert_with(install).clone()
}

/// The unpacked sources of a published crate. Do not write to them.
pub fn registry_crate(name: &str, version: &str) -> PathBuf {
    let cargo_home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let find = || {
        let registries =
            fs::read_dir(cargo_home.join("registry/src")).into_iter().flatten().flatten();
        let mut folders =
            registries.map(|registry| registry.path().join(format!("{name}-{version}")));
        folders.find(|folder| folder.join(".cargo-ok").exists())
    };
    find().unwrap_or_else(|| {
        Run::of(Command::new(env!("CARGO")))
            .args(["info", &format!("{name}@{version}")])
            .dir(env::temp_dir())
            .ok();
        find().expect("`cargo info` unpacks the crate")
    })
}

/// A program from these packages of conda-forge, installed once.
pub fn conda_program(packages: &str, program: &str) -> PathBuf {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _alone = INSTALLING.lock();
    let prefix = kept_folder("conda").join(program);
    let program = prefix.join("bin").join(program);
    if !program.exists() {
        let is_installed = |client: &&str| Command::new(client).arg("--version").output().is_ok();
        let client = ["micromamba", "mamba", "conda"].into_iter().find(is_installed);
        let create = Run::new(client.expect("this test needs a conda client"));
        create
            .args("create -y -q --override-channels -c conda-forge -p".split(' '))
            .arg(&prefix)
            .args(packages.split(' '))
            .ok();
    }
    program
}

/// A folder for `PYTHONPATH` that holds one wheel, without its dependencies.
pub fn wheel(requirement: &str) -> PathBuf {
    let folder = kept_folder("wheels").join(requirement);
    if !folder.exists() {
        let draft = tempfile::tempdir_in(kept_folder("wheels")).unwrap();
        let pip =
            Run::new("python3").args("-m pip install --no-deps --no-compile --target".split(' '));
        pip.arg(draft.path()).arg(requirement).ok();
        // Another test may have been quicker.
        let _ = fs::rename(draft.path(), &folder);
    }
    folder
}

/// The ten sources of candle-kernels that serve as real input, and the flags that they need.
pub fn candle_kernels() -> (Vec<PathBuf>, [&'static str; 3]) {
    let folder = registry_crate("candle-kernels", "0.11.1").join("src");
    let stems = "affine binary cast conv fill indexing reduce sort ternary unary".split(' ');
    (
        stems.map(|stem| folder.join(format!("{stem}.cu"))).collect(),
        ["-std=c++17", "--expt-relaxed-constexpr", "-O3"],
    )
}

/// The rows of a table in `tests/data`, each by its column names.
pub fn table(name: &str) -> Vec<BTreeMap<String, String>> {
    let text = fs::read_to_string(Path::new(REPOSITORY).join("tests/data").join(name)).unwrap();
    let mut lines =
        text.lines().map(|line| line.split('\t').map(str::to_owned).collect::<Vec<_>>());
    let names = lines.next().unwrap();
    lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect()
}

/// A copy of a toolkit that a test may change. Large files are links, but for nvcc, which finds
/// the rest from its own place.
pub fn linked_copy(from: &Path, to: &Path) -> PathBuf {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            linked_copy(&from, &to);
        } else if from.ends_with("bin/nvcc")
            || from.metadata().is_ok_and(|file| file.len() < 1 << 20)
        {
            // `cp` does it: a file that this process holds open while another thread forks cannot be run.
            if from.parent().unwrap().ends_with("bin") {
                Run::new("cp").args([&from, &to]).ok();
            } else {
                fs::copy(&from, &to).unwrap();
            }
        } else {
            cubuild::internals::files::link(&from, &to).unwrap();
        }
    }
    to.canonicalize().unwrap()
}
