//! Builds for aarch64, with a real cross compiler and NVIDIA's runtime.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{need, project};
use crate::support::{Run, Sandbox, kept_folder, toolkit};

const TARGET: &str = "aarch64-unknown-linux-gnu";

/// The oldest Rust that cubuild supports, with the standard library for [`TARGET`].
fn oldest_rust() -> PathBuf {
    let version = env!("CARGO_PKG_RUST_VERSION");
    let (own, other) = (kept_folder("rust").join(version), kept_folder("rust").join("aarch64"));
    let library = Path::new("lib/rustlib").join(TARGET);
    if !own.join(&library).exists() {
        need("micromamba", "micromamba");
        let create = |prefix: &Path, platform: &str, packages: &[&str]| {
            let _ = fs::remove_dir_all(prefix);
            let options = "create --yes --no-deps --override-channels --channel conda-forge";
            let client =
                Run::new("micromamba").args(options.split(' ')).args(["--platform", platform]);
            client
                .arg("--prefix")
                .arg(prefix)
                .args(packages.iter().map(|name| format!("{name}={version}")))
                .ok();
        };
        create(&own, "linux-64", &["rust", "rust-std-x86_64-unknown-linux-gnu"]);
        create(&other, "linux-aarch64", &[&format!("rust-std-{TARGET}")]);
        fs::rename(other.join(&library), own.join(&library)).unwrap();
    }
    own.join("bin")
}

#[test]
#[ignore = "needs a cross compiler, QEMU and downloads: cargo xtask test --all"]
fn full_the_hint_leads_to_a_program_that_starts() {
    need("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu");
    need("qemu-aarch64", "qemu-user");
    let (project, rust) = (project("hosts-aarch64"), oldest_rust());
    let target_dir = kept_folder("cross");
    let build = |root: &Path| {
        let cargo = project.run(rust.join("cargo")).args(["build", "--target", TARGET]);
        cargo
            .env("RUSTC", rust.join("rustc"))
            .env("CARGO_TARGET_DIR", &target_dir)
            .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
            .env("CUBUILD_ARCHS", "87;121")
            .env("CUDA_HOME", root)
    };
    let install = |line: &str| PathBuf::from(project.bare(line).ok().stdout.trim());

    let root = install("toolkit install 13.0");
    let hint = "toolkit install 13.0 --with aarch64";
    build(&root).fails().says("has no runtime for aarch64").says(hint);
    build(&install(hint)).ok().never_says("warning: hosts-aarch64");

    let program = target_dir.join(TARGET).join("debug/hosts-aarch64");
    let emulator = project.run("qemu-aarch64").args(["-L", "/usr/aarch64-linux-gnu"]);
    assert_eq!(emulator.arg(&program).ok().stdout, "5 0\n");
    let report = project.bare("inspect --json --gpu 8.7 --gpu 12.1").arg(program).ok().json();
    assert_eq!(
        (&report["images"], &report["verdict"]),
        (&json!(["sm_87", "sm_121", "compute_87", "compute_121"]), &json!("native"))
    );

    let linked = as_cross_build(&project, "compile lto.cu --archs 87 --lto --emit lib -o lto");
    project.write("lto.cu", "__global__ void k(int *x) { *x = 1; }");
    linked.nvcc(root.join("bin/nvcc")).ok();

    // The toolkit still serves this machine.
    project.bare("doctor --gpu none").env("CUDA_HOME", root).ok();
}

/// `cubuild` with what Cargo would tell a build script.
fn as_cross_build(sandbox: &Sandbox, line: &str) -> Run {
    let run = sandbox.bare(line).nvcc(toolkit("12.8")).env("TARGET", TARGET);
    run.env("OUT_DIR", sandbox.path("out")).env("OPT_LEVEL", "0")
}

#[test]
#[ignore = "needs a cross compiler: cargo xtask test --all"]
fn full_modules_need_no_runtime_but_do_need_the_right_compiler() {
    need("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu");
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "static_assert((char)-1 > 0);\n__global__ void k(char *x) { *x = 1; }");
    let compile = || as_cross_build(&sandbox, "compile k.cu --archs 87 --rdc -o out");
    let refused = compile().env("CXX", "g++").fails();
    refused.says("set CXX_aarch64_unknown_linux_gnu=aarch64-linux-gnu-g++");
    compile().env("CXX", "g++").env("CXX_aarch64_unknown_linux_gnu", "aarch64-linux-gnu-g++").ok();

    need("clang++", "clang");
    compile().env("CXX", "clang++ --target=aarch64-linux-gnu").fails().says("a link to it");
    sandbox.run("sh").args(["-c", "ln -s $(command -v clang++) aarch64-linux-gnu-clang++"]).ok();
    let mut clang = compile().nvcc(toolkit("13.5"));
    clang = clang.env("CXX", sandbox.path("aarch64-linux-gnu-clang++"));
    clang.ok();
}
