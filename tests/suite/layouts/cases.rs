//! Types whose layout cannot be read off their text, and mismatches that no guard shows.

use super::launchers;
use super::rust_types::Records;
use crate::support::{self, Ran, Sandbox};

/// Each of these has a member `n`, at this offset.
const TYPES: [(&str, &str, u64); 10] = [
    (
        "Raised",
        "typedef int Up __attribute__((aligned(16))); struct Raised { char c; Up a; int n; };",
        20,
    ),
    (
        "Hdr<unsigned __int128>",
        "template <class T> struct Hdr { unsigned long long id, n; T *p; };",
        8,
    ),
    (
        "Both<__int128, long long>",
        "template <class A, class B> struct Both { B b; A a; int n; };",
        32,
    ),
    (
        "ByType",
        "typedef unsigned __int128 u128; struct ByType { decltype(u128(1) * 2) a; int n; };",
        16,
    ),
    (
        "ByMode",
        "typedef int Ti __attribute__((mode(TI))); struct ByMode { char c; Ti a; int n; };",
        32,
    ),
    ("Hidden", "class Hidden { long long a; __int128 b; public: int n; };", 32),
    ("Complex", "struct Complex { char c; _Complex double z; int n; };", 24),
    ("AfterEmpty", "struct Empty {}; struct AfterEmpty { Empty e[3]; char n; };", 3),
    (
        "Outer",
        "struct alignas(8) Tag {}; struct Tagged : Tag { char c[8]; }; struct Outer { char c; Tagged t; char n; };",
        16,
    ),
    ("Method", "struct Method { char c; void (Method::*f)(); int n; };", 24),
];

/// The kernel reads `n` of each of these elsewhere than `offsetof` says, with some toolkit.
const OPAQUE: [(&str, &str); 8] = [
    ("Long", "struct Long { long double scale; int n; };"),
    ("Low", "typedef unsigned __attribute__((aligned(1))) U; struct Low { char c; U a; char n; };"),
    ("Again", "typedef U V; struct Again { char c; V a[2]; char n; };"),
    ("Bits", "struct Bits { char c; U a : 31; char n; };"),
    (
        "Held",
        "struct D { double d; }; typedef D __attribute__((aligned(4))) D4; struct Held { int c; D4 a; char n; };",
    ),
    ("Ptr", "using P __attribute__((aligned(4))) = int *; struct Ptr { int c; P a; char n; };"),
    ("After", "struct B { B(); long l; short a : 15, b : 8; }; struct After : B { short n; };"),
    (
        "Tail",
        "struct T { T(); char c; int i; char d; };\n#pragma pack(2)\nstruct Tail : T { char n; };\n#pragma pack()",
    ),
];

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn launchers_have_the_offsets_that_the_kernel_uses() {
    let sandbox = Sandbox::new();
    let kernel = |(name, definition, _): &(&str, &str, u64)| {
        format!(
            "{definition}\n__global__ void k(const {name} *s, long long *out) {{ *out = s->n; }}\n"
        )
    };
    let opaque = OPAQUE.map(|(name, definition)| kernel(&(name, definition, 0)));
    sandbox.write("a.cu", String::from_iter(TYPES.iter().map(kernel)) + &opaque.concat());
    let ran = launchers(&sandbox, support::any_toolkit(), "-w");
    let rust = sandbox.text("out/kernels.rs");
    let records = Records::parse(&rust);
    for (name, _, offset) in TYPES {
        let (_, record) = records.find(name).unwrap_or_else(|| panic!("{name}: {}", ran.stderr));
        assert_eq!(records.leaves(record)["n"].bit, offset * 8, "{name}");
    }
    assert!(
        rust.contains("pub p: rt::Ptr<u128>,") && rust.contains("out: impl rt::BufferMut<i64>")
    );
    for (name, _) in OPAQUE {
        assert!(records.find(name).is_none(), "{name}");
        ran.says(&format!("`{name}`"));
    }
    ran.says("a typedef lowers a member's alignment");
    ran.says("the layout of `Long` is not known: it holds a `long double`");
}

