//! A static library's generated header and Rust declarations, held against the library itself.

use std::fs;
use std::path::Path;

use crate::support::{self, Project, REPOSITORY, Sandbox};

const SOURCES: [&str; 4] = ["api.cu", "host.cpp", "plain.c", "shared.h"];
const CALLER: &str = r#"#include "demo.h"
#include "demo.h"
int main(void) {
    geo_Point point = {1.0f, 2.0f};
    Span span = {"four", 4};
    Engine *engine = api_new();
    bool right = api_swap(point).x > 1.5f && api_size(engine) == 3 && cpp_length(span) == 4;
    api_free(engine);
    return right && api_labelled(1) == -1 && api_status(geo_Axis_Y) == STATUS_OK ? 0 : 1;
}
"#;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(REPOSITORY).join("tests/fixtures/host_api").join(name)).unwrap()
}

/// Builds the library into `out`, and returns what that said.
fn library(sandbox: &Sandbox, nvcc: &Path) -> support::Ran {
    SOURCES.iter().for_each(|name| _ = sandbox.write(name, fixture(name)));
    sandbox
        .bare("compile api.cu host.cpp plain.c --emit lib --name demo -o out --archs 80")
        .nvcc(nvcc)
        .ok()
}

/// `compiler` is a C compiler that reads C++ too.
fn assert_header_compiles(sandbox: &Sandbox, compiler: &Path) {
    sandbox.write("caller.c", CALLER);
    for language in ["-xc -std=c11 -Wstrict-prototypes", "-xc++ -std=c++11"] {
        let strict = "-Wall -Wextra -Wundef -Wpedantic -Werror -Iout/include -c caller.c";
        sandbox.run(compiler).args(language.split(' ')).args(strict.split(' ')).ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_header_serves_c_and_cxx_without_cuda() {
    let sandbox = Sandbox::new();
    let built = library(&sandbox, support::any_toolkit());
    for (function, why) in [
        ("no_string", "`text` is `std::__cxx11::basic_string<char"),
        ("no_owner", "its result is `Owner`, and that has a destructor"),
        ("no_bits", "`Bits::low` is a bit-field"),
        ("no_spread", "`Spread`, and its members' alignment decides which registers"),
        ("no_long_double", "`long double`"),
        ("no_member", "points to a member"),
        ("no_name", "Handle handle)` cannot be described"),
        ("no_variadic", "takes `...`"),
        ("no_callback", "`print` is a callback"),
        ("no_complex", "its result is a complex number"),
    ] {
        let start = format!("note: `{function}` is not declared");
        assert!(
            built.stderr.lines().any(|line| line.starts_with(&start) && line.contains(why)),
            "{function}: {}",
            built.stderr
        );
        assert!(
            !sandbox
                .text("out/demo.h")
                .lines()
                .any(|line| !line.starts_with("/*") && line.contains(function))
        );
    }
    built.says("note: `api` of `demo.h` is `api_` in `demo.rs`");
    for private in [
        "internal",
        "inlined",
        "on_device",
        "declared_only",
        "mangled",
        "make",
        "kernel",
        "values;",
    ] {
        assert!(!sandbox.text("out/demo.h").contains(private), "{private}");
    }
    assert_header_compiles(&sandbox, Path::new("gcc"));
    let root = support::any_toolkit().parent().unwrap().parent().unwrap();
    let folders = ["lib", "lib64"].map(|folder| format!("-L{}", root.join(folder).display()));
    sandbox
        .run("g++")
        .args(folders)
        .args("caller.o out/libdemo.a -lcudart_static -ldl -lrt -lpthread -o caller".split(' '))
        .ok();
    sandbox.run(sandbox.path("caller")).ok();

    // Beside CUDA's headers it defines nothing twice, and under other packing it does not compile.
    sandbox.write("beside.cu", "#include <cstdio>\n#include \"out/demo.h\"\nfloat g(cudaStream_t s) { return api_vector({}, 0, s, stdout); }\n");
    sandbox.cubuild("compile beside.cu --archs 80").ok();
    sandbox
        .run("gcc")
        .args(["-fpack-struct=2", "-Iout", "-c", "caller.c"])
        .fails()
        .says("the library has another layout");

    // A header of the user's own is never replaced.
    sandbox.write("out/demo.h", "mine");
    library(&sandbox, support::any_toolkit()).says("`out/demo.h` is not cubuild's");
    assert_eq!(sandbox.text("out/demo.h"), "mine");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn constraints_are_not_taken_for_bodies() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        "template <class T> T twice(T x) requires requires(T y) { y + y; } && requires { T(); } { return x + x; }\n\
         extern \"C\" int four() { return twice(2); }\n",
    );
    sandbox.cubuild("compile a.cu --emit lib --name demo -o out --archs 80-real --std c++20").ok();
    assert!(sandbox.text("out/demo.h").contains("int32_t four(void);"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_cxx_function_is_not_taken_for_its_c_namesake() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cpp",
        r#"typedef int Int;
        extern "C" { int typo(unsigned); int hidden(int); int run(int); int both(int *__restrict, const int = 1) noexcept; }
        int typo(int n) { return n; }
        namespace impl { int run(int n) { return n; } extern "C" int inner(char); }
        namespace { int hidden(int n) { return n; } }
        int both(long, long) { return 0; }
        int both(Int *p, int n) noexcept { return *p + n; }
        int impl::inner(char c) { return c; }"#,
    );
    let ran = sandbox.cubuild("compile a.cpp --emit lib --archs 80").ok();
    ran.says("`int typo(int n)` has other parameters than its").never_says("`both`");
    let rust = sandbox.text("kernels.rs");
    assert!(rust.contains("fn both(p: *mut i32, n: i32)") && rust.contains("fn inner("), "{rust}");
    assert!(["fn typo", "fn run", "fn hidden"].iter().all(|it| !rust.contains(it)), "{rust}");
}

#[test]
#[ignore = "needs several CUDA toolkits and clang: cargo xtask test --all"]
fn full_every_toolkit_gives_one_header_and_clang_takes_it() {
    let sandbox = Sandbox::new();
    let [oldest, newest] = ["12.8", "13.5"].map(|version| {
        library(&sandbox, &support::toolkit(version));
        sandbox.text("out/demo.h")
    });
    assert_eq!(oldest, newest);
    assert_header_compiles(&sandbox, Path::new("clang"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn rust_calls_the_library_and_type_checks_without_a_toolkit() {
    let script = r#"cubuild::Build::new().files(["api.cu", "host.cpp", "plain.c"]).signatures("signatures.txt").static_lib("demo");"#;
    let project = Project::new("host-api", script);
    SOURCES.iter().for_each(|name| _ = project.write(name, fixture(name)));
    project.write("src/main.rs", fixture("main.rs"));
    project.cargo("run").env("CUBUILD_UPDATE", "1").ok().says("every call agrees");
    let header = fs::read(project.out_dir().join("include/demo.h")).unwrap();

    project.bare_cargo("check").nvcc("/no/such/nvcc").env("DOCS_RS", "1").ok();
    assert_eq!(fs::read(project.out_dir().join("include/demo.h")).unwrap(), header);

    project.cargo("build").ok().never_says("out of date");
    project.write(
        "host.cpp",
        [fixture("host.cpp"), b"extern \"C\" int added() { return 1; }\n".to_vec()].concat(),
    );
    project.cargo("build").ok().says("out of date for `demo/host`");
    assert!(
        fs::read_to_string(project.out_dir().join("demo.rs"))
            .unwrap()
            .contains("pub fn added() -> i32;")
    );
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_dependent_crate_finds_the_header() {
    let script = r#"let folder = std::env::var("DEP_SUMS_INCLUDE").unwrap();
        assert!(std::fs::read_to_string(folder + "/sums.h").unwrap().contains("int32_t add(int32_t a, int32_t b);"));"#;
    let project = Project::new("host-api-user", script);
    project.manifest("", "[dependencies]\nsums = { path = \"sums\" }");
    let manifest = format!(
        "[package]\nname = \"sums\"\nedition = \"2024\"\nlinks = \"sums\"\n\
         [build-dependencies]\ncubuild = {{ path = {REPOSITORY:?}, features = [\"config\"] }}\n"
    );
    project
        .write("sums/Cargo.toml", manifest)
        .write("sums/add.cu", "extern \"C\" int add(int a, int b) { return a + b; }");
    project.write(
        "sums/build.rs",
        "fn main() { cubuild::Build::new().file(\"add.cu\").static_lib(\"sums\"); }",
    );
    project.write("sums/src/lib.rs", "//! Sums.\n#![deny(warnings, missing_docs)]\ninclude!(concat!(env!(\"OUT_DIR\"), \"/sums.rs\"));");
    project.write("src/main.rs", "fn main() { assert_eq!(unsafe { sums::add(2, 3) }, 5); }");
    project.cargo("run").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_function_of_many_registers_is_there_when_a_type_needs_it() {
    let (sandbox, registers) = (Sandbox::new(), vec!["unsigned &"; 40].join(", "));
    let source = format!(
        "struct Op {{ __host__ __device__ static short fma({registers}) {{ return 0; }} }};\n\
         template <class R, class... P> R result(R (*)(P...));\n\
         extern \"C\" decltype(result(Op::fma)) f() {{ return 1; }}\n"
    );
    sandbox.write("a.cu", source).cubuild("compile a.cu --emit lib --archs 80-virtual").ok();
    assert!(sandbox.text("kernels.rs").contains("pub fn f() -> i16;"));
}
