//! `git_dependency`, against repositories on this machine.

use std::{fs, thread};

use crate::support::{Project, Sandbox};

/// Commits `cutlass/include/value.h`, and returns the hash.
fn commit(sandbox: &Sandbox, value: u32) -> String {
    sandbox.write("cutlass/include/value.h", format!("#define VALUE {value}\n"));
    let git = |line: &str| {
        let options = "-C cutlass -c user.name=test -c user.email= -c commit.gpgsign=false";
        sandbox.run("git").args(options.split(' ')).args(line.split(' ')).ok().stdout
    };
    for line in ["init -q", "add .", "commit -q -m value"] {
        git(line);
    }
    git("rev-parse HEAD").trim().to_owned()
}

fn manifest(sandbox: &Sandbox, url: &str, commit: &str) {
    let table = format!("url = {url:?}, commit = {commit:?}, include = 'include'");
    sandbox.write("k.cu", "#include <value.h>\n__device__ int value = VALUE;");
    let keys = format!("files = 'k.cu'\ngit-dependencies = [{{ {table} }}]");
    sandbox.write("Cargo.toml", format!("[package.metadata.cubuild]\n{keys}"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_commit_is_fetched_once_and_stays_as_it_is() {
    let sandbox = Sandbox::new();
    let hashes = [1, 2, 3].map(|value| commit(&sandbox, value));
    let url = format!("file://{}", sandbox.path("cutlass").display());
    manifest(&sandbox, &url, &hashes[1]);
    let plan = || sandbox.cubuild("plan --archs 80 --manifest Cargo.toml");
    thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| plan().ok())));
    let checkout = sandbox.home().join(format!("git/v1/cutlass-{}", hashes[1]));
    assert_eq!(fs::read_dir(checkout.parent().unwrap()).unwrap().count(), 2);
    let log = sandbox.run("git").args(["log", "--format=%H"]).dir(&checkout).ok();
    assert_eq!(log.stdout.trim(), hashes[1]);

    // Nothing answers at this URL, and nothing is asked.
    manifest(&sandbox, &format!("{url}/gone/cutlass.git"), &hashes[1]);
    sandbox.cubuild("compile --archs 80 --emit ptx --manifest Cargo.toml").ok();
    assert!(sandbox.text("k.compute_80.ptx").contains("value = 2;"));

    fs::write(checkout.join("include/value.h"), "edited").unwrap();
    plan().fails().says("was changed").says("include/value.h").says("CUBUILD_GIT_CUTLASS");
    assert_eq!(fs::read(checkout.join("include/value.h")).unwrap(), b"edited");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn line_ends_that_the_attributes_disagree_with_are_no_change() {
    let sandbox = Sandbox::new();
    commit(sandbox.write("cutlass/make.bat", "a\r\nb\r\n"), 1);
    // git must take the file for unchanged, or it converts it.
    sandbox.run("touch").args(["-d", "yesterday", "cutlass/make.bat"]).ok();
    commit(&sandbox, 2);
    let hash = commit(sandbox.write("cutlass/.gitattributes", "*.bat text eol=crlf\n"), 3);
    manifest(&sandbox, "cutlass", &hash);
    let plan = || sandbox.cubuild("plan --archs 80 --manifest Cargo.toml").ok();
    plan();
    let file = sandbox.home().join(format!("git/v1/cutlass-{hash}/make.bat"));
    sandbox.run("touch").args(["-d", "tomorrow"]).arg(file).ok();
    plan();
}

#[test]
fn what_cannot_be_fetched_names_the_way_out() {
    let sandbox = Sandbox::new();
    let hash = commit(&sandbox, 1);
    let plan = |url: &str, commit: &str| {
        manifest(&sandbox, url, commit);
        sandbox.bare("plan --manifest Cargo.toml")
    };
    plan("cutlass", &"1".repeat(40)).fails().says("no such commit");
    plan("cutlass", &hash[..12]).fails().says("not a full commit hash");
    plan("gone/cutlass", &hash).fails().says("cannot fetch commit").says("CUBUILD_GIT_CUTLASS");
    let offline = plan("https://host.invalid/cutlass", &hash).env("CARGO_NET_OFFLINE", "true");
    offline.fails().says("CARGO_NET_OFFLINE is set").says("CUBUILD_GIT_CUTLASS");
    plan("cutlass", &hash).env("CUBUILD_GIT_CUTLASS", "gone").fails().says("which is no folder");
    let left = fs::read_dir(sandbox.home().join("git/v1")).unwrap().flatten();
    assert!(left.into_iter().all(|entry| entry.path().is_file()));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_variable_names_a_local_copy_and_cargo_follows_it() {
    let project = Project::new(
        "git-copy",
        r#"
let commit = "7d49e6c7e2f8896c47f586706e67e1fb215529dc";
let cutlass = cubuild::git_dependency("https://github.com/NVIDIA/cutlass", commit).unwrap();
cubuild::Build::new()
    .file("kernels/*.cu")
    .exclude("*_test.cu")
    .include(cutlass.join("include"))
    .archs_variable("CUDA_ARCH")
    .prefers("wgmma")
    .static_lib("attention");"#,
    );
    project.write("kernels/a.cu", "#include <value.h>\nextern \"C\" int entry() { return VALUE; }");
    project.write("kernels/a_test.cu", "#error left out");
    project.write("src/main.rs", crate::linking::CALL_ENTRY);
    for value in [1, 2] {
        project.write(format!("copy{value}/include/value.h"), format!("#define VALUE {value}"));
    }
    for value in [1, 2] {
        let run = project.cargo("run").env("CUBUILD_GIT_CUTLASS", format!("copy{value}"));
        run.ok().says(&format!("gives {value}"));
    }
    project.cargo("check").env("CUBUILD_SKIP", "1").ok();
    assert!(!project.home().join("git").exists());
}
