//! The template, through the real cargo-generate and the commands of its own README.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use super::simulated_driver;
use crate::support::{CUBUILD, REPOSITORY, Run, Sandbox, any_toolkit, kept_folder, matches};

const RELEASE: &str = "0.23.8";

/// The one on PATH if it is that release. Else it is compiled once, unoptimised.
fn cargo_generate() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| {
        let installed = Command::new("cargo-generate").arg("--version").output();
        if installed.is_ok_and(|ran| String::from_utf8_lossy(&ran.stdout).contains(RELEASE)) {
            return "cargo-generate".into();
        }
        let root = kept_folder("cargo-generate");
        Run::new(env!("CARGO"))
            .args([
                "install",
                "cargo-generate",
                "--locked",
                "--debug",
                "--version",
                RELEASE,
                "--root",
            ])
            .arg(&root)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .ok();
        root.join("bin/cargo-generate")
    })
}

fn generate(sandbox: &Sandbox, name: &str, binding: &str, cubuild: &str) -> Run {
    let run = sandbox.run(cargo_generate()).env("USER", "test").args(["generate", "--name", name]);
    run.args(["-d", &format!("binding={binding}"), "-d", &format!("cubuild={cubuild}")])
}

fn templates() -> PathBuf {
    Path::new(REPOSITORY).join("templates")
}

/// The commands in the README under these headings.
fn commands(readme: &str, headings: &[&str]) -> String {
    let sections =
        readme.split("\n## ").filter(|text| headings.iter().any(|h| text.starts_with(h)));
    sections.flat_map(|section| matches(r"(?s)```sh\n(.*?)```", section)).map(|[it]| it).collect()
}

/// The script of the workflow's step whose name starts so.
fn step(workflow: &str, name: &str) -> String {
    let step = workflow.split("- name: ").find(|step| step.starts_with(name)).expect(workflow);
    step.split_once("run:").unwrap().1.trim_start_matches([' ', '|']).to_owned()
}

