//! Each output, as a real crate uses it.

use crate::support::{Project, candle_kernels, toolkit, toolkit_with};

const FILL: &str = "extern \"C\" __global__ void fill(int *x) { *x = 1; }\n";
const WGMMA: &str =
    "extern \"C\" __global__ void fence() { asm volatile(\"wgmma.fence.sync.aligned;\"); }\n";

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn modules_and_their_rust() {
    let project = Project::new(
        "modules",
        r#"
        use cubuild::{Build, Source};
        let mut build = Build::new();
        build.files(["a/kernel.cu", "b/kernel.cu", "./a/kernel.cu"]).source(Source::new("hopper.cu").requires("wgmma").optional());
        build.source(Source::new("a/kernel.cu").name("type").define("UNUSED", None));
        let (built, plan) = (build.fatbin("fat"), build.plan().unwrap());
        assert_eq!(plan.has_toolkit(), std::env::var_os("DOCS_RS").is_none());
        assert_eq!(built.plan().map(|plan| plan.origin()), plan.has_toolkit().then(|| plan.origin()));
        build.cubin("machine");
        build.ptx("text");"#,
    );
    project
        .write("a/kernel.cu", FILL)
        .write("b/kernel.cu", FILL.replace("fill", "other"))
        .write("hopper.cu", WGMMA);
    project.write("src/main.rs", r#"
        #![deny(warnings, missing_docs, clippy::pedantic)]
        //! A program.
        /// Fatbins.
        pub mod fat { include!(concat!(env!("OUT_DIR"), "/fat.rs")); }
        mod machine { include!(concat!(env!("OUT_DIR"), "/machine.rs")); }
        mod text { include!(concat!(env!("OUT_DIR"), "/text.rs")); }
        fn main() {
            assert_eq!(cfg!(cubuild_built = "hopper"), fat::hopper::BUILT);
            println!("{:?} {:?} {} {}", fat::IMAGES, fat::hopper::IMAGES, fat::compiled_arch_for(86), fat::hopper::compiled_arch_for(90));
            if fat::SKIPPED.is_none() {
                for module in [fat::A_KERNEL, fat::B_KERNEL, fat::TYPE_CU] {
                    assert!(module.starts_with(&[0x50, 0xed, 0x55, 0xba]) && module.as_ptr().align_offset(8) == 0);
                }
                assert!(text::A_KERNEL.contains("entry fill") && text::B_KERNEL.contains("entry other"));
                assert!(text::A_KERNEL.contains(".target sm_75") && text::a_kernel::for_gpu(70).is_none());
                assert!(machine::a_kernel::for_gpu(75).unwrap().starts_with(b"\x7fELF") && machine::a_kernel::for_gpu(86).is_none());
                assert_eq!(text::hopper::for_gpu(90).is_some_and(|ptx| ptx.contains(".target sm_90a")), fat::hopper::BUILT);
            }
        }"#);
    let run = |archs: &str| project.cargo("run").env("CUBUILD_ARCHS", archs).ok();
    run("75;90")
        .says(r#"["sm_75", "compute_75", "sm_90", "compute_90"] ["sm_90a", "compute_90a"] 75 90"#)
        .says("so it is not built for 75");
    run("75").says(r#"["sm_75", "compute_75"] [] 75 0"#).says("`hopper.cu` is skipped");
    assert!(!project.out_dir().join("fat/hopper.fatbin").exists());
    project.bare_cargo("run").nvcc("/nowhere").env("DOCS_RS", "1").ok().says("[] [] 0 0");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn errors_reach_the_user_with_no_panic() {
    let project = Project::new(
        "errors",
        r#"cubuild::Build::new().source(cubuild::Source::new("a.cu").requires("wgmma")).fatbin("kernels");"#,
    );
    project.write("a.cu", WGMMA);
    project.cargo("build").fails().says("error: `a.cu` needs `wgmma`").says("CUBUILD_ARCHS=90");
    project.cargo("build").env("CUBUILD_ARCHS", "90").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn no_text_becomes_a_directive() {
    let project = Project::new(
        "directives",
        r#"
        let evil = "x\ncargo:rustc-cfg=injected";
        let mut build = cubuild::Build::new();
        build.file("a.cu").constant("TEXT", evil).fatbin("kernels");
        assert!(build.try_ptx("kernels").unwrap_err().message().contains("already made"));
        assert!(build.try_fatbin(evil).is_err() && build.clone().file(format!("{evil}.cu")).try_fatbin("b").is_err());
        assert!(build.clone().include(evil).try_fatbin("c").is_err() && build.clone().link(evil).try_static_lib("d").is_err());"#,
    );
    project.write(
        "a.cu",
        "#pragma message \"\\ncargo:rustc-cfg=injected\\n\\rcargo:rustc-cfg=injected\"\n#warning\n",
    );
    project
        .write("x\ncargo:rustc-cfg=injected.cu", "")
        .write("x\ncargo:rustc-cfg=injected/a.h", "");
    project.write("src/main.rs", "#[cfg(injected)] compile_error!(\"injected\");\ninclude!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));\nfn main() { assert_eq!(TEXT.lines().count(), 2); }");
    project.cargo("run").ok().says("#warning");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn settings_from_the_manifest() {
    let project = Project::new(
        "manifest",
        "cubuild::Build::from_manifest().unwrap_or_else(|error| { eprintln!(\"{error}\"); std::process::exit(1) }).ptx(\"kernels\");",
    );
    project.write(
        "a.cu",
        "#include <cubuild/target.h>\n__global__ void a(int *x) { *x = cubuild::N + EXTRA; }",
    );
    project.write("src/main.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\"));\nfn main() { let n: u16 = N; println!(\"{n} {ORIGIN} {A}\"); }");
    let settings = |more: &str| {
        format!(
            "[package.metadata.cubuild]\nfiles = ['a.cu']\narchs = '86'\ndefines.EXTRA = 1\n{more}"
        )
    };
    let run = || project.cargo("run").without("CUBUILD_ARCHS");
    project.manifest("", &settings("constants.N = { u16 = 700 }"));
    run().ok().says("700 archs").says(" 701;").says(".target sm_86");
    project.manifest("", &settings("constants.N = { u16 = 800 }"));
    run().ok().says(" 801;");
    project.manifest("", &settings("inclde = ['x']"));
    run().fails().says("`inclde`").says("Cargo.toml:16").says("did you mean `include`?");
}

fn library(name: &str, settings: &str) -> Project {
    let project = Project::new(
        name,
        &format!(
            r#"cubuild::Build::new().files(["a.cu", "b.cpp", "c.c"]).std("c++17"){settings}.static_lib("mixed");"#
        ),
    );
    project.write("a.cu", r#"
        __global__ void idle() {}
        extern "C" int runtime_release(bool launch) { if (launch) idle<<<1, 1>>>(); int release = 0; cudaRuntimeGetVersion(&release); return release ? release : CUDART_VERSION; }"#);
    project.write(
        "b.cpp",
        r#"
        #include <string>
        extern "C" int digits(int n) {
        #ifdef __OPTIMIZE__
            n *= 1000;
        #endif
            return std::to_string(n).size();
        }"#,
    );
    project.write("c.c", "int plain(void) { int class = 3; return class; }");
    project.write("src/main.rs", r#"
        extern "C" { fn runtime_release(launch: bool) -> i32; fn digits(n: i32) -> i32; fn plain() -> i32; }
        fn main() { unsafe { println!("release {} digits {} plain {}", runtime_release(false), digits(12), plain()) } }"#);
    project
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_static_library_links_and_follows_the_profile() {
    let project = library("library", "");
    project.cargo("run").ok().says("digits 2 plain 3");
    project
        .cargo("run --config profile.dev.package.library.opt-level=2")
        .ok()
        .says("digits 5 plain 3");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_both_runtimes_link_on_both_layouts() {
    let project = library(
        "runtimes",
        r#".cudart(if std::env::var("SHARED").is_ok() { cubuild::Cudart::Shared } else { cubuild::Cudart::Static })"#,
    );
    for (release, expected) in [("12.8", "release 12080"), ("13.0", "release 13000")] {
        project.forget();
        project.cargo("run").nvcc(toolkit(release)).ok().says(expected);
        let needs = || {
            project.run("readelf").arg("-d").arg(project.target_dir().join("debug/runtimes")).ok()
        };
        needs().never_says("libcudart");
        project.forget();
        project.cargo("run").nvcc(toolkit(release)).env("SHARED", "1").ok().says(expected);
        needs().says("libcudart.so.1");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn two_outputs_can_link_one_library() {
    let project = Project::new(
        "twice",
        r#"for name in ["one", "two"] { cubuild::Build::new().file("a.cu").link("cuda").cudart(cubuild::Cudart::Shared).static_lib(name); }"#,
    );
    project.write("a.cu", "");
    project.cargo("check").ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn libraries_are_named_as_people_type_them() {
    let project = Project::new(
        "spellings",
        r#"
        let linking = |name: &str| cubuild::Build::new().file("a.cu").link(name).clone();
        linking("libCUDART.so").link(" -lcudadevrt").static_lib("kernels");
        for (name, hint) in [
            ("nvjpeg_static", "link the shared library, `nvjpeg`"),
            ("NVML", "--with nvml"),
            ("libcudart.so.11", "print `cargo::rustc-link-lib`"),
            ("nvtx", "headers alone"),
            ("cublass", "did you mean `cublas`?"),
            ("cudss", "print `cargo::rustc-link-lib`"),
        ] {
            // NVIDIA's installer has the first two.
            match linking(name).try_fatbin(&name.replace('.', "_")) {
                Err(error) => assert!(error.hints()[0].contains(hint), "{error}"),
                Ok(_) => assert!(name == "nvjpeg_static" || name == "NVML"),
            }
        }"#,
    );
    project.write("a.cu", "");
    project.cargo("check -vv").ok().says("cudart").says("=cudadevrt").never_says("=cudart_static");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_driver_links_with_or_without_one() {
    let project = Project::new(
        "driver",
        r#"cubuild::Build::new().file("a.cu").link("cuda").static_lib("start");"#,
    );
    project.write("a.cu", "#include <cuda.h>\nextern \"C\" int start() { return cuInit(0); }");
    project.write(
        "src/main.rs",
        "extern \"C\" { fn start() -> i32; }\nfn main() { unsafe { start() }; }",
    );
    project.cargo("build").ok();
    let needs = project.run("readelf").arg("-d").arg(project.target_dir().join("debug/driver"));
    needs.ok().says("[libcuda.so.1]").never_says("stub");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn settings_that_the_linker_would_take_amiss_are_named() {
    let project = Project::new(
        "amiss",
        r#"
        let build = || cubuild::Build::new().file("a.cu").clone();
        let refusal = |build: &cubuild::Build, name| build.try_static_lib(name).unwrap_err().to_string();
        build().flag("-lcudart -lcublas").static_lib("one");
        build().static_lib("two");
        build().define("version", "other").static_lib("nvtx");
        for name in ["m", "cuda", "cublas"] {
            assert!(refusal(&build(), name).contains("would hide"));
        }
        assert!(refusal(build().lto(true).device_debug(true), "three").contains("`device_debug`"));
        let long = "x".repeat(90_000);
        assert!(refusal(build().define("A", &*long).define("B", &*long), "three").contains("the limit is"));
        build().define("A", &*long).define("B", &long[..29_900]).fatbin("three");"#,
    );
    project.write("a.cu", "extern \"C\" int version() { return 1; }");
    let ran = project.cargo("check").ok();
    ran.says("use `link(\"cublas\")`")
        .says("`one` and `two` both define `version`")
        .never_says("`nvtx`");
}

#[test]
#[ignore = "downloads cuBLAS: cargo xtask test --all"]
fn full_a_toolkit_library_links_once_the_hint_is_followed() {
    let project = Project::new(
        "cublas",
        r#"cubuild::Build::new().file("a.cu").link("cublas").static_lib("blas");"#,
    );
    project.write("a.cu", "#include <cublas_v2.h>\nextern \"C\" int major() { int value = 0; cublasGetProperty(MAJOR_VERSION, &value); return value; }");
    project.write("src/main.rs", "extern \"C\" { fn major() -> i32; }\nfn main() { println!(\"cuBLAS {}\", unsafe { major() }); }");
    project
        .cargo("build")
        .nvcc(toolkit("13.5"))
        .fails()
        .says("cubuild toolkit install 13.5 --with cublas");
    project.cargo("run").nvcc(toolkit_with("12.9", &["cublas"])).ok().says("cuBLAS 12");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_two_crates_with_cuda_share_headers_and_one_program() {
    let project = Project::new(
        "two-crates",
        r#"
        let include = std::env::var("DEP_LOWER_INCLUDE").unwrap();
        cubuild::Build::new().file("same.cu").include(include).define("NAME", "upper").archs("90").rdc(true).static_lib("upper");"#,
    );
    let source = r#"
        #include <cubuild/target.h>
        #include <lower/offset.h>
        namespace { __global__ void same() {} }
        extern "C" int NAME(int gpu) { if (gpu < 0) same<<<1, 1>>>(); return OFFSET + cubuild::compiled_arch_for(gpu); }"#;
    project.manifest("", "[dependencies]\ntwo-crates-lower = { path = 'lower' }\n[lib]\ncrate-type = ['cdylib', 'rlib']");
    let manifest = project.text("Cargo.toml");
    let lower = manifest
        .split("[profile")
        .next()
        .unwrap()
        .replace("two-crates\"", "two-crates-lower\"\nlinks = \"lower\"");
    project
        .write("lower/Cargo.toml", lower)
        .write("lower/same.cu", source)
        .write("same.cu", source);
    project
        .write("lower/headers/lower/offset.h", "#define OFFSET 1000\n")
        .write("lower/src/lib.rs", "extern \"C\" { pub fn lower(gpu: i32) -> i32; }");
    project.write("lower/build.rs", r#"fn main() {
        cubuild::Build::new().file("same.cu").include("headers").export_headers("headers").define("NAME", "lower").archs("80").rdc(true).static_lib("lower");
    }"#);
    project.write("src/lib.rs", r#"
        extern "C" { fn upper(gpu: i32) -> i32; }
        #[no_mangle] pub extern "C" fn both() -> i32 { unsafe { two_crates_lower::lower(90) * 10_000 + upper(90) } }"#);
    project.write("src/main.rs", "fn main() { println!(\"{}\", two_crates::both()); }");
    let run = || project.cargo("run").without("CUBUILD_ARCHS").ok();
    run().says("10801090");
    // rustc's linker leaves the addresses by which `inspect` knows a device link to the loader.
    let inspect = project.bare("inspect --json --gpu 12.0");
    assert_eq!(
        inspect.arg(project.target_dir().join("debug/two-crates")).ok().json()["verdict"],
        "jit"
    );
    project.write("lower/headers/lower/offset.h", "#define OFFSET 2000\n");
    run().says("20802090");
    // A header that is no longer exported is gone, as it would be in a clean build.
    let header = project.text("lower/headers/lower/offset.h");
    std::fs::remove_file(project.path("lower/headers/lower/offset.h")).unwrap();
    project.write("lower/lower/offset.h", &header);
    project.cargo("run").fails().says("lower/offset.h: No such file");
    project.write("lower/headers/lower/offset.h", header);
    run().says("20802090");

    project.write(
        "host.c",
        "#include <stdio.h>\nint both(void);\nint main(void) { printf(\"%d\\n\", both()); }",
    );
    project
        .run("gcc")
        .args(["host.c", "-o", "host"])
        .arg(project.target_dir().join("debug/libtwo_crates.so"))
        .ok();
    project.run(project.path("host")).ok().says("20802090");
}

#[test]
#[ignore = "downloads candle-kernels: cargo xtask test --all"]
fn full_candle_kernels_build_unchanged() {
    let (sources, _) = candle_kernels();
    let project = Project::new(
        "candle",
        r#"
        let stems = "affine binary cast conv fill indexing reduce sort ternary unary".split(' ');
        cubuild::Build::new()
            .files(stems.map(|stem| format!("{}/{stem}.cu", env!("CANDLE"))))
            .std("c++17").flag("--expt-relaxed-constexpr").flag("-O3")
            .fatbin("kernels");"#,
    );
    let build = project.cargo("build").env("CANDLE", sources[0].parent().unwrap());
    build
        .env("CUBUILD_ARCHS", "75;90")
        .env("CUBUILD_HOME", crate::support::kept_folder("candle-home"))
        .ok();
    for source in sources {
        let fatbin = project
            .out_dir()
            .join("kernels")
            .join(source.with_extension("fatbin").file_name().unwrap());
        project.bare("inspect").arg(fatbin).ok().says("sm_75").says("sm_90").says("compute_90");
    }
}

#[test]
fn the_default_features_stay_light() {
    let tree = crate::support::Run::new(env!("CARGO")).args([
        "tree",
        "-p",
        "cubuild",
        "-e",
        "normal,build",
        "--prefix",
        "none",
    ]);
    let tree = tree.dir(crate::support::REPOSITORY).ok().stdout;
    let crates: std::collections::BTreeSet<&str> =
        tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    assert!((2..=20).contains(&crates.len()), "{tree}");
}
