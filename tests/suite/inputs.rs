//! Whatever a tool read is an input: to the cache in both modes, and to Cargo.
#![cfg(unix)]

use std::time::Duration;
use std::{fs, thread};

use crate::support::{Project, Run, Sandbox, any_toolkit};

const MODES: [&str; 2] = ["on", "off"];

fn compile(sandbox: &Sandbox, steps: &str, line: &str) -> Run {
    sandbox
        .cubuild(&format!("compile --archs 80 --gpu none -o out {line}"))
        .env("CUBUILD_STEPS", steps)
}

/// The file's text, once Cargo's clock can tell it from the last build.
fn save(project: &Project, path: &str, text: &str) {
    thread::sleep(Duration::from_millis(50));
    project.write(path, text);
}

fn device_library(sandbox: &Sandbox, path: &str, value: u32) {
    sandbox.write("e.cu", format!("__device__ int ext() {{ return {value}; }}")).write(path, "");
    fs::remove_file(sandbox.path(path)).unwrap();
    sandbox.run(any_toolkit()).args(["-lib", "-rdc=true", "-arch=sm_80", "e.cu", "-o", path]).ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_device_library_in_any_spelling() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        r#"__device__ int ext(); extern "C" __global__ void k(int *p) { *p = ext(); }"#,
    );
    let link = |flags: &&str| {
        let run = compile(&sandbox, "on", &format!("--rdc a.cu -- {flags}"));
        run.env("LIBRARY_PATH", sandbox.path("b")).ok();
        sandbox.read("out/kernels.fatbin")
    };
    let spellings =
        ["-La -Lb -le", "--library-path=a,b --library e", "-Xnvlink -Lb,-le", "b/libe.a", "-le"];
    device_library(&sandbox, "b/libe.a", 1);
    let first = spellings.each_ref().map(link);
    device_library(&sandbox, "b/libe.a", 2);
    let second = spellings.each_ref().map(link);
    assert!(first.iter().zip(&second).all(|(first, second)| first != second));
    assert_eq!(
        compile(&sandbox, "on", "--json --rdc a.cu -- -La -Lb -le").ok().json()["steps_run"],
        0
    );

    fs::create_dir(sandbox.path("a")).unwrap();
    device_library(&sandbox, "a/libe.a", 1);
    assert!(link(&spellings[0]) == first[0], "a library in an earlier folder was missed");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_time_in_a_define() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "char stamp[] = STAMP;");
    let stamp = |line: &str| {
        compile(&sandbox, "on", &format!("--emit lib a.c {line}")).ok();
        sandbox.read("out/libkernels.a")
    };
    let lines = ["-DSTAMP=__TIME__", "-- -Xcompiler -DSTAMP=__TIME__"];
    let first = lines.map(stamp);
    thread::sleep(Duration::from_millis(1100));
    assert!(first.iter().zip(lines.map(stamp)).all(|(first, second)| *first != second));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn what_the_assembler_reads_however_its_directive_is_put_together() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", r#"__asm__(".section .rodata\n.inc" "lude \"t.s\"\n.text");"#);
    for nvcc in [any_toolkit(), &sandbox.garbled_nvcc()] {
        for mark in ["MARK_OLD", "MARK_NEW"] {
            sandbox.write("t.s", format!(".ascii \"{mark}\"\n"));
            compile(&sandbox, "on", "--emit lib a.c").nvcc(nvcc).ok();
            assert!(sandbox.text("out/libkernels.a").contains(mark));
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn comments_that_go_into_the_ptx() {
    let sandbox = Sandbox::new();
    for word in ["OLD", "NEW"] {
        sandbox.write("a.cu", format!("__global__ void k(int *p) {{ *p = 1; }} // {word}\n"));
        compile(&sandbox, "on", "--emit ptx a.cu -- -lineinfo -src-in-ptx").ok();
        assert!(sandbox.text("out/a.compute_80.ptx").contains(word));
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_file_that_a_tools_own_flag_names() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k(float *p) { *p = p[1] * p[2] + p[3]; }");
    let build = |text: &str| {
        sandbox.write("ptxas.txt", text);
        let ran = compile(&sandbox, "on", "--json a.cu -- -Xptxas --options-file=ptxas.txt").ok();
        (sandbox.read("out/a.fatbin"), ran.json()["steps_run"] == 0)
    };
    let [first, second, again] = ["-O3", "-O0", "-O3"].map(build);
    assert!(first.0 != second.0 && first.0 == again.0 && again.1);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_header_that_appears_in_a_folder_of_a_flag_or_a_variable() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "#include <v.h>\n__device__ int v = V;").write("last/v.h", "#define V 1");
    for steps in MODES {
        let value = || {
            let line = "--emit ptx a.cu -- -Xcompiler -Iflag -isystem last";
            compile(&sandbox, steps, line).env("CPATH", "variable").ok();
            sandbox.text("out/a.compute_80.ptx")
        };
        assert!(value().contains("v = 1"));
        for (folder, number) in [("variable", 2), ("flag", 3)] {
            sandbox.write(format!("{folder}/v.h"), format!("#define V {number}"));
            assert!(value().contains(&format!("v = {number}")), "{folder}, steps {steps}");
        }
        ["variable", "flag"].iter().for_each(|it| fs::remove_dir_all(sandbox.path(it)).unwrap());
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_cargo_sees_probed_headers_embedded_files_and_files_of_flags() {
    let build =
        r#"cubuild::Build::new().file("k/a.c").flag("-optf data/flags.txt").static_lib("k");"#;
    let project = Project::new("inputs", build);
    project.write(
        "k/a.c",
        r#"#if __has_include("fast.h")
           #define FAST 100
           #else
           #define FAST 0
           #endif
           __asm__(".section .rodata\nblob: .incbin \"data/t.bin\"\n.text");
           extern const char blob[] __attribute__((visibility("hidden")));
           int entry(void) { return FAST + blob[0] + MORE; }"#,
    );
    let main =
        r#"extern "C" { fn entry() -> i32; } fn main() { print!("{}", unsafe { entry() }); }"#;
    project.write("src/main.rs", main).write("k/fast.h", "");
    project.write("data/t.bin", "A").write("data/flags.txt", "-DMORE=0");
    let answer = || project.cargo("run").ok().stdout;
    assert_eq!(answer(), "165");
    fs::remove_file(project.path("k/fast.h")).unwrap();
    assert_eq!(answer(), "65");
    save(&project, "data/t.bin", "B");
    assert_eq!(answer(), "66");
    save(&project, "data/flags.txt", "-DMORE=1000");
    assert_eq!(answer(), "1066");
    project.cargo("run").ok().never_says("Compiling");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_script_that_survives_a_bad_header_runs_again_when_it_is_mended() {
    let build = r#"let built = cubuild::Build::new().file("k/a.c").try_static_lib("k");
                   println!("cargo::warning=built: {}", built.is_ok());"#;
    let project = Project::new("mended", build);
    project.write("k/a.c", "#include \"../common/x.h\"").write("common/x.h", "int x = ;");
    project.cargo("build").ok().says("built: false");
    save(&project, "common/x.h", "int x;");
    project.cargo("build").ok().says("built: true");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn an_outdated_precompiled_header_is_not_used_and_the_assemblers_flags_are_read() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.cpp", "#include \"p.h\"\nconst char *m = M;")
        .write("p.h", "#define M \"TEXT_OLD\"");
    sandbox.run("g++").args("-fPIC -O3 -x c++-header p.h -o p.h.gch".split(' ')).ok();
    sandbox.write("p.h", "#define M \"TEXT_NEW\"");
    for symbol in ["SYMBOL_OLD", "SYMBOL_NEW"] {
        sandbox.write("as.txt", format!("--defsym {symbol}=1"));
        compile(&sandbox, "on", "--emit lib a.cpp").env("CXXFLAGS", "-Wa,@as.txt").ok();
        let library = sandbox.text("out/libkernels.a");
        assert!(library.contains("TEXT_NEW") && library.contains(symbol));
    }
}

#[test]
#[ignore = "needs clang: cargo xtask test --all"]
fn full_what_clangs_assembler_reads() {
    let sandbox = Sandbox::new();
    let source = r#"__asm__(".section .rodata\n.INC" "BIN \"t.bin\"\n.text");"#;
    for (name, steps) in [("a.c", "on"), ("a.cu", "on"), ("a.cu", "off")] {
        for mark in ["MARK_OLD", "MARK_NEW"] {
            sandbox.write(name, source).write("t.bin", mark);
            compile(&sandbox, steps, &format!("--emit lib {name}"))
                .env("NVCC_CCBIN", "clang++")
                .ok();
            assert!(sandbox.text("out/libkernels.a").contains(mark), "{name}, steps {steps}");
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_odd_path_keeps_its_name_in_single_call_mode() {
    let sandbox = Sandbox::new();
    for path in ["k d/a b.cu", "k$d/a,b.cu"] {
        sandbox.write(path, "#warning here\nconst char *file = __FILE__;");
        compile(&sandbox, "off", "--emit lib")
            .arg(path)
            .ok()
            .says(&format!("{path}:1"))
            .never_says("scratch-");
        let library = sandbox.text("out/libkernels.a");
        assert!(library.contains(path) && !library.contains("scratch-"), "{path}");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_link_that_gcc_hides_and_a_probe_in_a_macro() {
    let sandbox = Sandbox::new();
    let source = "#include <library/v.h>\n__device__ int v = V;";
    let asks = "#if HAS\n__device__ int v = 2;\n#else\n__device__ int v = 1;\n#endif";
    sandbox.write("a.cu", source).write("s/b.cu", format!("#include \"../d/h.h\"\n{asks}"));
    sandbox.write("d/h.h", "#ifndef HAS\n#define HAS __has_include(\"z.h\")\n#endif");
    sandbox.write("s/c.cu", asks).write("include/other.h", "");
    for number in [1, 2] {
        sandbox.write(format!("{number}/v.h"), "#include \"inner.h\"");
        sandbox.write(format!("{number}/inner.h"), format!("#define V {number}"));
    }
    for (steps, number) in MODES.into_iter().flat_map(|steps| [(steps, 1), (steps, 2)]) {
        sandbox.run("ln").args(["-sfn", &format!("../{number}"), "include/library"]).ok();
        sandbox.write("s/z.h", "");
        if number == 1 {
            fs::remove_file(sandbox.path("s/z.h")).unwrap();
        }
        let run = compile(&sandbox, steps, "--emit ptx a.cu s/b.cu -- -isystem");
        run.arg(sandbox.path("include")).ok();
        let ptx = ["a", "b"].map(|stem| sandbox.text(format!("out/{stem}.compute_80.ptx")));
        compile(&sandbox, steps, "--emit ptx s/c.cu -DHAS=__has_include(\"z.h\")").ok();
        for ptx in ptx.iter().chain([&sandbox.text("out/c.compute_80.ptx")]) {
            assert!(ptx.contains(&format!("v = {number}")), "steps {steps}: {ptx}");
        }
    }
}

#[test]
#[ignore = "needs CUDA 13.0: cargo xtask test --all"]
fn full_the_variable_that_chooses_nvvm() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k() {}");
    let ptx = |steps, nvvm| {
        let run = compile(&sandbox, steps, "--emit ptx a.cu").nvcc(crate::support::toolkit("13.0"));
        run.env("NV_NVVM_VERSION", nvvm).ok();
        sandbox.text("out/a.compute_80.ptx")
    };
    assert_eq!(ptx("on", "nvvm-latest"), ptx("off", "nvvm-latest"));
    assert_ne!(ptx("on", "nvvm-latest"), ptx("on", "nvvm70"));
}
