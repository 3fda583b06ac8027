//! Other hosts: cross builds, clang, Debian's package, Windows and WSL. See `docs/support.md`.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cross;
mod simulated;
mod unknown_steps;

use crate::support::{Project, Run, toolkit};

/// Needs the runtime, CCCL, the C++ library, a device link and a C compiler.
fn project(name: &str) -> Project {
    let build =
        r#"cubuild::Build::new().files(["a.cu", "b.cu", "c.c"]).rdc(true).static_lib("k");"#;
    let project = Project::new(name, build);
    project.write(
        "a.cu",
        r#"#include <cuda_fp16.h>
#include <string>
__device__ float twice(float x);
__global__ void fill(__half *x) { *x = __float2half(twice(1)); }
extern "C" int runtime_digits() {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    return std::to_string(version).size();
}"#,
    );
    project.write("b.cu", "__device__ float twice(float x) { return 2 * x; }");
    project.write("c.c", "int char_is_signed(void) { return (char)-1 < 0; }");
    project.write(
        "src/main.rs",
        r#"extern "C" { fn runtime_digits() -> i32; fn char_is_signed() -> i32; }
fn main() { unsafe { println!("{} {}", runtime_digits(), char_is_signed()) } }"#,
    );
    project
}

/// Stops with the name of the package that has `program`.
fn need(program: &str, package: &str) {
    let found = Run::new("sh").args(["-c", "command -v \"$0\"", program]).output().code == Some(0);
    assert!(found, "this test needs `{program}`; on Debian and Ubuntu: apt install {package}");
}

#[test]
#[ignore = "needs clang: cargo xtask test --all"]
fn full_clang_is_the_host_compiler() {
    need("clang++", "clang");
    let project = project("hosts-clang");
    let ran = project.cargo("run").nvcc(toolkit("13.5")).env("CXX", "clang++").ok();
    assert_eq!(ran.stdout, "5 1\n");
    let library = project.out_dir().join("k/libk.a");
    project.run("readelf").arg("-p.comment").arg(library).ok().says("clang").never_says("GCC");
}
