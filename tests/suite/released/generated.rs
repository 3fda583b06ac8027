//! The generated Rust and headers, from the compiler and from the stored signatures.

use std::collections::BTreeSet;
use std::{env, fs};

use cubuild::{Binding, Build, Source};

use super::pins::{assert_keeps, sandbox};
use super::rust_items::public_items;
use crate::support::{Ran, Run, Sandbox, any_toolkit};

const OUTPUTS: [&str; 5] = ["with_cudarc", "with_cust", "cubins", "texts", "library"];

fn build_script() {
    let mut modules = Build::new();
    modules.file("kernels/shapes.cu").archs("80;90").signatures("signatures.txt");
    modules.source(Source::new("kernels/hopper.cu").name("fast").requires("wgmma").optional());
    modules.constant("TILE", 64u32).constant("kLabel", "demo").constant("SCALE", 0.5f32);
    modules.clone().launchers(Binding::Cudarc).fatbin("with_cudarc");
    modules.clone().launchers(Binding::Cust).fatbin("with_cust");
    modules.cubin("cubins");
    modules.ptx("texts");
    let mut library = Build::new();
    library.file("kernels/api.cu").archs("80").signatures("signatures.txt").static_lib("library");
}

/// This program as a build script, which is much quicker than Cargo.
pub fn script(sandbox: &Sandbox) -> Run {
    let test = "released::generated::a_skipped_build_has_every_name_from_the_stored_signatures";
    let run = sandbox.run(env::current_exe().unwrap()).args([test, "--exact", "--nocapture"]);
    run.env("AS_BUILD_SCRIPT", "1")
        .env("OUT_DIR", sandbox.path("out"))
        .env("OPT_LEVEL", "0")
        .env("CARGO_MANIFEST_DIR", sandbox.dir())
        .env("CARGO_MANIFEST_LINKS", "library")
        .env("CARGO_PKG_NAME", "demo")
        .env("CARGO_PKG_VERSION", "1.0.0")
}

fn assert_names_stay(sandbox: &Sandbox, ran: &Ran) {
    ran.says("rustc-check-cfg=cfg(cubuild_built, values(\"fast\"))").says("cargo:include=");
    for name in OUTPUTS {
        let items = public_items(&sandbox.text(format!("out/{name}.rs")));
        assert_keeps(&format!("rust-{name}"), &items);
    }
    let header = sandbox.bare("header --manifest every-key.toml --facts stored/facts.json").ok();
    sandbox.write("target/cubuild/target.h", header.stdout);
    for (compiler, language) in [("gcc", "-xc -std=c11"), ("g++", "-xc++ -std=c++11")] {
        let line =
            format!("{language} -Werror -fsyntax-only -Itarget -Iout/include uses_headers.c");
        sandbox.run(compiler).args(line.split(' ')).ok();
    }
}

#[test]
fn a_skipped_build_has_every_name_from_the_stored_signatures() {
    if env::var_os("AS_BUILD_SCRIPT").is_some() {
        return build_script();
    }
    for variable in ["CUBUILD_SKIP", "DOCS_RS"] {
        let sandbox = sandbox();
        assert_names_stay(&sandbox, &script(&sandbox).env(variable, "1").nvcc("/nowhere").ok());
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_build_has_every_name_file_and_variable() {
    let sandbox = sandbox();
    let stored = sandbox.text("signatures.txt");
    let ran = script(&sandbox).nvcc(any_toolkit()).ok();
    assert_names_stay(&sandbox, &ran);
    ran.never_says("out of date").says("rustc-cfg=cubuild_built=\"fast\"");
    assert_eq!(sandbox.text("signatures.txt"), stored);

    let mut files = BTreeSet::new();
    for name in OUTPUTS {
        assert!(sandbox.path(format!("out/{name}/include/cubuild/target.h")).is_file());
        let entries = fs::read_dir(sandbox.path("out").join(name)).unwrap();
        files.extend(entries.map(|file| format!("{name}/{}", file.unwrap().file_name().display())));
    }
    assert_keeps("products", &files);

    let watched = ran.stdout.lines().filter_map(|line| line.split_once("rerun-if-env-changed="));
    // Those in lower case hold this machine's target.
    let names = watched.map(|(_, name)| name).filter(|name| !name.contains(char::is_lowercase));
    assert_keeps("variables", &names.map(str::to_owned).collect());
}
