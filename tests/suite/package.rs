//! cubuild as others get it: from the packaged crate, and from a git URL.
#![cfg(unix)]

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Project, REPOSITORY, Run, Sandbox, any_toolkit, kept_folder};

fn cargo(sandbox: &Sandbox, line: &str) -> Run {
    // The settings of the test projects, whose dependencies are then compiled only once.
    sandbox
        .run(env!("CARGO"))
        .args(line.split(' '))
        .env("CARGO_TARGET_DIR", kept_folder("projects"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_PROFILE_DEV_INCREMENTAL", "false")
}

/// Installs the command with `cargo install --KIND PLACE`, and builds a crate that has
/// `cubuild = { KIND = PLACE }`.
fn install_and_build(kind: &str, place: &str) {
    let build = r#"cubuild::Build::new().file("fill.cu").fatbin("kernels");"#;
    let name = format!("package-{kind}");
    let project = Project::new(&name, build);
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = \"2024\"\n\
         [build-dependencies]\ncubuild = {{ {kind} = {place:?} }}\n"
    );
    let main = r#"include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
                  fn main() { std::fs::write("fill.fatbin", FILL).unwrap() }"#;
    project.write("Cargo.toml", manifest).write("src/main.rs", main);
    project.write("fill.cu", "__global__ void fill(int *x) { *x = 1; }");
    cargo(&project, "run").nvcc(any_toolkit()).env("CUBUILD_ARCHS", "80").ok();

    let install =
        cargo(&project, "install cubuild --features cli --locked --debug --root installed");
    install.args([&format!("--{kind}"), place]).ok();
    let cubuild =
        |line: &str| project.run(project.path("installed/bin/cubuild")).args(line.split(' '));
    cubuild("doctor --gpu none").nvcc(any_toolkit()).ok();
    let report = cubuild("inspect --json fill.fatbin").ok().json();
    assert_eq!(report["images"], json!(["sm_80", "compute_80"]));
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        cubuild("completions").arg(shell).ok().says("inspect");
    }
}

/// docs.rs fetches the dependencies, and then has no network, no toolkit and only the features
/// that the manifest names.
fn document_as_docs_rs_does(sandbox: &Sandbox, package: &Path) {
    cargo(sandbox, "fetch --locked").dir(package).ok();
    let metadata = cargo(sandbox, "metadata --no-deps --format-version 1").dir(package).ok().json();
    let features =
        metadata["packages"][0]["metadata"]["docs"]["rs"]["features"].as_array().unwrap();
    let features = features.iter().map(|name| format!("--features={}", name.as_str().unwrap()));
    let pages = kept_folder("projects").join("doc/cubuild");
    let _ = fs::remove_dir_all(&pages);
    let doc = cargo(sandbox, "doc --lib --no-deps --frozen").args(features).dir(package);
    doc.env("DOCS_RS", "1").env("RUSTDOCFLAGS", "--cfg docsrs -D warnings").ok();
    let build = fs::read_to_string(pages.join("struct.Build.html")).unwrap();
    assert!(build.contains("method.static_lib") && build.contains("method.from_manifest"));
    let items = fs::read_to_string(pages.join("all.html")).unwrap();
    assert!(items.contains("struct.Plan.html") && !items.contains("internals"));
}

/// The checkout's files, committed or not.
fn files() -> Vec<String> {
    let listed =
        Run::new("git").args(["ls-files", "-zco", "--exclude-standard"]).dir(REPOSITORY).ok();
    let exists = |file: &&str| Path::new(REPOSITORY).join(file).is_file();
    listed.stdout.split('\0').filter(exists).map(str::to_owned).collect()
}

#[test]
#[ignore = "compiles cubuild twice: cargo xtask test --all"]
fn full_the_packaged_crate_installs_and_builds() {
    let sandbox = Sandbox::new();
    let publish = cargo(&sandbox, "publish --dry-run -p cubuild --allow-dirty --no-verify");
    let published = publish.dir(REPOSITORY).env("CARGO_TARGET_DIR", sandbox.dir()).ok();
    published
        .says("aborting upload due to dry run")
        .never_says("no description")
        .never_says("license");
    let package = cargo(&sandbox, "package -p cubuild --allow-dirty --no-verify").dir(REPOSITORY);
    package.env("CARGO_TARGET_DIR", sandbox.dir()).ok();
    let name = concat!("cubuild-", env!("CARGO_PKG_VERSION"));
    sandbox.run("tar").args(["xf", &format!("package/{name}.crate")]).ok();

    // Cargo silently leaves out a folder that holds a `Cargo.toml`.
    let shipped = ["src/", "templates/", "docs/", "LICENSE", "README", "CHANGELOG"];
    for file in files().iter().filter(|file| shipped.iter().any(|start| file.starts_with(start))) {
        assert!(sandbox.path(name).join(file).is_file(), "the crate lacks {file}");
    }
    document_as_docs_rs_does(&sandbox, &sandbox.path(name));
    install_and_build("path", sandbox.path(name).to_str().unwrap());
}

#[test]
#[ignore = "compiles cubuild twice: cargo xtask test --all"]
fn full_a_git_url_installs_and_builds() {
    // Cargo keeps a clone for each URL, so the URL stays the same.
    let repository = kept_folder("git").join("cubuild");
    let _ = fs::remove_dir_all(&repository);
    for file in files() {
        fs::create_dir_all(repository.join(&file).parent().unwrap()).unwrap();
        fs::copy(Path::new(REPOSITORY).join(&file), repository.join(&file)).unwrap();
    }
    let commit =
        "-c user.name=test -c user.email= -c commit.gpgsign=false commit --no-verify -m test";
    for line in ["init", "add --all", commit] {
        let git = Run::new("git").without("GIT_DIR").without("GIT_INDEX_FILE");
        git.args(line.split(' ')).dir(&repository).ok();
    }
    install_and_build("git", &format!("file://{}", repository.display()));
}
