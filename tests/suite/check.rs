//! The check for code that differs between nvcc's passes, on real toolkits.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{self, Project, REPOSITORY, Ran, Run, Sandbox};

const LAYOUT: &str = "struct Args {\n#ifdef __CUDA_ARCH__\n  long extra;\n#endif\n  int n;\n};\n\
                      __global__ void k(Args a, int *out) { *out = a.n; }\n";
const BRANCH: &str =
    "int fast() {\n#if __CUDA_ARCH__ >= 800\n  return 1;\n#endif\n  return 0;\n}\n";

fn fixtures() -> PathBuf {
    Path::new(REPOSITORY).join("tests/fixtures/check")
}

fn check(sandbox: &Sandbox, nvcc: &Path, line: &str) -> Run {
    sandbox
        .bare(&format!("check --json --archs 75-virtual;80-virtual {line}"))
        .nvcc(nvcc)
        .dir(fixtures())
}

/// The findings, as `file:line level kind` and their messages.
fn findings(ran: &Ran) -> Vec<(String, String)> {
    let report = ran.json();
    assert_eq!(report["notes"], serde_json::json!([]), "a part of the check was skipped");
    let finding = |each: &serde_json::Value| {
        let [file, level, kind, message] =
            ["file", "level", "kind", "message"].map(|key| each[key].as_str().unwrap());
        (format!("{file}:{} {level} {kind}", each["line"]), message.to_owned())
    };
    report["findings"].as_array().unwrap().iter().map(finding).collect()
}

/// Holds the findings against the `// finds` comments of `files`, which are in order.
#[track_caller]
fn assert_finds(ran: &Ran, files: &str) {
    let mut expected = Vec::new();
    for file in files.split(' ') {
        for (number, line) in (1..).zip(fs::read_to_string(fixtures().join(file)).unwrap().lines())
        {
            if let Some((kind, words)) =
                line.split_once("// finds ").and_then(|(_, rest)| rest.split_once(": "))
            {
                let level = if kind == "host-branch" { "warning" } else { "error" };
                expected.push((format!("{file}:{number} {level} {kind}"), words.to_owned()));
            }
        }
    }
    let found = findings(ran);
    let places =
        |all: &[(String, String)]| all.iter().map(|(place, _)| place.clone()).collect::<Vec<_>>();
    assert_eq!(places(&found), places(&expected));
    for ((place, message), (_, words)) in found.iter().zip(&expected) {
        assert!(message.contains(words), "{place}: `{words}` is not in: {message}");
    }
}

