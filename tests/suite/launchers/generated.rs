//! What the generated Rust accepts and refuses.

use super::{cargo, with_bindings};

const BOTH: &str = r#"
    for (binding, name) in [(cubuild::Binding::Cudarc, "a"), (cubuild::Binding::Cust, "b")] {
        cubuild::Build::new().file("k.cu").launchers(binding).fatbin(name);
    }"#;

const MODULES: &str = r#"
    pub mod a { include!(concat!(env!("OUT_DIR"), "/a.rs")); }
    pub mod b { include!(concat!(env!("OUT_DIR"), "/b.rs")); }"#;

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_wrong_argument_list_does_not_compile() {
    let project = with_bindings("launch-refuses", BOTH);
    project
        .write("k.cu", "__global__ void k(int n, float a, const float* x, float* y, void* any) {}");
    let bindings = [
        ("a", "cudarc::driver::CudaStream", "cudarc::driver::CudaSlice"),
        ("b", "cust::stream::Stream", "cust::memory::DeviceBuffer"),
    ];
    let cases = [
        ("1, 2.0, &x, &mut y, &mut z", ""),
        ("1, 2.0f64, &x, &mut y, &mut z", "expected `f32`, found `f64`"),
        ("2.0, 1, &x, &mut y, &mut z", "E0308"),
        ("1, 2.0, &x, &mut y", "takes 7 arguments but 6 arguments were supplied"),
        ("1, 2.0, &x, &y, &mut z", "the kernel writes device memory of `f32` here"),
        ("1, 2.0, &x, &mut y, &z", "the kernel writes device memory here"),
        ("1, 2.0, &z, &mut y, Null", "the kernel reads device memory of `f32` here"),
        ("1, 2.0, &[1.0f32], &mut y, Null", "the kernel reads device memory of `f32` here"),
        ("1, 2.0, 0u64, &mut y, Null", "the kernel reads device memory of `f32` here"),
        ("1, 2.0, &y, &mut y, Null", "E0502"),
    ];
    for (module, stream, buffer) in bindings {
        for (arguments, refusal) in cases {
            let program = format!(
                "{MODULES}\nuse {module}::*;\nfn main() {{}}\n\
                 pub fn call(m: k::Module, s: &{stream}, x: {buffer}<f32>, mut y: {buffer}<f32>, mut z: {buffer}<u8>) {{\n\
                 unsafe {{ m.k().unwrap().launch(s, Launch::new(1, 1), {arguments}).unwrap() }}\n}}"
            );
            project.write("src/main.rs", program);
            match refusal {
                "" => drop(cargo(&project, "check").ok()),
                _ => drop(cargo(&project, "check").fails().says(refusal).says("1 previous error")),
            }
        }
    }
}

