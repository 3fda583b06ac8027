//! `<cubuild/target.h>` under real compilers.

use cubuild::Capability;

use crate::support::{Project, Sandbox};

const STRICT: [&str; 5] = ["-Wall", "-Wextra", "-Wundef", "-Wshadow", "-Werror"];

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn plain_compilers_take_it_and_agree_with_the_plan() {
    let sandbox = Sandbox::new();
    for list in [
        "80",
        "75-virtual",
        "80-real;86-real;87-real",
        "75;89-real;90a",
        "90a-virtual;80-virtual",
        "all",
    ] {
        sandbox.write(
            "target.h",
            sandbox.cubuild(&format!("header --gpu none --archs {list}")).ok().stdout,
        );
        let images: Vec<cubuild::Image> = {
            let plan =
                sandbox.cubuild(&format!("plan --json --gpu none --archs {list}")).ok().json();
            plan["images"]
                .as_array()
                .unwrap()
                .iter()
                .map(|image| image.as_str().unwrap().parse().unwrap())
                .collect()
        };
        let expected = |gpu: u32| {
            let image = Capability::from_number(gpu)
                .and_then(|gpu| cubuild::Image::chosen(images.clone(), gpu));
            image.map_or(0, |image| image.capability().number())
        };
        let asserts: String = (0..520).map(|gpu| format!("#if CUBUILD_COMPILED_ARCH_FOR({gpu}) != {0}\n#error {gpu}\n#endif\nSAME({gpu}, {0})\n", expected(gpu))).collect();
        let start = "#include \"target.h\"\n#include \"target.h\"\n#if CUBUILD_HAS(wgmma) || CUBUILD_MIN_ARCH > CUBUILD_MAX_ARCH\n#error\n#endif\n";
        sandbox.write("a.c", format!("{start}#define SAME(gpu, arch)\n{asserts}int used;\n"));
        sandbox.write("a.cpp", format!("{start}#define SAME(gpu, arch) static_assert(cubuild::compiled_arch_for(gpu) == arch, \"\");\n{asserts}"));
        for (compiler, file, standard) in [
            ("gcc", "a.c", "-std=c99"),
            ("g++", "a.cpp", "-std=c++11"),
            ("g++", "a.cpp", "-std=c++20"),
        ] {
            sandbox
                .run(compiler)
                .args(STRICT)
                .args(["-pedantic", "-fsyntax-only", standard, file])
                .ok();
        }
    }
    sandbox.write("a.c", "#include \"target.h\"\n#if CUBUILD_HAS(wgma)\n#endif\n");
    sandbox.run("gcc").args(["-fsyntax-only", "a.c"]).fails();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn short_macros_do_not_break_it() {
    let sandbox = Sandbox::new();
    sandbox.write("target.h", sandbox.cubuild("header --gpu none --archs 80").ok().stdout);
    let letters = ('a'..='z').chain('A'..='Z').map(String::from);
    let defines =
        letters.chain(["gpu".to_owned(), "feature".to_owned()]).map(|name| format!("-D{name}=1"));
    sandbox.run("g++").args(defines).args(["-fsyntax-only", "-x", "c++", "target.h"]).ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn every_pass_sees_the_same_facts() {
    let sandbox = Sandbox::new();
    sandbox
        .write("cubuild/target.h", sandbox.cubuild("header --gpu none --archs 75;90a").ok().stdout);
    sandbox.write("a.cu", "#include <cubuild/target.h>\nint facts[] = {CUBUILD_MIN_ARCH, CUBUILD_MAX_ARCH, CUBUILD_COMPILED_ARCH_FOR(89), CUBUILD_CUDA_VERSION};\n");
    let flags = sandbox.cubuild("flags --gpu none --archs 75;90a").ok().stdout;
    let nvcc = sandbox.run(crate::support::any_toolkit()).args(flags.split_whitespace());
    nvcc.args([
        "-c",
        "--keep",
        "-I.",
        "a.cu",
        "-Werror",
        "all-warnings",
        "-Xcompiler",
        "-Wall,-Wextra,-Werror",
    ])
    .ok();
    let own_text =
        |name: &str| sandbox.text(name).split_once("namespace cubuild").unwrap().1.to_owned();
    assert!(own_text("a.cpp4.ii").contains("{75, 90, "));
    assert_eq!(own_text("a.compute_75.cpp1.ii"), own_text("a.cpp4.ii"));
    assert_eq!(own_text("a.compute_90a.cpp1.ii"), own_text("a.cpp4.ii"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn constants_and_two_plans_in_one_unoptimised_program() {
    let project = Project::new(
        "header",
        r#"
        use cubuild::{Build, Source};
        let mut build = Build::new();
        build.constant("TILE", 64u32).constant("LOW", i64::MIN).constant("HIGH", u64::MAX).constant("SMALL", -128i8).constant("LOW32", i32::MIN);
        build.constant("THIRD", 1.0f32 / 3.0).constant("TINY", -1e-300).constant("ON", true).constant("COUNT", 7usize);
        build.constant("TEXT", "a\"b\\c\n??/ é1 */ @ITEMS@");
        for flag in ["-Wall", "-Wextra", "-Werror"] { build.host_flag(flag); }
        build.flag("-Werror all-warnings").source(Source::new("hopper.cu").requires("wgmma").optional());
        build.clone().file("a.cu").define("NAME", "old").archs("75;80-real").static_lib("old");
        build.file("a.cu").define("NAME", "newer").archs("86;90").static_lib("newer");"#,
    );
    project.write("hopper.cu", "#include <cubuild/target.h>\nstatic_assert(cubuild::min_arch == 90 && cubuild::compiled_arch_for(100) == 0, \"\");");
    project.write("a.cu", r#"
        #include <cubuild/target.h>
        #include <cstring>
        #include <type_traits>
        using namespace cubuild;
        template <class T, class U> constexpr bool is(U) { return std::is_same<T, U>::value; }
        static_assert(is<uint32_t>(TILE) && is<int64_t>(LOW) && is<int8_t>(SMALL) && is<float>(THIRD) && is<bool>(ON) && is<size_t>(COUNT), "");
        static_assert(LOW == INT64_MIN && LOW32 == INT32_MIN && HIGH == UINT64_MAX && SMALL == -128 && THIRD == 1.0f / 3.0f && TINY == -1e-300, "");
        static_assert(lg2(1) == 0 && lg2(1025) == 10 && ceil_div(UINT32_MAX, 2u) == 1u << 31 && kib(2) == 2048 && mib(1) == kib(1024) && gib(8) == 1ull << 33, "");
        #if CUBUILD_CONST_TILE != 64 || CUBUILD_CONST_LOW >= 0
        #error
        #endif
        namespace { __global__ void use(size_t *x) { __shared__ char tile[TILE]; tile[*x] = TEXT[0]; *x = ceil_div(*x, lg2(*x)) + kib(COUNT) + tile[1]; } }
        extern "C" int NAME(int gpu, const char *text) {
            if (gpu < 0) use<<<1, 1>>>(nullptr);
            return std::strcmp(text, TEXT) ? -1 : compiled_arch_for(gpu) + 1000 * hopper::compiled_arch_for(gpu) * CUBUILD_BUILT_HOPPER;
        }"#);
    project.write("src/main.rs", r#"
        mod old { include!(concat!(env!("OUT_DIR"), "/old.rs")); }
        mod newer { include!(concat!(env!("OUT_DIR"), "/newer.rs")); }
        fn main() {
            let values: (u32, i64, u64, i8, f32, f64, bool, usize) = (old::TILE, old::LOW, old::HIGH, old::SMALL, old::THIRD, old::TINY, old::ON, old::COUNT);
            assert_eq!(values, (64, i64::MIN, u64::MAX, -128, 1.0 / 3.0, -1e-300, true, 7));
            let text = std::ffi::CString::new(old::TEXT).unwrap();
            for gpu in 0..520 {
                assert_eq!(unsafe { old::old(gpu as i32, text.as_ptr()) } as u32, old::compiled_arch_for(gpu));
                assert_eq!(unsafe { newer::newer(gpu as i32, text.as_ptr()) } as u32, newer::compiled_arch_for(gpu) + 1000 * newer::hopper::compiled_arch_for(gpu));
            }
            println!("{:?}", [old::compiled_arch_for(89), old::compiled_arch_for(90), newer::compiled_arch_for(89), newer::hopper::compiled_arch_for(90)]);
        }"#);
    project.cargo("run").without("CUBUILD_ARCHS").ok().says("[80, 75, 86, 90]");
}
