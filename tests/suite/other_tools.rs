//! `cubuild env` and the audit in `cubuild doctor`, held against the tools that they speak of.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{CUBUILD, Run, Sandbox, any_toolkit, matches, registry_crate, toolkit, wheel};

const KERNEL: &str = "__global__ void fill(int *x) { *x = 1; }";

/// Runs `script` in a shell that has read `cubuild env OPTIONS`.
fn after_env(sandbox: &Sandbox, options: &str, script: &str) -> Run {
    let script =
        format!("set -e; variables=$(\"$0\" env {options}); eval \"$variables\"; {script}");
    sandbox.run("sh").args(["-c", &script, CUBUILD]).nvcc(any_toolkit())
}

fn images(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.bare("inspect --json --gpu none").arg(file).ok().json()["images"].take()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_shell_gets_the_same_values_as_json_and_cubuild_reads_them_back() {
    let sandbox = Sandbox::new();
    let home = sandbox.path("it's $HOME; `x` é");
    let options = "--gpu none --archs 80-real,86-virtual,90a";
    let ran = sandbox.cubuild(&format!("env --json {options}")).env("CUBUILD_HOME", &home).ok();
    ran.says("PyTorch cannot build PTX alone").says("candle gets only 80");
    let variables = ran.json();
    assert_eq!(variables["CUDAARCHS"], "80-real;86-virtual;90a");
    assert_eq!(variables["TORCH_CUDA_ARCH_LIST"], "8.0;8.6+PTX;9.0a+PTX");

    let script = "env; \"$0\" flags --gpu none";
    let shell = after_env(&sandbox, options, script).env("CUBUILD_HOME", &home).ok();
    for (name, value) in variables.as_object().unwrap() {
        shell.says(&format!("{name}={}\n", value.as_str().unwrap()));
    }
    assert!(shell.stdout.ends_with(&sandbox.cubuild(&format!("flags {options}")).ok().stdout));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn ec_gpus_command_builds_the_plan() {
    let sandbox = Sandbox::new();
    sandbox.write("kernel.cu", KERNEL);
    let script = "nvcc $EC_GPU_CUDA_NVCC_ARGS --output-file kernel.fatbin kernel.cu";
    after_env(&sandbox, "ec-gpu --gpu none --archs 80-real,90", script).ok();
    assert_eq!(images(&sandbox, "kernel.fatbin"), json!(["sm_80", "sm_90", "compute_90"]));
}

#[test]
#[ignore = "needs CMake's wheel: cargo xtask test --all"]
fn full_cmake_builds_the_plan() {
    let (sandbox, cmake) = (Sandbox::new(), wheel("cmake==4.0.2").join("cmake/data/bin/cmake"));
    let project = "cmake_minimum_required(VERSION 3.20)\nproject(k CUDA)\nadd_library(k kernel.cu)";
    sandbox.write("kernel.cu", KERNEL).write("CMakeLists.txt", project);
    let script = "\"$CMAKE\" -B build; \"$CMAKE\" --build build";
    let options = "cmake --gpu none --archs 80-virtual,100f-real";
    after_env(&sandbox, options, script).nvcc(toolkit("13.0")).env("CMAKE", cmake).ok();
    assert_eq!(images(&sandbox, "build/libk.a"), json!(["sm_100f", "compute_80"]));
}

#[test]
#[ignore = "needs two toolkits: cargo xtask test --all"]
fn full_every_function_that_cust_declares_links_against_the_stub() {
    let bindings =
        fs::read_to_string(registry_crate("cust_raw", "0.11.3").join("src/cuda.rs")).unwrap();
    let names = BTreeSet::from_iter(matches::<1>(r"pub fn (cu[A-Z]\w*)\(", &bindings).concat());
    assert!(names.len() > 300);
    let declared: String = names.iter().map(|name| format!("int {name}();\n")).collect();
    let table = Vec::from_iter(names).join(", ");
    for version in ["12.8", "13.0"] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "main.c",
            format!("{declared}void *all[] = {{{table}}};\nint main() {{ return cuInit(0); }}"),
        );
        let script = "stubs=$CUDA_LIBRARY_PATH/lib64/stubs; cc main.c -L\"$stubs\" -lcuda; \
                      readelf -d a.out; \"$0\" doctor --gpu none; LD_LIBRARY_PATH=$stubs ./a.out";
        let ran = after_env(&sandbox, "cust", script).nvcc(toolkit(version)).output();
        ran.says("[libcuda.so.1]").never_says("cubuild env cust");
        assert_eq!(ran.code, Some(100), "{ran:?}");
    }
}

fn doctor(sandbox: &Sandbox, packages: &[PathBuf], options: &str) -> Run {
    let doctor = sandbox.bare(&format!("doctor --json {options}")).without("HOME");
    let doctor = doctor.without("TRITON_PTXAS_PATH").without("TRITON_PTXAS_BLACKWELL_PATH");
    doctor.env("PYTHONPATH", std::env::join_paths(packages).unwrap())
}

/// The audit's warnings about one package.
fn warnings(report: &Value, package: &str) -> Vec<Value> {
    let about = |problem: &&Value| problem["message"].as_str().unwrap().starts_with(package);
    report["problems"].as_array().unwrap().iter().filter(about).cloned().collect()
}

