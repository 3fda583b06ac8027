//! What a failed build shows, and which files a build leaves alone.
#![cfg(unix)]

use std::fs;

use crate::support::{Project, REPOSITORY, Sandbox};

const KERNEL: &str = "__global__ void fill(int *x) { *x = 1; }";

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_failed_script_shows_only_its_error_and_runs_again() {
    let project = Project::new("manners-failed", r#"cubuild::Build::new().file("a.cu").ptx("k");"#);
    project.write("a.cu", KERNEL);
    project.cargo("check").ok();
    project
        .cargo("check")
        .env("CUBUILD_ARCHS", "nonsense")
        .fails()
        .says("nonsense")
        .never_says("rerun-if");
    // All is as in the last good run, whose products the failure removed.
    project.cargo("check").ok();
    assert!(project.out_dir().join("k.rs").exists());
    project.write("a.cu", "#error broken\n");
    project.cargo("check").fails().says("#error broken").never_says("rerun-if");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn compile_commands_keeps_what_it_did_not_write() {
    let sandbox = Sandbox::new();
    let theirs = "{\n  \"directory\": \"/src\",\n  \"command\": \"cc -c theirs.c\",\n  \"file\": \"theirs.c\"\n}";
    sandbox.write("k.cu", KERNEL).write("build/db.json", format!("[\n{theirs}\n]"));
    std::os::unix::fs::symlink("build/db.json", sandbox.path("db.json")).unwrap();
    let compile =
        || sandbox.cubuild("compile k.cu --emit ptx --archs 80 -o out --compile-commands db.json");
    for _ in 0..2 {
        compile().ok();
    }
    let text = sandbox.text("build/db.json");
    let entries: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
    assert!(text.contains(theirs) && entries.len() == 2 && entries[1]["file"] == "k.cu", "{text}");

    for unreadable in [&b"[{\"file\": \"cut"[..], b"[{\"file\": \"\xff\"}]"] {
        sandbox.write("db.json", unreadable);
        compile().fails().says("db.json").says("left as it is");
        assert_eq!(sandbox.read("db.json"), unreadable);
    }

    fs::remove_file(sandbox.path("db.json")).unwrap();
    for mark in [".cargo-checksum.json", "../.cargo-ok"] {
        sandbox.write(mark, "");
        compile().ok().says("is not written");
        assert!(!sandbox.path("db.json").exists());
        fs::remove_file(sandbox.path(mark)).unwrap();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_crate_with_compile_commands_can_be_packaged() {
    let build =
        r#"cubuild::Build::new().file("a.cu").compile_commands("compile_commands.json").ptx("k");"#;
    let project = Project::new("manners-package", build);
    // Packaging drops the path, so a patch that lies outside the manifest gives it back.
    let manifest =
        project.text("Cargo.toml").replace(&format!("path = {REPOSITORY:?}"), "version = \"0.1\"");
    let patch = format!("[patch.crates-io]\ncubuild = {{ path = {REPOSITORY:?} }}\n");
    project
        .write("Cargo.toml", manifest)
        .write("../.cargo/config.toml", patch)
        .write("a.cu", KERNEL);
    project.cargo("check --offline").ok();
    assert!(project.text("compile_commands.json").contains("a.cu"));
    fs::remove_file(project.path("compile_commands.json")).unwrap();
    project.forget();
    project.cargo("package --offline --no-metadata").ok().says("is not written");
}
