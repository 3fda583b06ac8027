//! `cubuild exec` around a shell.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, matches, toolkit, toolkit_with, wheel};

fn exec(sandbox: &Sandbox, options: &str, script: &str) -> Run {
    sandbox.cubuild(&format!("exec {options} -- sh -ec")).arg(script)
}

fn images(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.bare("inspect --json --gpu none").arg(file).ok().json()["images"].take()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn each_tool_gets_its_variables_and_the_users_stay() {
    let (sandbox, options) = (Sandbox::new(), "--gpu none --archs 80-real,90");
    let script = "env; cd \"$CUDA_PATH\"; ls -lL --full-time bin/nvcc include/cuda.h lib64/libcudart.so lib64/stubs/libcuda.so";
    let run = || exec(&sandbox, options, script).env("CUDA_ARCH", "mine").ok();
    let first = run();
    for line in [
        "CUDAARCHS=80-real;90",
        "CMAKE_CUDA_ARCHITECTURES=80-real;90",
        "TORCH_CUDA_ARCH_LIST=8.0;9.0+PTX",
        "CUDA_COMPUTE_CAP=80",
        "CUDA_ARCHS=80,90",
        "CUDA_ARCH=mine",
    ] {
        assert!(first.stdout.lines().any(|set| set == line), "{line}");
    }
    let [[root]] = matches::<1>("(?m)^CUDA_HOME=(.*)$", &first.stdout)[..] else { panic!() };
    first.says(&format!("PATH={root}/bin:")).says(&format!("NVCC={root}/bin/nvcc\n"));
    let stable = |text: &str| {
        Vec::from_iter(text.lines().filter(|it| !it.contains("_LOG=")).map(str::to_owned))
    };
    assert_eq!(stable(&first.stdout), stable(&run().stdout));
    let other = || exec(&sandbox, "--gpu none --archs 86", "env").ok();
    other().never_says(root).says("had another list (sm_80 sm_90 compute_90)").says("make clean");
    other().never_says("another list").never_says("bypass");
    let with = |name: &str, value: &str| exec(&sandbox, options, "true").env(name, value).ok();
    with("CUDA_HOME", root).says("calls of its nvcc bypass cubuild");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_makefile_in_another_folder_keeps_its_defaults() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/config.mk", "CUDA_ARCH ?= 75\nNVCC ?= nvcc -DFAST\n");
    sandbox.write("sub/Makefile", "include config.mk\nall:\n\t@echo $(NVCC) $(CUDA_ARCH).\n");
    sandbox.cubuild("exec --gpu none --archs 80,90 -- make -C sub").ok().says("nvcc -DFAST 75.");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_program_runs_afterwards_however_it_is_linked() {
    let sandbox = Sandbox::new();
    let main = "int cudaRuntimeGetVersion(int *);\nint main() { int v; return cudaRuntimeGetVersion(&v); }";
    sandbox.write("a.c", main);
    for flags in ["-fuse-ld=bfd -lcudart", "$CUDA_HOME/lib64/libcudart.so", "@libraries"] {
        let script =
            format!("echo -lcudart > libraries; gcc a.c -o program -Wl,-rpath,/opt {flags}");
        exec(&sandbox, "--gpu none --archs 80", &script).ok();
        sandbox.run(sandbox.path("program")).without("LD_LIBRARY_PATH").ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn exit_codes_and_signals_pass_through() {
    let (sandbox, options) = (Sandbox::new(), "--gpu none --archs 80");
    assert_eq!(exec(&sandbox, options, "exit 42").output().code, Some(42));
    assert_eq!(
        exec(&sandbox, options, "kill -HUP $$").0.output().unwrap().status.signal(),
        Some(1)
    );
    let missing = sandbox.cubuild("exec --archs 80 -- no-such-program").output();
    assert_eq!(missing.says("no-such-program").code, Some(127));

    let script = "trap 'exit 7' TERM; sleep 0.5; echo ready; while :; do sleep 0.1; done";
    let mut child = exec(&sandbox, options, script).0.stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    Run::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).ok();
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_the_summary_names_a_gpu_without_code_and_its_hint_works() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k(int *x) { *x = 1; }");
    let script =
        "nvcc -fatbin a.cu -o own -gencode arch=compute_80,code=sm_80; nvcc -fatbin a.cu -o none";
    let ran = exec(&sandbox, "--gpu 9.0", script).ok();
    ran.says("2 CUDA sources: 2 compiled, 0 from the cache").says("add `--force-archs`");
    ran.says("this machine's 9.0 GPU gets NO CODE from 1 CUDA source, such as `a.cu` (sm_80)");
    assert_eq!(
        [images(&sandbox, "own"), images(&sandbox, "none")],
        [json!(["sm_80"]), json!(["sm_90", "compute_90"])]
    );

    let ran = exec(&sandbox, "--gpu 9.0 --force-archs", script).ok();
    ran.says("0 compiled, 2 from the cache").says("this machine's 9.0 GPU gets machine code");
    assert_eq!(images(&sandbox, "own"), json!(["sm_90", "compute_90"]));
}

#[test]
#[ignore = "needs CUDA 13: cargo xtask test --all"]
fn full_a_list_that_the_toolkit_has_dropped_is_replaced_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k(int *x) { *x = 1; }");
    let script = "nvcc -fatbin a.cu -gencode arch=compute_52,code=sm_52 -gencode arch=compute_90a,code=sm_90a";
    let run = |options: &str| exec(&sandbox, options, script).nvcc(toolkit("13.0"));
    run("--gpu none --archs 90-real").fails().says("compute_52").says("add `--force-archs`");
    run("--gpu none --archs 90-real --force-archs").ok();
    assert_eq!(images(&sandbox, "a.fatbin"), json!(["sm_90a"]));
}

#[test]
#[ignore = "needs two toolkits: cargo xtask test --all"]
fn full_a_makefile_in_pytorchs_style_gives_a_program_that_runs_afterwards() {
    let makefile = "\
        program: a.o\n\
        \tg++ a.o -o $@ -L$(CUDA_HOME)/lib64 -lcudart -Wl,-rpath,/opt -Wl,--as-needed -lcuda\n\
        a.o: a.cu\n\
        \t$(CUDA_HOME)/bin/nvcc --generate-dependencies-with-compile --dependency-output a.o.d \
          -isystem $(CUDA_HOME)/include --compiler-options \"'-fPIC'\" '-DNAME=\"_gcc\"' -arch=native -c $< -o $@\n";
    for release in ["12.8", "13.0"] {
        let sandbox = Sandbox::new();
        let source = "#include <cstdio>\n__global__ void k() {}\nint main() { int v; cudaRuntimeGetVersion(&v); printf(NAME \"%d\", v); }";
        sandbox.write("Makefile", makefile).write("a.cu", source);
        let ran = exec(&sandbox, "--gpu none --archs 86-real", "make").nvcc(toolkit(release)).ok();
        ran.says("1 compiled").says("a GPU of capability 8.6 gets machine code");
        let ran = sandbox.run(sandbox.path("program")).without("LD_LIBRARY_PATH").ok();
        assert!(ran.stdout.starts_with(&format!("_gcc{}", &release[..2])), "{}", ran.stdout);
    }
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_link_never_loses_kernels_to_the_plans_list() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k() {}");
    let run = |options: &str, script: &str| {
        exec(&sandbox, &format!("--gpu none --archs 90-real {options}"), script)
    };
    // The project's own list and nvcc's default agree.
    run("", "nvcc -dc a.cu -arch=compute_75 -code=sm_75; nvcc -dlink a.o -o link.o")
        .nvcc(toolkit("13.0"))
        .ok()
        .never_says("SM Arch");
    assert_eq!(images(&sandbox, "link.o"), json!(["sm_75"]));

    let script = "nvcc -dc a.cu; nvcc -dlink -arch=sm_80 a.o -o link.o";
    run("", script).fails().says("kernels would be missing").says("--force-archs");
    assert!(!sandbox.path("link.o").exists());
    run("--force-archs", script).ok().never_says("SM Arch");

    // The object is left from the list before.
    for options in ["--gpu 8.0", "--gpu 8.0 --force-archs"] {
        let failed = exec(&sandbox, options, "nvcc -dlink a.o -o link.o").fails();
        failed.says("('sm_80') not found in 'a.o'").says("delete them");
        assert!(!sandbox.path("link.o").exists());
    }
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_makefiles_own_default_stands_and_a_feature_gets_its_target() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }");
    sandbox.write("Makefile", "CUDA_ARCH ?= -arch=sm_90a\nall:\n\tnvcc $(CUDA_ARCH) -cubin a.cu\n");
    exec(&sandbox, "--gpu 9.0", "make").ok().says("gets machine code");
    let failed = exec(&sandbox, "--gpu 9.0", "nvcc -cubin a.cu -arch=native").fails();
    failed.says("`wgmma` is on these targets: 90a").never_says("Source::new");
    exec(&sandbox, "--gpu 9.0 --force-archs --archs 90a", "nvcc -cubin a.cu -arch=native").ok();
}

#[test]
#[ignore = "needs CMake's wheel: cargo xtask test --all"]
fn full_a_cmake_project_for_a_dropped_gpu_gives_a_program_that_runs_afterwards() {
    let lists = "cmake_minimum_required(VERSION 3.24)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nproject(p CXX CUDA)\n\
                 find_package(CUDAToolkit REQUIRED)\nfind_library(M m REQUIRED)\nadd_library(own SHARED own.cpp)\n\
                 add_executable(program main.cpp)\ntarget_link_libraries(program own CUDA::cudart)\n\
                 target_link_libraries(own PRIVATE CUDA::cudart)\n\
                 set_target_properties(program PROPERTIES INSTALL_RPATH $ORIGIN/../lib)\ninstall(TARGETS program own)\n";
    let sandbox = Sandbox::new();
    sandbox.write("CMakeLists.txt", lists).write("own.cpp", "int own() { return 0; }");
    let main = "#include <cuda_runtime.h>\nint own();\nint main() { int v; return cudaRuntimeGetVersion(&v) + own(); }";
    sandbox.write("main.cpp", main);
    let cmake = wheel("cmake==4.0.2").join("cmake/data/bin/cmake");
    let configure = exec(&sandbox, "--gpu none --archs 80-real --force-archs", "\"$0\" -B build");
    configure.arg(&cmake).nvcc(toolkit("13.0")).ok().says("no CUDA source was compiled");
    sandbox.run(&cmake).args(["--build", "build"]).ok();
    sandbox.run(sandbox.path("build/program")).without("LD_LIBRARY_PATH").ok();

    let script = "\"$0\" --build build --clean-first; \"$0\" --install build --prefix installed";
    let install = exec(&sandbox, "--gpu none --archs 80-real --force-archs", script);
    install.arg(&cmake).nvcc(toolkit("13.0")).ok();
    sandbox.run(sandbox.path("installed/bin/program")).without("LD_LIBRARY_PATH").ok();
    let dynamic = sandbox.run("readelf").args(["-d", "installed/lib/libown.so"]).ok();
    dynamic.says("path: [/").never_says(":]");
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_failed_build_is_told_which_libraries_the_toolkit_lacks() {
    let (sandbox, nvcc) = (Sandbox::new(), toolkit_with("13.0", &["cublas"]));
    sandbox.write("a.c", "int main() {}").write("broken.cu", "?");
    let run = |script| exec(&sandbox, "--gpu none --archs 80", script).nvcc(&nvcc);
    run("gcc a.c -lcublas -lcufft").fails().says("lacks cufft, ").says("13.0 --with cufft`");
    run("gcc a.c -lcublas").ok().never_says("lacks");
    run("nvcc -c broken.cu").fails().never_says("lacks");
}
