//! `toolkit_optional`, `Error::kind`, and a plan with no toolkit.

use super::Crate;
use crate::support::{Project, any_toolkit};

fn with_emit(emit: &'static str, settings: &str) -> Crate {
    let made = Crate { emit, ..Crate::new(&format!("files = 'a.cu'\n{settings}")) };
    made.write("a.cu", "__global__ void fill(int *x) { *x = 1; }\n");
    made
}

#[test]
#[ignore = "compiles cubuild, and needs no toolkit: cargo xtask test --all"]
fn full_only_a_missing_toolkit_is_optional() {
    with_emit("try", "").bare().ok().says("Err(NoToolkit)");
    with_emit("try", "prebuilt = 'gone'").bare().ok().says("Err(NoToolkit)");
    with_emit("lib", "toolkit-optional = true").bare().ok().never_says("rustc-link-lib");
    // The folder may come with the next `git pull`.
    let made = with_emit("try", "toolkit-optional = true\nprebuilt = 'gone'");
    made.bare().ok().says(&format!("rerun-if-changed={}", made.path("gone/k").display()));
    assert!(
        made.rust()
            .contains("toolkit_optional: the prebuilt modules of `k` cannot be used: `gone/")
    );
    let made = with_emit("try", "toolkit-optional = true");
    made.bare().ok().says("Ok(None)").says("values(\"a\", \"k\")").never_says("rustc-cfg");
    assert!(
        made.rust().contains("BUILT: bool = false")
            && made.rust().contains("Some(\"toolkit_optional\")")
    );

    made.bare().env("CUDA_HOME", "/nowhere").ok().says("Err(Other)");
    made.bare().env("CUBUILD_ARCHS", "fast").ok().says("Err(Other)");
    made.sandbox.script("bin/nvcc", "exit 1");
    made.bare().ok().says("Err(Other)");
}

#[test]
#[ignore = "compiles cubuild, and needs no toolkit: cargo xtask test --all"]
fn full_under_docs_rs_a_plan_needs_no_toolkit() {
    let made = with_emit("plan", "min-arch = 90");
    made.bare().ok().says("Err(NoToolkit)");
    made.bare()
        .env("DOCS_RS", "1")
        .ok()
        .says("Ok((false, \"13.0\", [\"-gencode=arch=compute_90,code=sm_90\"");
    made.bare().env("DOCS_RS", "1").env("CUDA_HOME", "/nowhere").ok().says("Ok((false");
    made.bare().env("DOCS_RS", "1").env("CUBUILD_ARCHS", "fast").ok().says("Err(Other)");
    for settings in ["cuda = '<13'", "archs = 70"] {
        with_emit("plan", settings)
            .bare()
            .env("CUBUILD_SKIP", "1")
            .ok()
            .says("Ok((false, \"12.9\"");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_next_build_picks_up_a_toolkit_that_is_installed_later() {
    let build = r#"cubuild::Build::new().file("k/a.cu").toolkit_optional(true).fatbin("kernels");"#;
    let project = Project::new("optional-toolkit", build);
    let main = r#"#![deny(warnings)]
        mod kernels { include!(concat!(env!("OUT_DIR"), "/kernels.rs")); }
        fn main() { println!("{} {} {}", kernels::a::BUILT, cfg!(cubuild_built = "a"), cfg!(cubuild_built = "kernels")) }"#;
    project.write("src/main.rs", main).write("k/a.cu", "__global__ void fill(int *x) { *x = 1; }");
    let run = || project.bare_cargo("run -v").env("CUBUILD_ARCHS", "80").ok();
    run().says("false false false").says("no CUDA toolkit was found");
    run().says("Fresh optional-toolkit");

    // What `cubuild toolkit install` leaves.
    let root = project.home().join("toolkits/13.0");
    project.write(root.join("cubuild-toolkit"), "");
    std::os::unix::fs::symlink(any_toolkit().parent().unwrap(), root.join("bin")).unwrap();
    run().says("true true true");
}
