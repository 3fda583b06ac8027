//! Real toolkits in the states that break builds. Where there is a hint, the test follows it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::support::{Ran, Sandbox, any_toolkit, linked_copy, matches, toolkit};

const KERNEL: &str = "extern \"C\" __global__ void fill(int *x) { *x = 1; }\n";
const WGMMA: &str = "__global__ void fence() {\n#if __CUDA_ARCH__ >= 900\nasm volatile(\"wgmma.fence.sync.aligned;\");\n#endif\n}\n";

fn with_kernel() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNEL);
    sandbox
}

/// The hint's text from `start` to the end of that word.
fn hinted<'a>(ran: &'a Ran, start: &str) -> &'a str {
    let [word] =
        matches(&format!(r"{}([^ \n`]*)", regex::escape(start)), &ran.says(start).stderr)[0];
    word
}

fn root(nvcc: &Path) -> PathBuf {
    nvcc.parent().unwrap().parent().unwrap().to_owned()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_lone_link_to_nvcc_works() {
    let sandbox = with_kernel();
    symlink(any_toolkit(), sandbox.path("nvcc")).unwrap();
    sandbox
        .bare("compile a.cu --archs 80")
        .env("PATH", format!("{}:/usr/bin:/bin", sandbox.dir().display()))
        .ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn an_smi_that_never_answers_does_not_stop_the_build() {
    let sandbox = Sandbox::new();
    sandbox.script("bin/nvidia-smi", "exec sleep 40");
    let ran = sandbox
        .cubuild("plan")
        .env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()))
        .ok();
    ran.says("no answer").says("portable");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_cuda_home_beats_path_and_doctor_shows_both() {
    let path = format!("{}:/usr/bin:/bin", toolkit("12.8").parent().unwrap().display());
    let sandbox = Sandbox::new();
    let doctor = |line: &str| {
        sandbox.bare(line).env("PATH", &path).env("CUDA_HOME", root(&toolkit("13.0"))).ok()
    };
    doctor("doctor --gpu none").says("* CUDA 13.0").says("CUDA 12.8").says("from PATH");
    let report = doctor("doctor --gpu 9.0 --json").json();
    assert_eq!(
        (&report["toolkit"]["version"], &report["toolkit"]["ptxas_version"]),
        (&"13.0".into(), &"13.0".into())
    );
    assert_eq!(report["problems"], serde_json::json!([]));
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_toolkit_that_lacks_the_target_points_to_one_that_has_it() {
    let sandbox = with_kernel();
    let path = format!("{}:/usr/bin:/bin", toolkit("13.0").parent().unwrap().display());
    let compile = || {
        sandbox
            .bare("compile a.cu --gpu none")
            .env("PATH", &path)
            .env("CUDA_HOME", root(&toolkit("12.8")))
    };
    let ran = compile().env("CUDAARCHS", "90;121").fails();
    ran.says("CUDA 12.8 cannot build `sm_121`").says("CUDAARCHS=\"90;121\"").says("from CUDA_HOME");
    compile().env("CUDAARCHS", "90;121").nvcc(hinted(&ran, "CUBUILD_NVCC=")).ok();
    compile().env("CUDAARCHS", hinted(&ran, "or ask for `")).ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_hints_for_a_missing_gpu_and_a_bad_variable_work() {
    let sandbox = with_kernel();
    let ran = sandbox.cubuild("compile a.cu --gpu none").env("CUBUILD_ARCHS", "native").fails();
    sandbox
        .cubuild("compile a.cu --gpu none")
        .env("CUBUILD_ARCHS", hinted(&ran, "`CUBUILD_ARCHS="))
        .ok();
    let path = format!("{}:/usr/bin:/bin", any_toolkit().parent().unwrap().display());
    let compile =
        || sandbox.bare("compile a.cu --archs 80").env("PATH", &path).env("CUDA_HOME", "/nowhere");
    let ran = compile().fails();
    compile().nvcc(hinted(&ran, "CUBUILD_NVCC=")).ok();
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_front_end_from_another_release_is_refused() {
    let sandbox = with_kernel();
    let mixed = linked_copy(&root(&toolkit("13.0")), &sandbox.path("mixed"));
    fs::remove_dir_all(mixed.join("nvvm")).unwrap();
    symlink(root(&toolkit("13.5")).join("nvvm"), mixed.join("nvvm")).unwrap();
    let ran = sandbox
        .bare("compile a.cu --archs 80 --emit ptx -o out")
        .nvcc(mixed.join("bin/nvcc"))
        .fails();
    ran.says("13.5").says("13.0").says("cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0");
    assert!(!sandbox.path("out").exists());
    assert_eq!(sandbox.bare("doctor").nvcc(mixed.join("bin/nvcc")).fails().code, Some(1));
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_wheels_without_cccl_name_the_package() {
    let sandbox = Sandbox::new();
    let bare = linked_copy(&root(&toolkit("13.0")), &sandbox.path("bare"));
    for folder in ["include/cccl", "include/nv"] {
        let _ = fs::remove_dir_all(bare.join(folder));
    }
    sandbox.write("a.cu", "#include <cuda_fp16.h>\n");
    for line in ["compile a.cu --archs 80", "doctor --gpu none"] {
        sandbox
            .bare(line)
            .nvcc(bare.join("bin/nvcc"))
            .fails()
            .says("nv/target")
            .says("nvidia-cuda-cccl");
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_glibc_that_disagrees_is_not_blamed_on_the_compiler() {
    // What glibc 2.42 adds to the headers of this system.
    let sandbox = with_kernel();
    sandbox.write("glibc/features.h", "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 42\n#undef __GLIBC_USE_ISOC23\n#define __GLIBC_USE_ISOC23 1\n");
    sandbox.write("glibc/math.h", "#include_next <math.h>\n#include <bits/new/mathcalls.h>\n");
    sandbox.write("glibc/bits/new/mathcalls.h", "#pragma once\nextern \"C\" double cospi(double) noexcept(true);\nextern \"C\" double rsqrt(double) noexcept(true);\n");
    let compile =
        |release: &str| sandbox.bare("compile a.cu --archs 80 -I glibc").nvcc(toolkit(release));
    for (release, function) in [("12.8", "cospi"), ("13.0", "rsqrt")] {
        let ran = compile(release).fails();
        ran.says(function).says("another host compiler will not help");
        compile(hinted(&ran, "cubuild toolkit install ")).ok();
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_named_host_compiler_is_used_on_every_toolkit() {
    let sandbox = with_kernel();
    let wrapper = sandbox.script("bin/my-g++", "exec g++ -DTHROUGH_WRAPPER \"$@\"");
    sandbox.write("a.cu", "#ifndef THROUGH_WRAPPER\n#error\n#endif\n");
    for (release, name) in
        [("12.6", "CUDAHOSTCXX"), ("12.8", "NVCC_CCBIN"), ("13.0", "CUDAHOSTCXX")]
    {
        sandbox
            .bare("compile a.cu --archs 80")
            .nvcc(toolkit(release))
            .env(name, &wrapper)
            .env("CXX", "g++")
            .ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn host_flags_reach_the_host_compiler_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "#if !defined(__CHAR_UNSIGNED__) || !defined(__PIC__) || defined(__PIE__) || FROM_FLAGS != 2\n#error\n#endif\n");
    let compile = sandbox
        .cubuild("compile a.cu --archs 80 --emit lib")
        .env("CXX", "ccache g++ -funsigned-char");
    compile.env("CXXFLAGS", "-Wp,-DFROM_FLAGS=2 -Wall -std=gnu++17").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn an_undeclared_feature_gets_ptxas_text_and_a_hint_that_works() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("a.cu", WGMMA).cubuild("compile a.cu --archs 90").fails();
    ran.says("Instruction 'wgmma.fence' not supported on .target 'sm_90'");
    sandbox.cubuild("compile a.cu --archs 90 --requires").arg(hinted(&ran, "--requires ")).ok();
    let [guard] = matches("with `#if ([^`]*)`", &ran.stderr)[0];
    sandbox.write(
        "a.cu",
        format!("#include <cubuild/target.h>\n{}", WGMMA.replace("__CUDA_ARCH__ >= 900", guard)),
    );
    sandbox.cubuild("compile a.cu --archs 80;90;90a").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn ptx_that_ships_alone_is_assembled_first() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", WGMMA);
    for options in
        ["--emit ptx --archs 90", "--archs 90-virtual", "--emit lib --archs 80;90-virtual"]
    {
        sandbox.cubuild(&format!("compile a.cu -o out {options}")).fails().says("wgmma.fence");
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_users_ptx_with_a_suffix_says_what_it_needs() {
    let sandbox = with_kernel();
    let compile = |line: &str| sandbox.bare(line).nvcc(toolkit("13.0"));
    compile("compile a.cu --emit ptx --archs 121a").ok();
    let ran = compile("compile a.compute_121a.ptx --archs 121").fails();
    ran.says("`.target sm_121a`").never_says("requires(");
    compile("compile a.compute_121a.ptx --archs").arg(hinted(&ran, "ask for `")).ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn odd_text_arrives_intact() {
    let sandbox = Sandbox::new();
    let (folder, include) = ("a, b$HOME 'c' \"é\"", "in,c $x's \"ü\"");
    let source = format!("{folder}/k $(x),1.cu");
    sandbox
        .write(format!("{folder}/beside.h"), "#define BESIDE 1\n")
        .write(format!("{include}/far.h"), "#define FAR 2\n");
    sandbox.write(&source, r#"
        #include "beside.h"
        #include <far.h>
        #define TEXT(...) #__VA_ARGS__
        #define OF(...) TEXT(__VA_ARGS__)
        constexpr bool same(const char *a, const char *b) { return *a == *b && (!*a || same(a + 1, b + 1)); }
        static_assert(same(OF(COMMA), "a,b") && same(OF(DOLLAR), "a$b") && same(QUOTED, "it's\n `x` é") && ADD(BESIDE, FAR) == 3, "");
        static_assert(same(HOST, "x, 'y' $z\\"), "");
        extern "C" __global__ void fill(int *x) { *x = 1; }"#);
    let wrapper = sandbox.garbled_nvcc();
    for (nvcc, emit) in
        [(any_toolkit(), "fatbin"), (any_toolkit(), "lib"), (&wrapper, "fatbin"), (&wrapper, "lib")]
    {
        let defines = ["COMMA=a,b", "DOLLAR=a$b", "QUOTED=\"it's\\n `x` é\"", "ADD(a,b)=a + b"]
            .map(|define| format!("-D{define}"));
        let compile = sandbox
            .bare("compile --archs 80 --emit")
            .args([emit, &source, "-I", include, "-o", "out, $dir"])
            .args(defines);
        let ran = compile
            .env("CXXFLAGS", r#"-DHOST="\"x, 'y' \$z\\\\\"""#)
            .env("TMPDIR", sandbox.path(folder))
            .nvcc(nvcc)
            .ok();
        assert_eq!(ran.holds("single-call mode"), nvcc == wrapper);
        assert!(sandbox.path(ran.stdout.trim_end()).is_file());
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn sources_as_editors_save_them() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "a.CU",
            format!("\u{feff}// größe\r\n#include \"b.h\"\r\n{}", KERNEL.replace('\n', "\r\n")),
        )
        .write("b.h", "\u{feff}#pragma once\r\n");
    sandbox.cubuild("compile a.CU --archs 80 --emit LIB").ok();
    sandbox
        .write("wide.cu", [0xff, 0xfe, b'/', 0])
        .cubuild("compile wide.cu")
        .fails()
        .says("UTF-16");
}

#[test]
fn bad_settings_are_refused_before_any_toolkit_is_needed() {
    let sandbox = with_kernel();
    sandbox.write("b.h", "").write("c.cpp", "");
    for (args, expected) in [
        (&["aa.cu"][..], "did you mean `a.cu`?"),
        (&["b.h"], "headers are found by"),
        (&["c.cpp"], "static_lib"),
        (&["."], "is a folder"),
        (&[], "no source"),
        (&["*.cu"], "cannot watch"),
        (&["*/a*.cu"], "is not understood"),
        (&["a.cu", "-DA=1\ncargo:rustc-cfg=x"], "line break"),
        (&["a.cu", "-D", "1A"], "cannot name a macro"),
        (&["a.cu", "--requires", "wgma"], "`wgmma`"),
        (&["a.cu", "--min-arch", "8"], "--min-arch"),
        (&["a.cu", "--cuda", "new"], ">=12.8"),
        (&["a.cu", "--gpu", "none", "--gpu", "8.6"], "either"),
        (&["a.cu", "--rdc", "--emit", "ptx"], "keep them apart"),
        (&["a.cu", "--", "-o", "x"], "cubuild chooses"),
        (&["a.cu", &format!("-DA={}", "x".repeat(100_001))], "limit"),
    ] {
        sandbox.bare("compile").args(args).nvcc("/nowhere").fails().says(expected);
    }
    sandbox.bare("plan").env("CUBUILD_CACHE", "maybe").fails().says("CUBUILD_CACHE");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn diagnostics_arrive_whole_and_once() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void a() { int idle; }\n");
    for _cold_then_cached in 0..2 {
        let ran = sandbox.cubuild("compile a.cu --archs 80;90 --emit lib").ok();
        assert_eq!(
            ran.stderr.matches("a.cu(1): warning #177-D: variable \"idle\"").count(),
            1,
            "{}",
            ran.stderr
        );
    }
    let before = sandbox.read("libkernels.a");
    sandbox.write("a.cu", "__global__ void a() { first; }\n__global__ void b() { second; }\n");
    let ran = sandbox.cubuild("compile a.cu --archs 80;90 --emit lib").fails();
    ran.says("a.cu(1): error: identifier \"first\" is undefined")
        .says("a.cu(2): error")
        .says("2 errors detected");
    assert_eq!(sandbox.read("libkernels.a"), before);
}

/// Each run of the compiler holds a folder for a while, and notes whether another had it.
fn overlaps(sandbox: &Sandbox, run: impl Fn(&Path)) -> bool {
    let (held, seen) = (sandbox.path("held"), sandbox.path("seen"));
    let pause = Duration::from_millis(300).as_secs_f32();
    let body = format!(
        "case \"$*\" in *.ii*) if mkdir {held:?}; then sleep {pause}; rmdir {held:?}; else touch {seen:?}; fi;; esac 2>/dev/null\nexec g++ \"$@\""
    );
    run(&sandbox.script("bin/slow-g++", &body));
    fs::remove_file(seen).is_ok()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn cargos_job_limit_holds() {
    let project = crate::support::Project::new(
        "job-limit",
        r#"cubuild::Build::new().files(["a.cu", "b.cu"]).fatbin("kernels");"#,
    );
    project.write("a.cu", KERNEL).write("b.cu", KERNEL);
    for (jobs, expected) in [(1, false), (3, true)] {
        let build = |compiler: &Path| {
            let cargo = project
                .cargo(&format!("build -j{jobs}"))
                .env("CUBUILD_ARCHS", "75;80;90")
                .env("CUBUILD_CHECK", "off");
            cargo.env("NVCC_CCBIN", compiler).env("CXXFLAGS", format!("-DJOBS={jobs}")).ok();
        };
        assert_eq!(overlaps(&project, build), expected);
    }
}