fn finds_every_trap(nvcc: &Path) {
    let sandbox = Sandbox::new();
    let sources = "traps/branches.cu traps/kernels.cu traps/layouts.cu";
    let ran = check(
        &sandbox,
        nvcc,
        &format!("{sources} traps/sides.cu correct/idioms.cu -- --extended-lambda"),
    )
    .fails();
    assert_finds(&ran, &format!("{sources} traps/layouts.h traps/sides.cu"));
    assert_finds(
        &check(&sandbox, nvcc, "traps/module.cu --emit fatbin").fails(),
        "traps/module.cu",
    );
    let refused = "hidden/device_only.cu hidden/lambda.cu hidden/names.cu hidden/stub.cu";
    let ran = check(&sandbox, nvcc, &format!("{refused} -j1 -- --extended-lambda")).fails();
    assert_finds(&ran, refused);
    assert_eq!(ran.json()["findings"].to_string().matches("list the lambda's captures").count(), 1);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_every_trap_is_found_at_its_guard() {
    finds_every_trap(support::any_toolkit());
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_every_trap_is_found_by_the_oldest_and_newest_toolkits() {
    ["12.8", "13.5"].into_iter().for_each(|version| finds_every_trap(&support::toolkit(version)));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn linked_and_debugged_device_code_is_checked_too() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", LAYOUT);
    for options in ["--rdc", "--lto", "-- -G -Werror all-warnings"] {
        let ran = sandbox.cubuild(&format!("check --json --archs 80-real a.cu {options}")).fails();
        assert_eq!(findings(&ran)[0].0, "a.cu:2 error layout", "{options}");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_kernel_counts_once_another_source_launches_it() {
    let sandbox = Sandbox::new();
    let kernel =
        "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800\n__global__ void k() {}\n#endif\n";
    sandbox
        .write("kernel.cu", kernel)
        .write("user.cu", "__global__ void k();\nvoid go() { k<<<1, 1>>>(); }\n");
    assert_eq!(findings(&sandbox.cubuild("check --json --archs 75;80 kernel.cu").ok()), []);
    let ran = sandbox.cubuild("check --json --archs 75;80 kernel.cu user.cu").fails();
    assert_eq!(findings(&ran)[0].0, "kernel.cu:1 error missing-kernel");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn findings_outlive_the_cache_and_follow_the_comments() {
    let sandbox = Sandbox::new();
    // A folder, line ends and a byte-order mark as an editor may leave them.
    let write = |text: &str| {
        _ = sandbox.write("é $x/a.cu", format!("\u{feff}{}", text.replace('\n', "\r\n")))
    };
    let compile =
        || sandbox.cubuild("compile --json --emit lib -o out --archs 80").arg("é $x/a.cu");
    write(LAYOUT);
    for _ in 0..2 {
        compile()
            .fails()
            .says("error: é $x/a.cu:2: `Args` is 4 bytes in the host pass and 16 bytes")
            .says("guard:")
            .says("#ifdef __CUDA_ARCH__");
        assert!(!sandbox.path("out").exists());
    }
    let warned = compile().env("CUBUILD_CHECK", " Warn").ok();
    assert_eq!(warned.says("warning: é $x/a.cu:2").json()["steps_run"], 0);
    compile().env("CUBUILD_CHECK", "off").ok().never_says("Args");
    compile().env("CUBUILD_CHECK", "1").fails().says("CUBUILD_CHECK is `1`").says("`deny`");

    // The hint, followed. The compiler's output is the same with the comment.
    compile().fails().says("put `// cubuild: allow(layout)` on line 2");
    write(&LAYOUT.replace("__CUDA_ARCH__", "__CUDA_ARCH__ // cubuild: allow(layouts)"));
    compile().fails().says("`allow(layouts)` names no kind of finding");
    write(&LAYOUT.replace("__CUDA_ARCH__", "__CUDA_ARCH__ // cubuild: allow(layout)"));
    compile().env("CUBUILD_CHECK", "deny").ok().never_says("Args");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_failed_build_names_the_guard_that_hides_a_name() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        "\n#ifndef __CUDA_ARCH__\nstruct Pool {};\n#endif\nint size() { return sizeof(Pool); }\n",
    );
    for emit in ["lib", "fatbin"] {
        let ran = sandbox.cubuild(&format!("compile a.cu --archs 80 --emit {emit}")).fails();
        ran.says("identifier \"Pool\" is undefined")
            .says("hint: a.cu:2: because of `#ifndef __CUDA_ARCH__`")
            .says("remove the guard");
    }
    sandbox.write(
        "a.cu",
        "#ifndef __CUDA_ARCH__\nstruct Pool {};\n#endif\nint size() { return sizeof(Pol); }\n",
    );
    sandbox
        .cubuild("check a.cu --archs 80")
        .fails()
        .says("identifier \"Pol\" is undefined")
        .never_says("guard");
    // Each side has the name, in a namespace that the source forgot.
    for host in ["struct Pool { Pool(); };", "typedef int Pool;"] {
        let device = "struct Pool { Pool(); Pool(int); };";
        let both = format!("#ifdef __CUDA_ARCH__\n{device}\n#else\n{host}\n#endif");
        sandbox.write("a.cu", format!("namespace n {{\n{both}\n}}\nPool *pool;\n"));
        let ran = sandbox.cubuild("check a.cu --archs 80").fails();
        ran.says("identifier \"Pool\" is undefined").never_says("guard");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_crate_sets_the_level_and_the_variable_overrides_it() {
    let script = |setting: &str| {
        format!("cubuild::Build::from_manifest().unwrap(){setting}.static_lib(\"k\");")
    };
    let project = Project::new("check-levels", &script(""));
    let manifest = |key: &str| {
        _ = project.manifest("", &format!("[package.metadata.cubuild]\nfiles = [\"k.cu\"]\n{key}"))
    };
    project.write("k.cu", BRANCH);
    manifest("");
    project.cargo("check").ok().says("k.cu:2: host code in `fast` branches on the architecture");
    manifest("check = \"deny\"");
    project.cargo("check").fails().says("error: k.cu:2");
    project.cargo("check").env("CUBUILD_CHECK", "off").ok().never_says("k.cu:2");
    manifest("");
    project.build_script(&script(".check(cubuild::Check::Deny)"));
    project.cargo("check").fails().says("error: k.cu:2");
}

#[test]
#[ignore = "needs a CUDA toolkit and downloads: cargo xtask test --all"]
fn full_cub_and_thrust_are_silent_and_their_traps_are_not() {
    let sandbox = Sandbox::new();
    let line =
        "check --json --archs 80-virtual correct/libraries.cu traps/thrust.cu -- --extended-lambda";
    let ran = sandbox.bare(line).nvcc(support::toolkit("13.5")).dir(fixtures()).fails();
    assert_finds(&ran, "traps/thrust.cu");
}

#[test]
#[ignore = "needs a CUDA toolkit and downloads: cargo xtask test --all"]
fn full_sppark_is_silent() {
    let sandbox = Sandbox::new();
    let sources = "correct/msm.cu correct/msm_g2.cu correct/ntt.cu";
    let run = sandbox
        .cubuild(&format!("check --json --archs 80-virtual {sources} -DFEATURE_BN254"))
        .dir(fixtures());
    assert_eq!(findings(&with_sppark(run).ok()), []);
}

#[test]
#[ignore = "needs a CUDA toolkit and downloads: cargo xtask test --all"]
fn full_supraseal_is_silent() {
    let sandbox = Sandbox::new();
    let source = support::registry_crate("supraseal-c2", "0.1.2").join("cuda/groth16_cuda.cu");
    let run = sandbox.cubuild("check --json --archs 80-virtual -DFEATURE_BLS12_381 -DTAKE_RESPONSIBILITY_FOR_ERROR_MESSAGE");
    assert_eq!(findings(&with_sppark(run.arg(source)).ok()), []);
}

fn with_sppark(run: Run) -> Run {
    let folders = [
        support::registry_crate("sppark", "0.1.16").join("sppark"),
        support::registry_crate("blst", "0.3.17").join("blst/src"),
    ];
    folders.iter().fold(run, |run, folder| run.arg("-I").arg(folder))
}

#[test]
#[ignore = "needs a CUDA toolkit and downloads: cargo xtask test --all"]
fn full_candle_kernels_are_silent_as_modules() {
    let (sources, flags) = support::candle_kernels();
    let sandbox = Sandbox::new();
    let run =
        sandbox.cubuild("check --json --emit fatbin --archs 75-virtual;90-virtual").args(sources);
    // The other tests of these sources run the same front ends.
    let run = run.env("CUBUILD_HOME", support::kept_folder("candle-home"));
    assert_eq!(findings(&run.arg("--").args(flags).ok()), []);
}
