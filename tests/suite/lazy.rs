//! `link_lazily`. A small library stands in for NVIDIA's where a test must choose what it exports.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};

use cubuild::Cudart;
use cubuild::internals::Libraries;
use cubuild::internals::detect::{Facts, Given, saved};

use crate::support::{Project, REPOSITORY, Sandbox, toolkit_with};

const X86_64: &str = "x86_64-unknown-linux-gnu";
const AARCH64: &str = "aarch64-unknown-linux-gnu";

fn data(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/data/lazy").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(data(name)).unwrap()
}

/// Builds the stand-in in `nccl/lib`, and a release with one function less in `older`.
fn install_library(sandbox: &Sandbox, compiler: &str) {
    sandbox.write("nccl/include/nccl.h", text("nccl.h"));
    for (folder, define) in [("nccl/lib", "-DNEWER"), ("older", "-DOLDER")] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        let flags = "-shared -fPIC -Inccl/include -Wl,-soname,libnccl.so.2";
        let compile = sandbox.run(compiler).args(flags.split(' ')).arg(data("library.cpp"));
        compile.args([define, "-o", &format!("{folder}/libnccl.so.2")]).ok();
    }
}

/// The linker's arguments for `library`, from a toolkit whose folders are the stand-in's.
fn stubs(sandbox: &Sandbox, library: &str, target: &str, compiler: &str) -> Result<String, String> {
    let path = format!("{REPOSITORY}/tests/data/facts-1.json");
    let Facts { mut cargo, mut candidates, .. } =
        saved::open(path.as_ref(), &Given::default()).unwrap();
    let toolkit = candidates[0].toolkit.as_mut().unwrap();
    (toolkit.include, toolkit.lib) = (vec![data("")], vec![sandbox.path("nccl/lib")]);
    let host = toolkit.host.as_mut().unwrap();
    (host.program, host.archiver) = (compiler.into(), vec!["ar".to_owned()]);
    (cargo.target, cargo.host) = (target.to_owned(), X86_64.to_owned());
    cargo.cxx_flags = ["-flto", "-std=c++11", "-Werror", "-Wall"].map(String::from).into();
    let names = [library.to_owned()];
    let wanted = Libraries {
        own: None,
        rdc: false,
        cudart: Cudart::None,
        others: &names,
        lazy: &names,
        whole_archive: false,
        rpath: true,
    };
    let lines = wanted.directives(&sandbox.path("out"), toolkit, &cargo, &[]);
    let argument = |line: &String| match line.split_once("=native=") {
        Some((_, folder)) => format!("-L{folder}"),
        None => format!("-l{}", line.rsplit('=').next().unwrap()),
    };
    Ok(lines.map_err(|error| error.to_string())?.iter().map(argument).collect::<Vec<_>>().join(" "))
}