fn follow_the_readme(binding: &str, prebuilt: bool) {
    let (sandbox, name) = (Sandbox::new(), format!("from-template-{binding}-{prebuilt}"));
    let choice = ["-d", "prebuilt=true"].into_iter().filter(|_| prebuilt);
    generate(&sandbox, &name, binding, REPOSITORY).args(choice).arg("--path").arg(templates()).ok();
    // The workspace's versions are the ones that are already downloaded.
    sandbox.write(
        format!("{name}/Cargo.lock"),
        fs::read(Path::new(REPOSITORY).join("Cargo.lock")).unwrap(),
    );
    let readme = sandbox.text(format!("{name}/README.md"));

    // This test's own `cubuild` and toolkit stand in for the two that the README installs.
    let set_up = commands(&readme, &["Set up"]);
    let installs = format!(
        "cargo install --path '{REPOSITORY}' cubuild --features cli\ncubuild toolkit install\n"
    );
    let set_up = set_up.strip_prefix(&installs).expect(&set_up);
    let path =
        format!("{}:{}", Path::new(CUBUILD).parent().unwrap().display(), env::var("PATH").unwrap());
    let bare_shell = |script: &str| {
        let shell =
            sandbox.run("sh").args(["-ec", script]).dir(sandbox.path(&name)).env("PATH", &path);
        let shell = shell.env("CARGO_TARGET_DIR", kept_folder("templates"));
        shell.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0")
    };
    let shell = |script: &str| bare_shell(&format!("{set_up}{script}")).nvcc(any_toolkit());

    if prebuilt {
        let workflow = sandbox.text(format!("{name}/.github/workflows/ci.yml"));
        let (as_user, verify) = (step(&workflow, "Build with no"), step(&workflow, "Check that"));
        shell(&commands(&readme, &["Build"])).ok();
        bare_shell(&step(&workflow, "Build the docs")).ok().never_says("warning: from-template");
        bare_shell(&as_user).ok();
        let installs = step(&workflow, "Install");
        bare_shell(&format!("cargo() {{ :; }}; cubuild() {{ echo \"[$*]\"; }}; {installs}"))
            .ok()
            .says("[toolkit install 1");
        shell(&step(&workflow, "Lint")).ok();
        shell(&verify).ok();
        shell("echo // >> kernels/saxpy.cu").ok();
        shell(&verify).fails().says("`kernels/saxpy.cu` has changed");
        shell(&commands(&readme, &["Change it"])).ok();
        bare_shell(&as_user).ok();
        return;
    }
    let signatures = || sandbox.text(format!("{name}/kernels/signatures.txt"));
    let committed = signatures();
    // First, since cust's build script then stays as it was under DOCS_RS.
    bare_shell("DOCS_RS=1 cargo doc --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .ok()
        .never_says("warning: from-template");
    shell(&commands(&readme, &["Build"])).ok().never_says("out of date");
    shell("cargo fmt --check; cargo clippy --all-targets -- -D warnings").ok();
    if binding == "static-lib" {
        // The CUDA runtime accepts no simulated driver.
        let ran = shell("cargo test --no-run; cargo run").output();
        assert!(
            ran.holds("= [12.0, 24.0, 36.0]") || ran.holds("no NVIDIA driver was found"),
            "{ran:?}"
        );
    } else {
        // Cargo would put the folder of cust's stub first.
        let runner = format!(
            "target.'cfg(unix)'.runner = ['env', 'LD_LIBRARY_PATH={}']",
            simulated_driver().display()
        );
        sandbox.write(".cargo/config.toml", runner);
        shell(&commands(&readme, &["Run"])).ok().says("= [12.0, 24.0, 36.0]").says("1 passed");
    }
    shell(&commands(&readme, &["Change it"])).ok();
    let without_archs =
        |text: &str| text.lines().filter(|line| !line.contains("archs")).collect::<String>();
    assert_eq!(without_archs(&signatures()), without_archs(&committed));
}

#[test]
#[ignore = "needs a CUDA toolkit and cargo-generate: cargo xtask test --all"]
fn full_each_variant_does_what_its_readme_says() {
    ["cudarc", "cust", "static-lib"].into_iter().for_each(|it| follow_the_readme(it, false));
}

#[test]
#[ignore = "needs a CUDA toolkit and cargo-generate: cargo xtask test --all"]
fn full_the_prebuilt_variants_workflow_checks_its_modules() {
    follow_the_readme("cudarc", true);
}

#[test]
#[ignore = "needs cargo-generate: cargo xtask test --all"]
fn full_the_template_comes_from_git_and_takes_cubuild_from_a_url_or_a_path() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "repository/README.md",
        "The template is in a folder, as in cubuild's own repository.",
    );
    sandbox.run("cp").arg("-R").arg(templates()).arg("repository").ok();
    let commit =
        "git init -q; git add .; git -c user.name=test -c user.email=test commit -qm template";
    sandbox.run("sh").args(["-ec", commit]).dir(sandbox.path("repository")).ok();
    let url = format!("file://{}", sandbox.path("repository").display());
    let version = env!("CARGO_PKG_VERSION").rsplit_once('.').unwrap().0;
    let cases = [
        ("registry", format!("cubuild = \"{version}\""), format!("--version '^{version}' cubuild")),
        (
            &*url,
            format!("{{ version = \"{version}\", git = \"{url}\" }}"),
            format!("--git '{url}'"),
        ),
        (
            "git@host:a/b",
            "git = \"ssh://git@host/a/b\"".into(),
            "--git 'ssh://git@host/a/b'".into(),
        ),
        (" \"my cubuild\" ", "path = \"../my cubuild\"".into(), "--path '../my cubuild'".into()),
        (
            r#"C:\it's "é""#,
            r#"path = "C:\\it's \"é\"""#.into(),
            r#"--path 'C:\it'\''s "é"'"#.into(),
        ),
    ];
    for (index, (source, in_manifest, in_shell)) in cases.iter().enumerate() {
        let name = format!("case{index}");
        generate(&sandbox, &name, "cudarc", source).args(["--git", &url, "--silent"]).ok();
        for (file, expected) in [
            ("Cargo.toml", in_manifest),
            ("README.md", in_shell),
            (".github/workflows/ci.yml", in_shell),
        ] {
            let text = sandbox.text(format!("{name}/{file}"));
            assert!(text.contains(expected), "{expected} is not in:\n{text}");
        }
        assert!(!sandbox.path(format!("{name}/prepare.rhai")).exists());
    }
    let library = generate(&sandbox, "library", "static-lib", "registry");
    library.args(["-d", "prebuilt=true", "--git", &url]).fails().says("cannot be prebuilt");
    generate(&sandbox, "refused", "cudarc", "~/cubuild")
        .args(["--git", &url])
        .fails()
        .says("without `~`");
}
