//! `host_api`, `host_rust_type` and `allow`.

use crate::support::Sandbox;

const VENDORED: &str = "struct Args {\n#ifdef __CUDA_ARCH__\n  long extra;\n#endif\n  int n;\n};\n";

fn with_settings(sandbox: &Sandbox, settings: &str) -> crate::support::Run {
    sandbox.write(
        "Cargo.toml",
        format!("[package]\nname = 's'\n[package.metadata.cubuild]\n{settings}"),
    );
    sandbox.cubuild("compile --json --emit lib --archs 80-virtual --manifest Cargo.toml -o out")
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_pattern_allows_one_kind_in_the_files_that_it_names() {
    let sandbox = Sandbox::new();
    let source =
        "#include \"vendor/args.h\"\n__global__ void k(Args a, int *out) { *out = a.n; }\n";
    sandbox.write("vendor/args.h", VENDORED).write("a.cu", source);
    let compile =
        |allow: &str| with_settings(&sandbox, &format!("files = ['a.cu']\nallow = {{ {allow} }}"));
    compile("layout = 'vendor/**'").ok().never_says("Args");
    compile("layout = ['other', '*.h'], symbol = 'vendor'").fails().says("error: vendor/args.h:2");
    compile("layouts = 'vendor'").fails().says("`layouts`, which is no kind of finding");
    sandbox.cubuild("check a.cu --archs 80-virtual --allow layout=vendor").ok().never_says("Args");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_work_that_nobody_asked_for_is_not_done() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.cu", "extern \"C\" int one() { return 1; }")
        .write("b.cpp", "extern \"C\" int two() { return 2; }");
    let compile = |settings: &str| {
        let ran = with_settings(&sandbox, settings).env("CUBUILD_CHECK", "off").ok();
        (ran.json()["steps_run"].as_u64().unwrap(), sandbox.text("out/kernels.rs"))
    };
    let (_, rust) = compile("files = ['a.cu', 'b.cpp']\nhost-api = false");
    assert!(!rust.contains("extern") && !sandbox.path("out/kernels.h").exists());
    // Each source's analysis is the one step that is not cached yet.
    let (steps, rust) = compile("files = ['a.cu', { path = 'b.cpp', host-api = false }]");
    assert!(steps == 1 && rust.contains("fn one(") && !rust.contains("fn two("), "{steps} {rust}");
    let (steps, rust) = compile("files = ['a.cu', 'b.cpp']");
    assert!(steps == 1 && rust.contains("fn two("), "{steps} {rust}");
    sandbox.cubuild("compile a.cu --emit lib --archs 80-virtual --no-host-api").ok();
    assert!(!sandbox.path("kernels.h").exists());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_host_api_takes_the_crates_own_types() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cpp",
        "#include <vector_types.h>\nnamespace f { template <int N> struct Fr { unsigned long l[N]; }; }\n\
         struct Point { f::Fr<4> x, y; };\nstruct Engine;\n\
         extern \"C\" void add(Point *sum, const f::Fr<4> *by, float2 v, Engine *engine) {}\n",
    );
    let types = "'f::Fr<4>' = 'crate::Fr', float2 = 'crate::Pair', Engine = 'u8', Piont = 'u8'";
    let ran =
        with_settings(&sandbox, &format!("files = ['a.cpp']\nhost-rust-types = {{ {types} }}"))
            .ok();
    ran.says("`host_rust_type` names `Piont`, which no function uses; did you mean `Point`?");
    let rustc = |limbs: &str| {
        let program = format!(
            "include!(\"out/kernels.rs\");\n#[derive(Clone, Copy)] #[repr(C)] pub struct Fr({limbs});\n\
             #[derive(Clone, Copy)] #[repr(C, align(8))] pub struct Pair(f32, f32);\n\
             pub unsafe fn call(x: Fr) {{ add(&mut Point {{ x, y: x }}, &x, Pair(1.0, 2.0), &mut 0u8) }}"
        );
        sandbox
            .write("lib.rs", program)
            .run("rustc")
            .args(["--edition=2021", "--crate-type=lib", "--emit=metadata", "lib.rs"])
            .output()
    };
    let compiled = rustc("[u64; 4]");
    assert_eq!(compiled.code, Some(0), "{}", compiled.stderr);
    rustc("[u32; 8]").says("stands for `f::Fr<4>`, so it needs size 32 and alignment 8");
}