#[test]
#[ignore = "needs Triton's wheels: cargo xtask test --all"]
fn full_each_ptxas_of_triton_is_judged_as_it_judges_itself() {
    let sandbox = Sandbox::new();
    let mut answers = BTreeSet::new();
    for (release, count) in [("3.4.0", 1), ("3.6.0", 2)] {
        let packages = [wheel(&format!("triton=={release}"))];
        let options = "--gpu 7.0 --gpu 9.0 --gpu 10.7 --gpu 12.1";
        let report = doctor(&sandbox, &packages, options).output().json();
        let all = report["python"]["ptxas"].as_array().unwrap();
        let own: Vec<&Value> = all.iter().filter(|ptxas| ptxas["package"] == "Triton").collect();
        assert_eq!(own.len(), count, "{report:#}");
        for (ptxas, name) in own.into_iter().zip(["ptxas", "ptxas-blackwell"]) {
            assert_eq!(ptxas["package_version"], release);
            let program = packages[0].join("triton/backends/nvidia/bin").join(name);
            sandbox.write(
                "k.ptx",
                ".version 8.0\n.target sm_70\n.address_size 64\n.entry k() { ret; }",
            );
            for gpu in ptxas["gpus"].as_array().unwrap() {
                let number: u32 =
                    gpu["capability"].as_str().unwrap().replace('.', "").parse().unwrap();
                let target =
                    format!("--gpu-name=sm_{number}{}", if number >= 90 { "a" } else { "" });
                let assembles =
                    sandbox.run(&program).args([&target, "k.ptx"]).output().code == Some(0);
                assert_eq!(gpu["knows"], assembles, "{release} {name} {target}");
                assert_eq!(gpu["used"], count == 1 || (number >= 100) == (name != "ptxas"));
                answers.insert((number, assembles));
            }
        }
    }
    assert!(answers.contains(&(121, true)) && answers.contains(&(121, false)));
}

#[test]
#[ignore = "needs Triton's wheels: cargo xtask test --all"]
fn full_the_fix_for_tritons_ptxas_works() {
    let (sandbox, packages) = (Sandbox::new(), [wheel("triton==3.4.0")]);
    let audit = |nvcc: PathBuf, ptxas: Option<PathBuf>| {
        let doctor = doctor(&sandbox, &packages, "--gpu 12.1").nvcc(nvcc);
        let doctor = ptxas.into_iter().fold(doctor, |run, path| run.env("TRITON_PTXAS_PATH", path));
        Value::from(warnings(&doctor.ok().json(), "Triton")).to_string()
    };
    let ptxas = |version| toolkit(version).with_file_name("ptxas");
    let found = audit(toolkit("12.9"), None);
    assert!(found.contains("ptxas 12.8 does not know this machine's 12.1 GPU"), "{found}");
    assert!(
        found.contains(&format!("set TRITON_PTXAS_PATH={}", ptxas("12.9").display())),
        "{found}"
    );
    assert_eq!(audit(toolkit("12.9"), Some(ptxas("12.9"))), "[]");

    // This Triton raises an error on any ptxas of CUDA 13.
    let found = audit(toolkit("13.0"), Some(ptxas("13.0")));
    assert!(
        found.contains("stops at CUDA 12") && found.contains("toolkit install 12.9"),
        "{found}"
    );
    assert!(audit(toolkit("12.9"), Some(sandbox.dir())).contains("ignores TRITON_PTXAS_PATH"));
}

/// The packages are outlines, with real ptxas where the wheels keep theirs.
#[test]
#[ignore = "needs two toolkits: cargo xtask test --all"]
fn full_pytorch_and_jax_follow_their_own_rules() {
    let sandbox = Sandbox::new();
    let place = |version: &str, path: &str| {
        sandbox.write(format!("site/{path}/.keep"), "");
        let link = sandbox.path(format!("site/{path}/ptxas"));
        std::os::unix::fs::symlink(toolkit(version).with_file_name("ptxas"), link).unwrap();
    };
    for package in ["triton", "torch", "jax", "jax_cuda12_plugin"] {
        sandbox.write(format!("site/{package}/__init__.py"), "raise SystemExit('imported')");
    }
    place("12.8", "triton/backends/nvidia/bin");
    place("13.0", "torch/bin");
    place("12.8", "nvidia/cuda_nvcc/bin");
    let audit =
        |options: &str| doctor(&sandbox, &[sandbox.path("site")], options).nvcc(toolkit("13.0"));
    let counts = |run: Run| {
        let report = run.output().json();
        ["Triton", "PyTorch", "JAX"].map(|package| warnings(&report, package).len())
    };
    assert_eq!(counts(audit("--gpu 12.1")), [1, 0, 1]);
    assert_eq!(counts(audit("--gpu 9.0 --driver 12.8")), [0, 1, 0]);
    let root = toolkit("13.0").ancestors().nth(2).unwrap().to_owned();
    audit("--gpu 12.1").output().says(&format!("set CUDA_ROOT={}", root.display()));
    let fixed = audit("--gpu 12.1")
        .env("CUDA_ROOT", &root)
        .env("TRITON_PTXAS_PATH", root.join("bin/ptxas"));
    assert_eq!(counts(fixed), [0, 0, 0]);
}