/// `emulator` is the command that runs the target's programs.
fn check_calls(target: &str, compiler: &str, emulator: &str) {
    let sandbox = Sandbox::new();
    install_library(&sandbox, compiler);
    let stubs = stubs(&sandbox, "nccl", target, compiler).unwrap();
    let link = sandbox.run(compiler).arg(data("caller.cpp")).args(stubs.split(' '));
    link.args("-Inccl/include -pthread -Wl,--fatal-warnings -o caller".split(' ')).ok();
    let call = |what: &str, folder: &str| {
        let run = sandbox.run("env").args(emulator.split_whitespace()).args(["./caller", what]);
        run.env("LD_LIBRARY_PATH", sandbox.path(folder))
    };
    for (what, expected) in [
        ("many", "1043445.5 1043445.5 "),
        ("variadic", "1013.5 1013.5 "),
        ("large", "6 6 "),
        ("wide", if target == X86_64 { "5.0 5.0 " } else { "" }),
        ("threads", "0 16"),
        ("codes", "0 7 its own text"),
    ] {
        assert_eq!(call(what, "nccl/lib").ok().stdout, expected, "{what}");
    }
    assert_eq!(call("codes", "older").ok().stdout, "5 7 its own text");
    // A machine that has the real library cannot show its absence, but can one that does not load.
    sandbox.write("broken/libnccl.so.2", "");
    assert_eq!(call("threads", "broken").ok().stdout, "32 0");
    assert_eq!(call("buffer", "broken").ok().stdout, "/");
    call("codes", "broken").ok().says("2 0 ").says("libnccl.so.2: file too short");
    for (what, function) in [("free", "`ncclFree`"), ("many", "`ncclMany`")] {
        let stopped = call(what, "broken").output();
        assert!(stopped.says(function).says("has no error code").code != Some(0));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs a C++ compiler: cargo xtask test"]
fn every_call_arrives_whole_or_says_why_not() {
    check_calls(X86_64, "g++", "");
}

#[test]
#[ignore = "needs clang, a cross compiler and QEMU: cargo xtask test --all"]
fn full_calls_arrive_on_aarch64_with_clang_and_without_xsave() {
    check_calls(AARCH64, "aarch64-linux-gnu-g++", "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    check_calls(X86_64, "clang++", "qemu-x86_64 -cpu Nehalem");
}

#[test]
fn what_cannot_be_lazy_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("nccl/lib/libcublas_static.a", "").write("nccl/lib/libcufft.so.12", "\x7fELF");
    for (library, target, expected) in [
        ("cuda", "x86_64-pc-windows-msvc", "lazily for `x86_64-pc-windows-msvc`"),
        ("cuda", "x86_64-unknown-linux-musl", "lazily for `x86_64-unknown-linux-musl`"),
        ("cuda", "powerpc64le-unknown-linux-gnu", "use `link(\"cuda\")`"),
        ("cudart", X86_64, "starts without a driver"),
        ("cublas_static", X86_64, "is a static library"),
        ("cufft", X86_64, "libcufft.so.12` is damaged"),
        ("curand", X86_64, "--with curand"),
    ] {
        let error = stubs(&sandbox, library, target, "g++").unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit, and a minute: cargo xtask test --all"]
fn full_crates_share_a_library_under_each_linker() {
    let project = Project::new("lazy-crates", "");
    install_library(&project, "g++");
    let calls =
        "#include <nccl.h>\nextern \"C\" int NAME() { int n = 0; return ncclInit(&n) * 10 + n; }";
    for (name, link) in [("first", "link_lazily"), ("second", "link_lazily"), ("plain", "link")] {
        let manifest = format!(
            "[package]\nname = \"lazy-{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\
             [build-dependencies]\ncubuild = {{ path = {REPOSITORY:?}, features = [\"config\"] }}"
        );
        let build = format!(
            r#"cubuild::Build::new().file("a.cpp").define("NAME", "{name}").{link}("nccl")"#
        );
        // The second crate's stubs differ from the first's, and two of its outputs ask for them.
        let script = match name {
            "second" => format!(
                r#"std::env::set_var("CXXFLAGS", "-DVERSION=2"); {build}.static_lib("{name}");
                   {build}.define("second", "unused").static_lib("again");"#
            ),
            _ => format!(r#"{build}.static_lib("{name}");"#),
        };
        project.write(format!("{name}/Cargo.toml"), manifest).write(format!("{name}/a.cpp"), calls);
        project.write(format!("{name}/build.rs"), format!("fn main() {{ {script} }}"));
        let module = format!(r#"include!(concat!(env!("OUT_DIR"), "/{name}.rs"));"#);
        project.write(format!("{name}/src/lib.rs"), module);
    }
    let dependency = |name| format!("lazy-{name} = {{ path = \"{name}\" }}\n");
    project.manifest(
        "",
        &format!("[dependencies]\n{}", ["first", "second", "plain"].map(dependency).concat()),
    );
    let main = r#"extern "C" { fn ncclNewer() -> i32; }
        fn main() { unsafe {
            let calls = [lazy_plain::plain(), lazy_first::first(), lazy_second::second(), ncclNewer()];
            print!("{calls:?} {} {}", lazy_first::load_nccl().is_ok(), lazy_second::load_nccl().is_ok());
        } }"#;
    project.write("src/main.rs", main).write("broken/libnccl.so.2", "");
    let cargo = |line: &str| project.cargo(line).env("NCCL_ROOT", project.path("nccl"));
    // Cargo shows a program the build machine's copy, and nothing else does.
    assert_eq!(cargo("run").ok().never_says("warning").stdout, "[1, 1, 1, 0] true true");
    let program = project.target_dir().join("debug/lazy-crates");
    for flags in ["", "-Clink-arg=-fuse-ld=bfd", "-Clink-arg=-fuse-ld=gold"] {
        cargo(&format!("rustc -- {flags}")).ok();
        let run = |folder| project.run(&program).env("LD_LIBRARY_PATH", project.path(folder)).ok();
        assert_eq!(run("older").stdout, "[1, 1, 1, 5] true true", "{flags}");
        assert_eq!(run("broken").stdout, "[20, 20, 20, 2] false false", "{flags}");
        let dynamic = project.run("readelf").args(["-dW", "--dyn-syms"]).arg(&program).ok();
        dynamic.never_says("nccl").never_says("PATH");
    }
}

#[test]
#[ignore = "needs cuBLAS: cargo xtask test --all"]
fn full_a_program_starts_without_the_driver_and_cublas() {
    let project = Project::new("lazy-norm", "");
    project.write("build.rs", text("build.rs"));
    project.write("norm.cu", text("norm.cu")).write("src/main.rs", text("main.rs"));
    let nvcc = toolkit_with("13.0", &["cublas"]);
    let cargo = |line| project.bare_cargo(line).nvcc(&nvcc).env("CUBUILD_ARCHS", "90");
    cargo("run").ok().never_says("warning").says("cuBLAS: Ok");

    let program = project.target_dir().join("debug/lazy-norm");
    project.write("broken/libcuda.so.1", "").write("broken/libcublas.so.13", "");
    let ran = project.run(&program).env("LD_LIBRARY_PATH", project.path("broken")).ok();
    ran.says("libcuda.so.1: file too short").says("libcublas.so.13: file too short");
    ran.says("sum: -100\ncublasCreate: 1\n").never_says("100 is \"\"");
    let root = nvcc.ancestors().nth(2).unwrap().as_os_str().as_encoded_bytes();
    assert!(memchr::memmem::find(&fs::read(program).unwrap(), root).is_none());

    let settings = "files = 'norm.cu'\nlink-lazily = ['cuda', 'cuBLAS']";
    project.manifest("", &format!("[package.metadata.cubuild]\n{settings}"));
    project.build_script(r#"cubuild::Build::from_manifest().unwrap().static_lib("norm");"#);
    project.write("src/main.rs", r#"include!(concat!(env!("OUT_DIR"), "/norm.rs")); fn main() { print!("{:?}", load_cublas()); }"#);
    cargo("run").env("CUBUILD_SKIP", "1").ok().says("built without CUDA");
}

#[test]
#[ignore = "needs older toolkits: cargo xtask test --all"]
fn full_the_driver_is_lazy_on_cuda_12_too() {
    let script = r#"cubuild::Build::new().file("a.cpp").link_lazily("cuda").static_lib("k");"#;
    let project = Project::new("lazy-twelve", script);
    project.write("a.cpp", "#include <cuda.h>\nextern \"C\" int entry() { return cuInit(0); }");
    project.write("src/main.rs", crate::linking::CALL_ENTRY).write("broken/libcuda.so.1", "");
    for release in ["12.0", "12.8"] {
        project.cargo("build").nvcc(toolkit_with(release, &[])).ok();
        let program = project.run(project.target_dir().join("debug/lazy-twelve"));
        program.env("LD_LIBRARY_PATH", project.path("broken")).ok().says("gives 100");
    }
}