fn check(source: &str, host_flags: &str) -> Ran {
    let sandbox = Sandbox::new();
    let run =
        sandbox.write("a.cu", source).cubuild("check a.cu --archs 80-virtual -- --extended-lambda");
    run.env("CXXFLAGS", host_flags).output()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_check_says_what_it_cannot_compare() {
    let source = "struct S { long double scale; int n; };\n\
        typedef long __attribute__((aligned(4))) Low; struct L { char c; Low n; };\n\
        typedef int __attribute__((aligned(16))) High; template <class T> struct W { char c; T n; };\n\
        struct M { char a : 3; int b : 4; char n; } __attribute__((ms_struct));\n\
        __global__ void k(S *s, L *l, W<High> *w, M *m) { s->n = l->n + w->n + m->n; }\n";
    let ran = check(source, "");
    assert_eq!(ran.says("note: `a.cu` is not fully checked").code, Some(0));
    for name in ["S", "L", "W<int>", "M"] {
        ran.says(&format!("the layout of `{name}` is not known"));
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_mismatches_are_found_beside_odd_types_and_in_variable_templates() {
    let source = "struct Z { _Complex float z;\n#ifdef __CUDA_ARCH__\n  int extra;\n#endif\n  int n; };\n\
        __global__ void k(Z *s, int *o) { *o = s->n; }\nvoid go(int *o) { k<<<1, 1>>>(0, o); }\n\
        template <class T> __constant__ T coeff;\nextern \"C\" int upload(int *p) {\n\
        #ifndef __CUDA_ARCH__\n  cudaMemcpyToSymbol(coeff<int>, p, 4);\n#endif\n  return 0; }\n";
    let ran = check(source, "");
    ran.says("error: a.cu:2: `Z` is 12 bytes in the host pass and 16 bytes");
    ran.says("error: a.cu:10: the host pass uses the device variable `coeff<int>`")
        .says("2 errors");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_allow_covers_its_own_guard_alone() {
    let allowed = "// cubuild: allow(layout) meant\n#ifdef __CUDA_ARCH__\n";
    let source = format!(
        "{allowed}#pragma pack(push, 1)\n#endif\nstruct S {{ char c; int n; }};\n\
         #ifdef __CUDA_ARCH__\n#pragma pack(pop)\n#endif\n\
         template <class F> __global__ void run(F f) {{ f(); }}\n\
         #ifdef __CUDA_ARCH__\ntypedef float real;\n#else\ntypedef double real;\n#endif\n\
         struct Beside {{\n#ifdef __CUDA_ARCH__\n  int extra;\n#endif\n  int n; }};\n\
         struct Twice {{\n{allowed}  int meant;\n#endif\n#ifdef __CUDA_ARCH__\n  int slip;\n#endif\n  int n; }};\n\
         struct Holder {{ S s; Beside beside; }};\n\
         __global__ void k(Holder *h, Twice *t, int *o) {{ *o = h->s.n + t->n; }}\n\
         void go(int *o) {{ k<<<1, 1>>>(0, 0, o); real x = 1; run<<<1, 1>>>([=] __device__() {{ *o = x; }}); }}\n"
    );
    let ran = check(&source, "");
    ran.says("error: a.cu:10:")
        .says("error: a.cu:16: `Beside`")
        .says("error: a.cu:25: `Twice`")
        .says("3 errors");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_allow_hides_no_other_guard_of_the_same_type() {
    let guard = |mark: &str, device: &str, host: &str| {
        format!("#ifdef __CUDA_ARCH__ // {mark}\n{device}\n#else\n{host}\n#endif\n")
    };
    let meant = |device, host| guard("cubuild: allow(layout)", device, host);
    let slip = |device, host| guard("slip", device, host);
    let pieces = [
        format!("struct V {{\n{}int n; }};\n", meant("int extra;", "")),
        meant("typedef float A;", "typedef double A;"),
        meant("#define N 2", "#define N 4"),
        format!("struct Mine {{ V v;\n{}int z; }};\n", slip("double mine;", "")),
        slip("typedef short B;", "typedef long B;") + "struct Two { A a; B b; };\n",
        slip("#define M 3", "#define M 5") + "struct Grid { int a[N * M]; };\n",
        slip("const int L = 3;", "const int L = 5;") + "struct Row { A a[L]; };\n",
        format!("struct Base {{\n{}int b; }};\n", slip("int more;", "")),
        format!("struct Derived : Base {{\n{}int d; }};\n", meant("int own;", "")),
        // Each side has its own `Fp`, which is no mismatch.
        guard("", "struct Fp { int even[2]; };", "struct Fp { int limb[2]; };"),
        "struct Fine { V v, w; Fp x; A a; };\n".to_owned(),
        "__global__ void k(Mine, Two, Grid, Row, Derived, Fine) {}\n".to_owned(),
    ];
    let ran = check(&pieces.concat(), "");
    for (line, _) in (1..).zip(pieces.concat().lines()).filter(|it| it.1.ends_with("slip")) {
        ran.says(&format!("error: a.cu:{line}:"));
    }
    ran.says("5 errors");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_host_compiler_confirms_what_the_front_end_may_have_wrong() {
    let sandbox = Sandbox::new();
    let cxx = "enum Mode { A, B };\nstruct Base { int b; };\n\
        namespace { class Right : public Base { Mode m; int &r; union { int u; }; struct { char c; } s[2]; }; }\n\
        template <class T, T *p = nullptr> struct Null { T t; };\n\
        struct Holder { Right right; Null<int> null; };\n\
        struct Moved { char bytes[sizeof(Mode)], z; long l; };\n\
        extern \"C\" void f(Holder *, Moved *) {}\nextern \"C\" void by_value(Moved) {}\n";
    sandbox.write("a.cu", cxx).write(
        "b.cpp",
        "typedef int __attribute__((aligned(16))) High; template <class T> struct W { char c; T a; };\n\
         struct P { char c; int *__attribute__((aligned(4))) p; };\nextern \"C\" void g(W<High> *, P *) {}\n",
    );
    sandbox.write(
        "c.c",
        "struct C { char c[sizeof('a')]; };\ntypedef struct { struct In { int new; } in; } Plain;\n\
         void h(struct C *c, Plain plain) {}\n",
    );
    let compile =
        |line| sandbox.cubuild(&format!("compile --emit lib --archs 80-virtual {line}")).ok();
    compile("a.cu -- -Xcompiler -fshort-enums")
        .says("`Moved` of `a.cu` is opaque")
        .says("`by_value` is not declared");
    let header = sandbox.text("kernels.h");
    assert!(header.contains("struct Holder {") && !header.contains("struct Moved {"), "{header}");
    compile("b.cpp c.c").says("`P` of `b.cpp` is opaque").says("`C` of `c.c` is opaque");
    let header = sandbox.text("kernels.h");
    assert!(header.contains("struct Plain {"), "{header}");
    assert!(["W_int", "P", "C"].iter().all(|it| !header.contains(&format!("struct {it} {{"))));

    // Two empty bases of one type cannot share an address, and a pragma can stand for a flag.
    let plain = "struct E {}; struct A : E { unsigned x; }; struct B : E {}; struct T : A, B {};\n\
        struct Twice { T t; int n; };\nextern \"C\" void i(Twice *) {}\n\
        enum Kind { X }; template <Kind> struct Of { char c; }; extern \"C\" void j(Of<X> *) {}\n";
    sandbox.write("d.cpp", plain);
    for odd in [
        "#pragma GCC optimize(\"pack-struct\")\nstruct S { char c; int n; };",
        "#include <cuda/std/tuple>\nstruct E {}; struct S { cuda::std::tuple<E, E, char> t; char n; };",
    ] {
        sandbox.write("e.cpp", format!("{odd}\nextern \"C\" void k(S *) {{}}\n"));
        compile("e.cpp").says("note: `S`").says("of `e.cpp` is opaque");
    }
    compile("d.cpp").says("Twice` of `d.cpp` is opaque");
    assert!(sandbox.text("kernels.h").contains("struct Of_0 {"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_host_compilers_flags_count() {
    let source = "enum Mode { A, B };\nstruct Job { Mode mode; char tag; };\n\
        __global__ void k(Job *j, int *o) { *o = j->tag; }\nextern \"C\" int size(Job *j) { return sizeof *j; }\n";
    let ran = check(source, "-fshort-enums");
    ran.says("error: a.cu:2: `Job::mode` is `int8_t` in the host pass and `int32_t` in")
        .says("`enum E : int`");
    // The hint, followed.
    for mended in ["enum Mode : int", "enum class Mode"] {
        assert_eq!(
            check(&source.replace("enum Mode", mended), "-fshort-enums").never_says("Job").code,
            Some(0)
        );
    }
    check(source, "-fpack-struct=2")
        .says("error: a.cu:2: `Job` is 6 bytes in the host pass and 8 bytes");

    let sandbox = Sandbox::new();
    sandbox.write("a.c", "enum Mode { A, B };\nstruct Job { enum Mode mode; char tag; };\nint size(struct Job *j) { return sizeof *j; }\n");
    sandbox
        .cubuild("compile a.c --emit lib --archs 80")
        .env("CFLAGS", "-fshort-enums")
        .env("CXXFLAGS", "-fshort-enums")
        .ok();
    assert!(sandbox.text("kernels.h").contains("sizeof(struct Job) == 2"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
#[cfg(target_arch = "x86_64")]
fn one_odd_function_costs_only_its_own_declaration() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        "typedef int __attribute__((ms_abi)) Callback(int);\nstruct Odd { _Float16 x; };\n\
         typedef float Lanes __attribute__((vector_size(16)));\nextern \"C\" {\n\
         __attribute__((ms_abi)) int no_windows(int a, int b) { return a - b; }\n\
         int no_callback(Callback *call) { return call(1); }\n\
         float no_half(_Float16 x) { return x; }\n\
         float no_odd(Odd odd) { return odd.x; }\n\
         float no_lanes(Lanes x) { return x[0]; }\n\
         float no_quad(__float128 x) { return x; }\n\
         int plain(int x) { return x; }\n}\n",
    );
    let ran = sandbox.cubuild("compile a.cu --emit lib --archs 80-virtual").ok();
    let rust = sandbox.text("kernels.rs");
    assert!(rust.contains("pub fn plain(x: i32) -> i32;") && !rust.contains("fn no_"), "{rust}");
    ran.says("has the calling convention `ms_abi`").says("note: `no_half` is not declared");
}
