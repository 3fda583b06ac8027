//! Crates that know nothing of cubuild, built unchanged under `cubuild exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{device_code, steps_run};
use crate::support::{CUBUILD, Project, Run, any_toolkit, wheel};

const KERNEL: &str = r#"
#include "value.h"
namespace { __global__ void fill(int *x) { *x = VALUE; } }
extern "C" int value(int *x) { if (x) fill<<<1, 1>>>(x); return VALUE; }
"#;
const MAIN: &str = r#"extern "C" { fn value(x: *mut i32) -> i32; }
fn main() { print!("{}", unsafe { value(std::ptr::null_mut()) }); }"#;
const LINK: &str = r#"for library in ["static=kernels", "cudart", "stdc++"] { println!("cargo:rustc-link-lib={library}"); }"#;

fn project(name: &str, build: &str, dependency: &str) -> Project {
    let project = Project::new(name, build);
    project.manifest("", dependency).write("src/main.rs", MAIN);
    project.write("cuda/a.cu", KERNEL).write("cuda/value.h", "#define VALUE 1\n");
    project
}

/// PATH with CMake, Ninja and the command in front.
fn tools() -> OsString {
    let cmake = wheel("cmake==4.0.2").join("cmake/data/bin");
    let own = [cmake, wheel("ninja==1.13.0").join("bin"), Path::new(CUBUILD).with_file_name("")];
    let usual = std::env::var_os("PATH").unwrap();
    std::env::join_paths(own.into_iter().chain(std::env::split_paths(&usual))).unwrap()
}

fn build(project: &Project) -> Run {
    let exec = project.cubuild("exec --gpu none --archs 80 --").arg(env!("CARGO")).arg("build");
    exec.env("CARGO_TARGET_DIR", project.target_dir()).env("PATH", tools())
}

/// What the program prints when `exec` is over.
fn printed(project: &Project, name: &str) -> String {
    project
        .run(project.target_dir().join("debug").join(name))
        .without("LD_LIBRARY_PATH")
        .ok()
        .stdout
}

fn object(project: &Project) -> PathBuf {
    let found =
        project.run("find").arg(project.out_dir()).args(["-name", "*a.o", "-o", "-name", "a.cu.o"]);
    found.ok().stdout.lines().next().unwrap().into()
}

/// Builds with plain nvcc and through the wrapper, and compares the device code.
fn build_both_ways(project: &Project, name: &str) {
    build(project).env("CUBUILD_STEPS", "off").ok().says("1 by plain nvcc");
    let expected = device_code(project, object(project));
    project.forget();
    build(project)
        .ok()
        .says("1 CUDA source: 1 compiled")
        .says("a GPU of capability 8.0 gets machine code");
    assert!(device_code(project, object(project)) == expected);
    assert_eq!(printed(project, name), "1");
    build(project).ok().never_says("Compiling").says("no CUDA source was compiled");
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_crate_that_uses_cc() {
    let script = r#"cc::Build::new().cuda(true).cudart("shared").flag("-arch=native").file("cuda/a.cu").compile("kernels");"#;
    build_both_ways(
        &project("exec-cc", script, "[build-dependencies.cc]\nversion = '1'"),
        "exec-cc",
    );
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_crate_that_calls_nvcc() {
    let script = format!(
        r#"let out = std::env::var("OUT_DIR").unwrap();
        for line in [format!("-c cuda/a.cu -Xcompiler -fPIC -o {{out}}/a.o"), format!("-lib {{out}}/a.o -o {{out}}/libkernels.a")] {{
            assert!(std::process::Command::new("nvcc").args(line.split(' ')).status().unwrap().success());
        }}
        println!("cargo:rerun-if-changed=cuda\ncargo:rustc-link-search={{out}}"); {LINK}"#
    );
    build_both_ways(&project("exec-bare", &script, ""), "exec-bare");
}

/// `configure` is Rust that may change `config`.
fn cmake_project(name: &str, configure: &str) -> Project {
    let script = format!(
        r#"let mut config = cmake::Config::new("cuda"); {configure};
        let out = config.build_target("kernels").build();
        println!("cargo:rerun-if-changed=cuda\ncargo:rustc-link-search={{}}/build", out.display()); {LINK}"#
    );
    let project = project(name, &script, "[build-dependencies.cmake]\nversion = '0.1'");
    let lists = "cmake_minimum_required(VERSION 3.24)\nproject(k CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
                 add_library(kernels STATIC a.cu)\nset_property(TARGET kernels PROPERTY POSITION_INDEPENDENT_CODE ON)\n\
                 target_include_directories(kernels PRIVATE .)\ntarget_link_libraries(kernels CUDA::cudart)\n";
    project.write("cuda/CMakeLists.txt", lists);
    project
}

#[test]
#[ignore = "needs CMake's wheel: cargo xtask test --all"]
fn full_a_crate_that_uses_cmake_rebuilds_after_a_header_edit() {
    for (name, generator) in [("exec-ninja", "Ninja"), ("exec-make", "Unix Makefiles")] {
        let project = cmake_project(name, &format!("config.generator({generator:?})"));
        build(&project).ok().says("1 CUDA source: 1 compiled");
        project.write("cuda/value.h", "#define VALUE 2\n");
        build(&project).ok().says("1 CUDA source: 1 compiled");
        assert_eq!(printed(&project, name), "2");

        // The build folder still works without `exec`.
        let ours = device_code(&project, object(&project));
        std::fs::remove_file(object(&project)).unwrap();
        let cmake = project.run("cmake").env("PATH", tools()).env("CUBUILD_STEPS", "off");
        cmake.arg("--build").arg(project.out_dir().join("build")).ok();
        assert!(device_code(&project, object(&project)) == ours);
    }
}

#[test]
#[ignore = "needs CMake's wheel: cargo xtask test --all"]
fn full_cmake_defines_give_the_plan_and_the_wrapper() {
    let configure = r#"let plan = cubuild::Build::new().plan().unwrap();
        for (name, value) in plan.cmake_defines() { config.define(name, value); }
        println!("cargo:rustc-link-search={}", plan.lib_dirs()[0].display())"#;
    let project = cmake_project("cmake-defines", configure);
    project.cargo("build").env("CUBUILD_ARCHS", "86-real").env("PATH", tools()).ok();
    assert!(steps_run(&project) > 0);
    let inspect = project.bare("inspect --json --gpu none").arg(object(&project));
    assert_eq!(inspect.ok().json()["images"], serde_json::json!(["sm_86"]));
    let cache = project.text(project.out_dir().join("build/CMakeCache.txt"));
    assert!(cache.contains(&format!("={}\n", any_toolkit().canonicalize().unwrap().display())));
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_crate_that_uses_cubuild_gets_the_list() {
    let script = r#"let built = cubuild::Build::new().file("cuda/a.cu").static_lib("kernels");
        assert_eq!(built.plan().unwrap().images()[0].to_string(), "sm_80");"#;
    let project = project("exec-cubuild", script, "");
    build(&project).ok();
    assert_eq!(printed(&project, "exec-cubuild"), "1");
}
