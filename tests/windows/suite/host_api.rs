//! A library's declarations have Windows' sizes, whatever a signatures file says.

use crate::drive::Drive;

const FROM_LINUX: &str = "cubuild-signatures 1\n\nsection k/a\nfunction run: i64\n  param a: i64\n  \
    param b: *mut u64\n  param out: *mut `Out`\nstruct Out\n  layout 16 8\n  field 0 n: i64\n  field 8 letter: i32\n";
const RUN: &str = "struct Out { long n; wchar_t letter; };\n\
    extern \"C\" long run(long a, unsigned long *b, Out *out) { *b = -1; *out = {a, L'Ł'}; return sizeof(Out); }";

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn only_a_skipped_build_declares_from_the_signatures_file() {
    let drive = Drive::new("signatures");
    drive.write("signatures.txt", FROM_LINUX).write("a.cu", RUN).compile_script(Some(
        r#"cubuild::Build::new().file("a.cu").signatures("signatures.txt").static_lib("k");"#,
    ));
    let declares =
        |text: &str| assert!(drive.text("out/k.rs").contains(text), "{}", drive.text("out/k.rs"));
    drive.script().ok().says("is out of date");
    declares("fn run(a: i32, b: *mut u32, out: *mut Out) -> i32;");
    declares("pub letter: u16");

    drive.write("a.cu", "extern \"C\" double run(double x) { return x; }");
    drive.script().env("CUBUILD_STEPS", "off").ok();
    declares("fn run(x: f64) -> f64;");
    drive.script().env("DOCS_RS", "1").ok();
    declares("fn run(a: i64,");
    drive.script().env("CUBUILD_UPDATE", "1").ok().never_says("warning");
    assert!(drive.text("signatures.txt").contains("function run: f64"));
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn a_library_without_that_file_is_declared_and_rust_calls_it() {
    let drive = Drive::new("called");
    let bases = "struct A {}; struct B {}; struct Both : A, B { int x; }; extern \"C\" void both(Both *) {}\n\
        extern \"C\" void odd(float (__vectorcall *)(float)) {}";
    drive.write("a.cpp", format!("{RUN}\n{bases}"));
    drive.write("b.c", "struct Pair { long a; char b; }; long sum(struct Pair *p, _Bool all) { return p->a + p->b; }");
    // MSVC gives the second empty base room, and CUDA's front end does not.
    drive.cubuild("compile a.cpp b.c --emit lib -o out").ok().says("`Both` of `a.cpp` is opaque");
    assert!(!drive.text("out/kernels.rs").contains("fn odd("));
    drive.write(
        "main.rs",
        r#"#![allow(unused)]
        include!("out/kernels.rs");
        fn main() {
            let (mut b, mut out) = ([0, 7], Out::default());
            let (size, sum) = unsafe { (run(-5, b.as_mut_ptr(), &mut out), sum(&mut Pair { a: 1, b: 2 }, true)) };
            print!("{size} {} {b:x?} {} {:x} {sum}", size_of::<Out>(), out.n, out.letter);
        }"#,
    );
    drive
        .rustc("main.rs")
        .args(["-Lout", "-lstatic=kernels", "-Clink-arg=/NODEFAULTLIB:oldnames"])
        .ok();
    assert_eq!(drive.run(drive.path("main.exe")).ok().stdout, "8 8 [ffffffff, 7] -5 141 3");
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn the_example_library_builds_and_its_signatures_hold() {
    let drive = Drive::new("example");
    drive.copy("examples/static-lib", "").compile_script(None).script().ok().never_says("warning");
    let module = drive.text("out/histogram.rs");
    assert!(module.contains(
        "fn histogram_of(bytes: *const u8, length: usize, result: *mut Histogram) -> i32;"
    ));
    assert!(module.contains("pub counts: [u32; 256]"), "{module}");
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn launchers_and_prebuilt_modules_have_those_sizes_too() {
    let drive = Drive::new("launchers");
    drive.write("inc/a.h", "struct __align__(16) Args { long n; wchar_t letter; };");
    drive.write("a.cu", "#include <a.h>\n__global__ void k(char c, Args a, long *x) { *x = a.n; }");
    drive.compile_script(Some(
        r#"cubuild::Build::new().file("a.cu").include("inc").archs("90").prebuilt("prebuilt")
            .launchers(cubuild::Binding::Cudarc).fatbin("k");"#,
    ));
    drive.script().env("CUBUILD_UPDATE", "1").ok();
    // The modules serve with no toolkit, until a header changes.
    let bare = || drive.script().nvcc(r"C:\no\nvcc.exe");
    bare().ok().never_says("warning");
    let module = drive.text("out/k.rs");
    assert!(["align(16)", "pub n: i32", "pub letter: u16"].iter().all(|it| module.contains(it)));
    drive.write("inc/a.h", "struct Args { long n; };");
    bare().fails().says("a.h");
}
