//! The language, the C runtime and the compiler's environment.

use crate::drive::{Drive, KERNEL, MODES};

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn the_language_is_that_of_linux() {
    let drive = Drive::new("language");
    let start = "#include <cuda/std/version>\ntemplate <auto N> constexpr int year = N / 100;\n";
    drive.write("a.cu", start.to_owned() + &KERNEL.replace("VALUE", "year<__cplusplus>"));
    for mode in MODES {
        assert_eq!(drive.value(|run| run.env("CUBUILD_STEPS", mode)).0, 2017);
    }
    assert_eq!(drive.value(|run| run.env("CXXFLAGS", "/std:c++20")).0, 2020);
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn every_object_has_the_c_runtime_of_rust() {
    let drive = Drive::new("runtime");
    drive.write("a.cu", "__global__ void k() {}").write("b.cpp", "int b;").write("c.c", "int c;");
    drive.compile_script(Some(
        r#"cubuild::Build::new().files(["a.cu", "b.cpp", "c.c"]).lto(true).static_lib("k");"#,
    ));
    for (features, own, other, flag) in
        [("sse2", "msvcrt", "libcmt", "/MT"), ("crt-static", "libcmt", "msvcrt", "-MDd")]
    {
        let script = || drive.script().env("CARGO_CFG_TARGET_FEATURE", features);
        script().ok().never_says("warning");
        let library = drive.text("out/k/k.lib").to_lowercase().replace('"', "");
        let count = |name: &str| library.matches(&format!("/defaultlib:{name}")).count();
        // The fourth is the device link's.
        assert_eq!((count(own), count(other)), (4, 0));
        script().env("CXXFLAGS", flag).fails().says(flag).says("another C runtime than Rust's");
    }
    for (variable, flag) in [("CXXFLAGS", "/MDd"), ("CXXFLAGS", "/J"), ("CL", "/Gv")] {
        drive.script().env(variable, flag).fails().says(&format!("the flag `{flag}`"));
    }
    for flags in [r#"/W3 "/J""#, r"/J /IC:\O'Brien"] {
        drive.script().env("CL", flags).fails().says("the flag `/J`");
    }
    drive.script().env("CL", r#"/J "/W3"#).fails().says("CL has a quote that is not closed");
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
#[cfg(unix)]
fn a_compiler_that_is_named_needs_no_developer_prompt() {
    use crate::run::Run;

    let drive = Drive::new("no-prompt");
    drive.write("a.cu", KERNEL);
    let named = |run: Run| {
        let run = run.arg("-DVALUE=1").env("NVCC_CCBIN", std::env::var("WINEPATH").unwrap());
        ["WINEPATH", "INCLUDE", "VCINSTALLDIR"].into_iter().fold(run, Run::without)
    };
    assert_eq!(drive.value(named), (1, 3));
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn an_installed_toolkit_builds_from_a_home_that_nvcc_cannot_spell() {
    let drive = Drive::new("installed");
    drive.write("a.cu", KERNEL);
    // The set-up ran `toolkit install` there. LTO needs a library that the wheels misplace.
    let nvcc = r"C:\Łukasz Nowak\toolkits\13.0\bin\nvcc.exe";
    let ran = drive.cubuild("compile a.cu -DVALUE=1 --lto --json").nvcc(nvcc).ok();
    assert_eq!(ran.says("toolkits").stderr, "");
    drive.cubuild("doctor").nvcc(nvcc).ok().says("MSVC 1944");
}