/// Names that Rust or the generated code has a use for, and layouts that `repr(C)` alone lacks.
const AWKWARD: &str = r#"
#include <cuda_fp16.h>
struct Launch { int self; float type; };
struct Module { Launch Error; Module* next; };
struct Option {};
struct Result { union { int i; float f; }; bool flag : 1; char sign : 2; unsigned long long wide : 60; };
struct alignas(16) Aligned { char c; };
struct __attribute__((packed)) Holds { char c; Aligned inner; };
struct Derived : Launch { short more; };
union Bits { unsigned low : 3; unsigned all; };
struct Tail { int count; float values[0]; };
struct Virtual { __device__ virtual int f() { return x; } int x; };
template <typename T> struct Box { T value; };
namespace { __global__ void hidden(Box<Box<__half2>> None, Option Some) {} }
static __global__ void clone(Derived IMAGES, const Tail& launch, Virtual* stream) { stream->f(); }
__global__ void match(Module fn, Result Ok, Holds rt, Bits types, int, int _, int size$) {}
__global__ void pointers(float (*rows)[4], void (*callback)(), const char* const* texts, double4 d) {}
__global__ void wide(long x) {}
__global__ void wide(long long x) {}
__device__ Module load;
__constant__ float matrix[2][3];
__managed__ int managed;
void keep() { hidden<<<1, 1>>>({}, {}); clone<<<1, 1>>>({}, *(Tail*)8, nullptr); }
"#;

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn awkward_names_and_layouts_pass_strict_lints() {
    let project = with_bindings("launch-awkward", BOTH);
    project.write("k.cu", AWKWARD);
    let uses = "pub fn uses(m: &a::k::Module) -> Result<(), a::Error> {
        let _ = (m.hidden()?, m.clone_()?, m.match_()?, m.pointers()?, m.wide()?, m.wide_2()?);
        let _: (a::Symbol<a::Module_>, a::Symbol<[[f32; 3]; 2]>) = (m.load_()?, m.matrix()?);
        let _ = a::k::Launch_ { self_: 1, type_: 2.0 };
        m.managed().map(drop)
    }";
    let lints = "#![deny(warnings, rust_2018_idioms, unsafe_op_in_unsafe_fn, clippy::pedantic)]\n\
                 #![allow(clippy::missing_errors_doc)]";
    project.write("src/lib.rs", format!("{lints}\n{MODULES}\n{uses}"));
    cargo(&project, "clippy").ok();
    cargo(&project, "doc --lib --no-deps").env("RUSTDOCFLAGS", "-D warnings").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_manifest_can_ask_for_launchers_with_the_crates_own_types() {
    let project = with_bindings(
        "launch-own-types",
        r#"cubuild::Build::from_manifest().unwrap().fatbin("a");"#,
    );
    let settings = "[package.metadata.cubuild]\nfiles = ['k.cu']\nlaunchers = 'cudarc'\n\
                    rust-types = { 'f::Fr<4>' = 'crate::Fr', __half = 'u16' }";
    project.write("Cargo.toml", project.text("Cargo.toml") + settings);
    project.write(
        "k.cu",
        "#include <cuda_fp16.h>\nnamespace f { template <int N> struct Fr { unsigned long long l[N]; }; }\n\
         struct Point { f::Fr<4> x, y; };\n__global__ void k(f::Fr<4> s, Point p, __half h) {}",
    );
    let program = |limb: &str| {
        format!(
            "mod a {{ include!(concat!(env!(\"OUT_DIR\"), \"/a.rs\")); }}\nfn main() {{}}\n\
             #[derive(Clone, Copy)] #[repr(C)] pub struct Fr({limb});\n\
             pub unsafe fn call(k: a::k::launchers::K, s: &cudarc::driver::CudaStream, x: Fr) {{\n\
             k.launch(s, cudarc::driver::LaunchConfig::for_num_elems(1), x, a::Point {{ x, y: x }}, 1u16).unwrap() }}"
        )
    };
    project.write("src/main.rs", program("[u64; 4]"));
    cargo(&project, "check").ok();
    project.write("src/main.rs", program("[u32; 8]"));
    // A failed assertion reads as a panic.
    let refused = cargo(&project, "check").output();
    assert_ne!(refused.code, Some(0));
    refused.says("stands for `f::Fr<4>`, so it needs size 32 and alignment 8");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn linked_optional_and_ptx_sources_have_launchers() {
    let build = r#"
        use cubuild::{Binding::Cudarc, Build, Source};
        Build::new().files(["one.cu", "two.cu"]).rdc(true).launchers(Cudarc).fatbin("linked");
        let optimised = Build::new().file("one.cu").lto(true).launchers(Cudarc).fatbin("optimised");
        assert!(std::fs::read_to_string(optimised.rust_module()).unwrap().contains("pub fn first("));
        let optional = Source::new("one.cu").requires("wgmma").optional();
        Build::new().source(optional).file("own.ptx").launchers(Cudarc).signatures("s.txt").fatbin("apart");
        let refused = Build::new().file("one.cu").launchers(Cudarc).try_static_lib("library");
        assert!(refused.unwrap_err().message().contains("a static library has no launchers"));"#;
    let project = with_bindings("launch-kinds", build);
    project.write("one.cu", "__global__ void first(int* x) { *x = 1; }");
    project.write(
        "two.cu",
        "static __constant__ int c; __global__ void second(int* x) { *x = c; }\n\
         static __global__ void third(short n) {} void keep() { third<<<1, 1>>>(1); }",
    );
    project.write(
        "own.ptx",
        ".version 7.0\n.target sm_80\n.address_size 64\n.entry own(.param .u32 n) { ret; }\n",
    );
    let module =
        |name| format!("mod {name} {{ include!(concat!(env!(\"OUT_DIR\"), \"/{name}.rs\")); }}\n");
    let uses = "fn main() {
        let _ = (linked::linked::Module::first, linked::linked::Module::second, linked::linked::Module::c);
        let _ = |k: linked::linked::launchers::Third, s| unsafe { k.launch(s, linked::Launch::new(1, 1), 3i16) };
        let _ = (apart::one::Module::first, apart::own::Module::own, apart::Opaque4Align4 { bytes: [0; 4] });
    }";
    project.write("src/main.rs", ["linked", "apart"].map(module).concat() + uses);
    cargo(&project, "check").env("CUBUILD_ARCHS", "90").env("CUBUILD_UPDATE", "1").ok();
    // For 80 the optional source is not built, and its launcher comes from the file.
    cargo(&project, "check").ok().never_says("out of date");
}
