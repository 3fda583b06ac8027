//! A crate with prebuilt kernels goes through `cargo package` and a registry, to a user with no toolkit.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::launchers::{CUDARC, simulated_driver};
use crate::support::{REPOSITORY, Run, Sandbox, any_toolkit, kept_folder};

const BUILD: &str = r#"fn main() {
    cubuild::Build::new().file("kernels/saxpy.cu").launchers(cubuild::Binding::Cudarc).prebuilt("prebuilt").fatbin("kernels");
}"#;

const PROGRAM: &str = r#"fn main() {
    let x: Vec<f32> = (0..100_003).map(|i| (i % 1000) as f32).collect();
    let expected: Vec<f32> = x.iter().map(|x| 2.0 * x + x).collect();
    match shipped::saxpy(2.0, &x, &x) {
        Ok(y) if y == expected => println!("all {} results are right", y.len()),
        Ok(_) => panic!("a result is wrong"),
        Err(error) => { eprintln!("{error}"); std::process::exit(1) }
    }
}"#;

/// A folder for PATH with Rust and what it links with, and no C++ compiler.
fn rust_alone(sandbox: &Sandbox) -> PathBuf {
    let find = "mkdir bin; ln -s \"$(rustc --print sysroot)/bin/rustc\" $(for name in cc as ar ld; do command -v $name; done) bin";
    sandbox.run("sh").args(["-ec", find]).ok();
    sandbox.path("bin")
}

/// Adds a packaged crate to the local registry in `folder`.
fn add_to_registry(folder: &Path, packaged: &Path) {
    fs::create_dir_all(folder.join("index/sh/ip")).unwrap();
    fs::copy(packaged, folder.join("shipped-0.1.0.crate")).unwrap();
    let checksum = Run::new("sha256sum").arg(packaged).ok().stdout[..64].to_owned();
    let needs = |name: &str, version: &str, kind: &str, features: &[&str]| {
        json!({"name": name, "req": version, "kind": kind, "features": features, "optional": false, "default_features": false,
               "target": null, "registry": "https://github.com/rust-lang/crates.io-index"})
    };
    let deps = [
        needs("cubuild", env!("CARGO_PKG_VERSION"), "build", &["config"]),
        needs("cudarc", "0.19", "normal", &["std", "driver", "dynamic-loading", "cuda-12000"]),
    ];
    let entry = json!({"name": "shipped", "vers": "0.1.0", "deps": deps, "cksum": checksum, "features": {}, "yanked": false});
    fs::write(folder.join("index/sh/ip/shipped"), format!("{entry}\n")).unwrap();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_user_with_no_toolkit_builds_a_published_crate() {
    let sandbox = Sandbox::new();
    let original = |file: &str| fs::read(Path::new(REPOSITORY).join(file)).unwrap();
    let manifest = |name: &str, rest: &str| {
        format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n{rest}\n")
    };
    let needs = format!(
        "[dependencies]\n{CUDARC}\n[build-dependencies]\ncubuild = {{ version = '{}', features = ['config'] }}",
        env!("CARGO_PKG_VERSION")
    );
    // cubuild itself comes from this checkout.
    let config = format!(
        "patch.crates-io.cubuild.path = {REPOSITORY:?}\nregistries.local.index = 'file://{}'\n\
         [source.local]\nregistry = 'file://{0}'\nreplace-with = 'folder'\n[source.folder]\nlocal-registry = '{0}'\n\
         [profile.dev]\ndebug = false\nincremental = false\n",
        sandbox.path("registry").display()
    );
    (sandbox.write(".cargo/config.toml", config))
        .write(
            "shipped/Cargo.toml",
            manifest("shipped", &format!("exclude = ['*.fatbin']\n{needs}")),
        )
        .write("shipped/Cargo.lock", original("Cargo.lock"))
        .write("shipped/build.rs", BUILD)
        .write("shipped/kernels/saxpy.cu", original("templates/kernels/saxpy.cu"))
        .write("shipped/src/lib.rs", original("templates/src/cudarc.rs"));
    let cargo = |folder: &str, line: &str| {
        let cargo = sandbox.run(env!("CARGO")).args(line.split(' ')).dir(sandbox.path(folder));
        cargo.env("CARGO_TARGET_DIR", kept_folder("projects"))
    };
    let author = |line: &str| cargo("shipped", line).nvcc(any_toolkit());
    author("build").env("CUBUILD_UPDATE", "1").ok();

    // The author's toolkit must not hide that the package lacks a module.
    author("package")
        .fails()
        .says("`prebuilt/kernels/saxpy.fatbin` is missing")
        .says("cargo package --list");
    sandbox.write("shipped/Cargo.toml", manifest("shipped", &needs));
    author("package").env("CUBUILD_PREBUILT", "verify").ok();
    add_to_registry(
        &sandbox.path("registry"),
        &kept_folder("projects").join("package/shipped-0.1.0.crate"),
    );

    let needs = "[dependencies]\nshipped = { version = '0.1', registry = 'local' }";
    (sandbox.write("user/Cargo.toml", manifest("prebuilt-user", needs)))
        .write("user/Cargo.lock", original("Cargo.lock"))
        .write("user/src/main.rs", PROGRAM);
    let path = rust_alone(&sandbox);
    let user = |line: &str| cargo("user", line).env("PATH", &path).without("RUSTC_WRAPPER");
    user("build").env("CUBUILD_PREBUILT", "off").fails().says("no CUDA toolkit was found");
    user("build").ok().says("shipped v0.1.0 (registry `local`)");
    let program = || sandbox.run(kept_folder("projects").join("debug/prebuilt-user"));
    program().env("LD_LIBRARY_PATH", simulated_driver()).ok().says("all 100003 results are right");
}
