//! A flag does what it does in nvcc or the host compiler, or is refused by name.
#![cfg(unix)]

use std::fs;

use crate::support::{Run, Sandbox, any_toolkit, toolkit};

const KERNEL: &str = r#"extern "C" __global__ void k(int *p) { *p = 1; }"#;

fn compile(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.cubuild(&format!("compile --archs 80 --gpu none -o out {line}"))
}

fn with_kernel() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_job_limit_changes_nothing() {
    let sandbox = with_kernel();
    compile(&sandbox, "k.cu").ok();
    for run in [
        compile(&sandbox, "--json k.cu -- -t0"),
        compile(&sandbox, "--json k.cu").env("NVCC_APPEND_FLAGS", "-t4"),
    ] {
        assert_eq!(run.ok().never_says("single-call").json()["steps_run"], 0);
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn what_would_make_the_plan_untrue_is_refused_wherever_it_hides() {
    let sandbox = with_kernel();
    sandbox.write("ptxas.txt", "--gpu-name sm_90");
    compile(&sandbox, "k.cu -- -Xptxas -arch=sm_90")
        .fails()
        .says("`-arch=sm_90`")
        .says("CUBUILD_ARCHS");
    compile(&sandbox, "k.cu -- -Xptxas -optf,ptxas.txt").fails().says("`--gpu-name`");
    compile(&sandbox, "k.cu").env("PTXAS_FLAGS", "-arch=sm_90").fails().says("PTXAS_FLAGS");
    compile(&sandbox, "k.cu").env("CXXFLAGS", "-O2 -S").fails().says("`-S`").says("CXXFLAGS");
    compile(&sandbox, "k.cu -- --version").fails().says("`--version`");
    compile(&sandbox, "k.cu -- -arch=native").fails().says("`-arch=native`");

    let source = "{ path = \"k.cu\", flags = [\"-ccbin clang++\"] }";
    sandbox.write("Cargo.toml", format!("[package.metadata.cubuild]\nfiles = [{source}]"));
    compile(&sandbox, "--manifest Cargo.toml")
        .fails()
        .says("`-ccbin`")
        .says("give it to the `Build`");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn kept_files_and_times_are_real_every_time() {
    let sandbox = with_kernel();
    for _ in 0..2 {
        compile(&sandbox, "k.cu -- --keep --time t.csv -Xcompiler -MMD").ok();
        let times = sandbox.text("t.csv");
        assert!(times.contains("ptxas") && !times.contains("@cubuild"), "{times}");
        assert!(sandbox.text("k.ptx").contains(".entry k"));
        ["t.csv", "k.ptx"].iter().for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_time_trace_is_written() {
    let sandbox = with_kernel();
    for (value, file) in [("trace", "trace.json"), ("-", "k.fatbin.json")] {
        compile(&sandbox, &format!("k.cu -- --fdevice-time-trace={value}"))
            .nvcc(toolkit("13.0"))
            .ok();
        assert!(sandbox.text(file).contains("traceEvents"));
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_dependency_flag_leaves_no_file_in_the_checkout() {
    let sandbox = with_kernel();
    compile(&sandbox, "k.cu -- -Xcompiler -MMD").ok();
    let mut names: Vec<_> =
        fs::read_dir(sandbox.dir()).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["k.cu", "out"]);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn files_of_flags_are_read_each_time() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__device__ int v[] = {A, B, C};");
    for value in [1, 2] {
        sandbox.write("nvcc.txt", format!("-DA={value}\r\n-Xcompiler @host.txt -t0"));
        sandbox
            .write("host.txt", format!("'-DB=1 + {value}'"))
            .write("cxx.txt", format!("-DC={value}"));
        compile(&sandbox, "--emit ptx a.cu -- --options-file nvcc.txt")
            .env("CXXFLAGS", "@cxx.txt")
            .ok();
        let ptx = sandbox.text("out/a.compute_80.ptx");
        let values = format!("{{{value}, 0, 0, 0, {}, 0, 0, 0, {value}", value + 1);
        assert!(ptx.contains(&values), "{ptx}");
    }
    compile(&sandbox, "a.cu -- -optf gone.txt")
        .fails()
        .says("gone.txt")
        .says("file of further flags");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_distributions_flags_give_a_library_that_any_linker_takes() {
    let sandbox = Sandbox::new();
    let source = |name: &str, body: &str| {
        format!(
            "#include <string.h>\n__global__ void {name}_k() {{}}\nextern \"C\" int {name}() {{ {name}_k<<<1, 1>>>(); {body} }}\n"
        )
    };
    sandbox.write("a.cu", source("a", "return 6;")).write("b.cu", source("b", "return 1;"));
    sandbox.write("main.c", "int a(void), b(void); int main(void) { return a() + b() != 7; }");
    let flags = "-O2 -flto=auto -ffat-lto-objects -Wall -Wextra -Wpedantic -Werror -Wp,-D_FORTIFY_SOURCE=3 \
                 -D_GLIBCXX_ASSERTIONS -fstack-clash-protection -Wformat -Werror=format-security";
    compile(&sandbox, "--emit lib a.cu b.cu").env("CXXFLAGS", flags).ok();
    assert!(sandbox.text("out/kernels.h").contains("a(void)"));
    let root = any_toolkit().ancestors().nth(2).unwrap();
    let folders = ["lib", "lib64"].map(|name| format!("-L{}", root.join(name).display()));
    for linker in ["-fno-use-linker-plugin", "-fuse-linker-plugin"] {
        let rest = "main.c out/libkernels.a -lcudart_static -lstdc++ -ldl -lrt -lpthread -o main";
        sandbox.run("cc").arg(linker).args(&folders).args(rest.split(' ')).ok();
        sandbox.run(sandbox.path("main")).ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_cpp_file_builds_if_the_host_compiler_builds_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cpp",
        "#ifdef __NVCC__\n#error not nvcc\n#endif\n\
         int f(int x) { typeof(x) y = 0; switch (x) { case 1: y++; // fall through\n default: return y; } }\n",
    );
    let run =
        || compile(&sandbox, "--emit lib a.cpp").env("CXXFLAGS", "-std=gnu++23 -Wextra -Werror");
    run().ok();
    run().nvcc(sandbox.garbled_nvcc()).ok().says("single-call mode");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_cpp_file_has_nvccs_macro_unless_it_fails_with_it() {
    let sandbox = Sandbox::new();
    // The folder's name needs a link in single-call mode.
    let build = |steps: &str, with: &str, without: &str| {
        sandbox.write("i,nc/a.h", format!("#ifdef __NVCC__\n{with}\n#else\n{without}\n#endif\n"));
        compile(&sandbox, "--emit lib a.cpp -I i,nc --name a").env("CUBUILD_STEPS", steps)
    };
    sandbox.write("a.cpp", "#include <a.h>\n");
    let holds = |name: &str| {
        let archive = sandbox.read("out/liba.a");
        String::from_utf8_lossy(&archive).contains(name)
    };
    let (nvcc, plain) = ("int under_nvcc;", "int under_gcc;");
    for steps in ["on", "off"] {
        for refusal in ["#error not nvcc", "int broken = nothing;"] {
            build(steps, refusal, plain).ok().says("compiled without");
            assert!(holds("under_gcc"));
            build(steps, nvcc, plain).ok().never_says("compiled without");
            assert!(holds("under_nvcc") && !holds("under_gcc"));
        }
        build(steps, nvcc, plain).args(["--", "-U__NVCC__"]).ok().never_says("compiled without");
        assert!(holds("under_gcc"));
        // Either way, the error is the source's own mistake.
        let (mistake, misled) = ("int a = typo;", "int a = typo; int b = misled;");
        build(steps, mistake, misled).fails().says("typo").never_says("misled");
        build(steps, misled, mistake).fails().says("typo").never_says("misled");
    }
    build("on", "int a = typo;", "#error no").fails().says("typo");
}

#[test]
#[ignore = "takes long: cargo xtask test --all"]
fn full_thrust_builds_in_a_cpp_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", "#include <thrust/complex.h>\nextern \"C\" float re() { return thrust::complex<float>(1, 2).real(); }");
    compile(&sandbox, "--emit lib a.cpp").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_runtimes_headers_of_another_release_are_noticed() {
    let sandbox = Sandbox::new();
    let plan = sandbox.cubuild("plan --gpu none --json").ok().json();
    let own = plan["toolkit"]["version"].as_str().unwrap();
    let major: u32 = own.split('.').next().unwrap().parse().unwrap();
    sandbox.write("a.cpp", "#include <cuda_runtime_api.h>\nint version = CUDART_VERSION;");
    for nvcc in [any_toolkit(), &sandbox.garbled_nvcc()] {
        let with = |number: u32| {
            sandbox
                .write("other/cuda_runtime_api.h", format!("#define CUDART_VERSION  {number}\n"));
            compile(&sandbox, "--emit lib a.cpp -I other").nvcc(nvcc)
        };
        with(11080).fails().says("CUDA 11.8").says(&format!("CUDA {own}"));
        with(major * 1000 + 990).ok().says("warning").says(&format!("CUDA {major}.99"));
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_the_real_headers_of_another_major_are_refused() {
    let sandbox = with_kernel();
    let folder = toolkit("13.0").with_file_name("../include");
    compile(&sandbox, "k.cu -I")
        .arg(folder)
        .nvcc(toolkit("12.9"))
        .fails()
        .says("CUDA 12.9")
        .says("CUDA 13.0");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn no_host_flag_is_lost_without_a_word() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#ifdef __OPTIMIZE__\n#error optimised\n#endif\n");
    compile(&sandbox, "--emit lib a.c").fails().says("optimised");
    compile(&sandbox, "--emit lib a.c -- -O0 -Xcompiler -fstack-usage")
        .ok()
        .says("`-fstack-usage` writes");
    compile(&sandbox, "--emit lib a.c -- -Xcompiler stray")
        .fails()
        .says("stray")
        .never_says("#define");
}
