//! Falling back to one nvcc call is safe and visible, and a killed build leaves nothing behind.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use crate::support::{Sandbox, any_toolkit};

const KERNEL: &str = r#"extern "C" __global__ void k(int *p) { *p = 1; }"#;
const COMPILE: &str = "compile k.cu --archs 80 --gpu none";

/// The machine's nvcc behind a script that runs `before` first.
fn wrapped(sandbox: &Sandbox, before: &str, more: &str) -> std::path::PathBuf {
    sandbox
        .script("bin/nvcc", &format!("{before}\nexec '{}' \"$@\" {more}", any_toolkit().display()))
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_redirection_or_an_unknown_option_means_one_plain_call() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL).cubuild(&format!("{COMPILE} -o steps")).ok();
    // With threads, nvcc's dry run sends each step's output to a file.
    let threaded = wrapped(&sandbox, "", "-t2");
    sandbox.bare(COMPILE).nvcc(threaded).ok().says("single-call mode: the dry run");
    assert!(sandbox.read("k.fatbin") == sandbox.read("steps/k.fatbin"));

    let knows_more =
        r#"for word; do shift; [ "$word" = --next-release=1 ] || set -- "$@" "$word"; done"#;
    let later = wrapped(&sandbox, knows_more, "");
    let ran = sandbox.bare(&format!("{COMPILE} -o later -- --next-release=1")).nvcc(later).ok();
    ran.says("does not know the flag `--next-release=1`");
    assert!(sandbox.read("later/k.fatbin") == sandbox.read("steps/k.fatbin"));
    sandbox.cubuild(&format!("{COMPILE} -- --next-release=1")).fails().says("Unknown option");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn with_steps_off_the_host_api_and_the_check_stay() {
    let sandbox = Sandbox::new();
    let source = "struct P { int a;\n#ifdef __CUDA_ARCH__\nint b;\n#endif\n};\n\
                  __global__ void k(P p) {}\nextern \"C\" int go(float) { k<<<1, 1>>>(P()); return 0; }\n";
    let compile = || {
        sandbox
            .write("k.cu", source)
            .cubuild(&format!("{COMPILE} --emit lib"))
            .env("CUBUILD_STEPS", "off")
    };
    compile().fails().says("differs between nvcc's passes");
    sandbox.bare("cache why").ok().says("k.cu: nvcc:").never_says("cicc");
    compile().env("CUBUILD_CHECK", "warn").ok();
    assert!(sandbox.text("kernels.h").contains("go(float"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_doctor_notices_a_toolkit_whose_dry_run_hides_something() {
    let sandbox = Sandbox::new();
    let hides = r#"case "$*" in *--dryrun*) ;; *-fatbin*) set -- "$@" -Xptxas -O0;; esac"#;
    let doctor = || sandbox.bare("doctor --gpu none --archs 80").nvcc(wrapped(&sandbox, hides, ""));
    doctor().fails().says("bytes differ from plain nvcc's").says("CUBUILD_STEPS=off");
    doctor().env("CUBUILD_STEPS", "off").ok();
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let waited = (0..1200).any(|_| {
        thread::sleep(Duration::from_millis(50));
        holds()
    });
    assert!(waited, "{what}");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_killed_build_leaves_no_compiler_and_no_scratch_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    fs::create_dir(sandbox.path("tmp")).unwrap();
    // The process that hangs is the tool's child, as cc1plus is gcc's.
    let hangs = format!(
        "case \"$*\" in *k.cu*) sleep 600 & echo $! >{}; wait;; esac",
        sandbox.path("pid").display()
    );
    let host = sandbox.script("bin/g++", &format!("{hangs}\nexec /usr/bin/g++ \"$@\""));
    for (steps, signal) in [("on", "-TERM"), ("off", "-KILL")] {
        let run = sandbox.write("pid", "").cubuild(COMPILE).env("NVCC_CCBIN", &host);
        let mut build =
            run.env("TMPDIR", sandbox.path("tmp")).env("CUBUILD_STEPS", steps).0.spawn().unwrap();
        eventually("the compiler starts", || sandbox.text("pid").ends_with('\n'));
        sandbox.run("sh").args(["-c", &format!("kill {signal} {}", build.id())]).ok();
        build.wait().unwrap();
        let state = Path::new("/proc").join(sandbox.text("pid").trim()).join("stat");
        eventually("the compiler ends", || {
            fs::read_to_string(&state).map_or(true, |it| it.contains(") Z"))
        });
        eventually("the folder goes", || fs::read_dir(sandbox.path("tmp")).unwrap().count() == 0);
    }
}
