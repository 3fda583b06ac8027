//! Files that are saved while they are being compiled.

use std::fs;

use crate::support::{Run, Sandbox, any_toolkit};

const KERNEL: &str =
    "#include \"value.h\"\nextern \"C\" __global__ void fill(int *x) { *x = VALUE; }\n";
const COMPILE: &str = "compile a.cu b.cu -Iinclude --archs 80;90 --emit ptx -o out";

/// The host compiler numbers its runs on the sources, and runs `before-N` and `after-N` around each.
fn with_editor() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNEL).write("b.cu", KERNEL.replace("fill", "other"));
    sandbox.write("include/value.h", "#define VALUE 111\n").write("runs", "");
    sandbox.script(
        "bin/g++",
        r#"
case " $* " in *" "[ab].cu" "*) ;; *) exec /usr/bin/g++ "$@";; esac
echo >> runs; run=$(wc -l < runs)
edit() { if [ -f "$1" ]; then . "./$1"; fi; }
edit "before-$run"; edit before-each; /usr/bin/g++ "$@" || exit; edit "after-$run""#,
    );
    sandbox
}

fn build(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.cubuild(line).arg("-j1").env("NVCC_CCBIN", sandbox.path("bin/g++"))
}

/// How often an undisturbed build of `sandbox` runs the host compiler on its sources.
fn runs_of(sandbox: &Sandbox, line: &str) -> usize {
    build(sandbox, line).env("CUBUILD_CACHE", "off").ok();
    let runs = sandbox.text("runs").lines().count();
    sandbox.write("runs", "");
    runs
}

#[track_caller]
fn assert_every_image_stores(sandbox: &Sandbox, value: u32) {
    let files = fs::read_dir(sandbox.path("out")).unwrap().map(|entry| entry.unwrap().path());
    let images: Vec<_> = files.filter(|path| path.extension() == Some("ptx".as_ref())).collect();
    assert_eq!(images.len(), 4);
    for image in images {
        assert!(sandbox.text(&image).contains(&format!(", {value};")), "{}", image.display());
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_save_after_any_pass_reaches_every_source_and_architecture() {
    let runs = runs_of(&with_editor(), COMPILE);
    assert!(runs >= 4);
    for run in 1..=runs {
        let sandbox = with_editor();
        sandbox.write(format!("after-{run}"), "echo '#define VALUE 222' > include/value.h");
        build(&sandbox, COMPILE).ok();
        assert_every_image_stores(&sandbox, 222);
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn so_does_a_saved_source_a_hiding_header_and_a_swapped_folder() {
    for edit in [
        "sed -i s/VALUE/222/ a.cu b.cu",
        "echo '#define VALUE 222' > value.h",
        "mv include old; mv new include",
    ] {
        let sandbox = with_editor();
        sandbox.write("new/value.h", "#define VALUE 222\n").write("before-2", edit);
        build(&sandbox, COMPILE).env("CUBUILD_CACHE", "off").ok();
        assert_every_image_stores(&sandbox, 222);
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn so_does_a_save_while_nvcc_runs_whole() {
    let sandbox = with_editor();
    let nvcc = sandbox.whole_nvcc();
    build(&sandbox, COMPILE).nvcc(&nvcc).env("CUBUILD_CACHE", "off").ok().says("runs whole");
    let last = sandbox.text("runs").lines().count();
    sandbox.write("runs", "");
    sandbox.write(format!("after-{last}"), "echo '#define VALUE 222' > include/value.h");
    build(&sandbox, COMPILE).nvcc(&nvcc).ok();
    assert_every_image_stores(&sandbox, 222);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn so_does_a_save_of_a_header_that_was_skipped_as_the_twin_of_another() {
    let (sandbox, line) = (with_editor(), "compile a.cu --archs 80 --emit ptx -o out");
    sandbox.write("a.cu", format!("#include \"twin.h\"\n{KERNEL}"));
    sandbox.write("value.h", "#pragma once\n#define VALUE 111\n");
    sandbox.run("cp").args(["-p", "value.h", "twin.h"]).ok();
    let last = runs_of(&sandbox, line);
    sandbox.write(format!("after-{last}"), r"printf '#undef VALUE\n#define VALUE 222\n' > value.h");
    build(&sandbox, line).ok();
    assert!(sandbox.text("out/a.compute_80.ptx").contains(", 222;"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_half_written_header_gives_no_error() {
    let sandbox = with_editor();
    sandbox.write("before-1", ": > include/value.h");
    sandbox.write("after-1", "echo '#define VALUE 222' > include/value.h");
    build(&sandbox, COMPILE).ok().never_says("undefined");
    assert_every_image_stores(&sandbox, 222);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_mistake_that_is_saved_stops_the_build() {
    let sandbox = with_editor();
    let last = runs_of(&with_editor(), COMPILE);
    sandbox.write(format!("after-{last}"), "echo '#define VALUE mistake' > include/value.h");
    build(&sandbox, COMPILE).fails().says("\"mistake\" is undefined");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_file_that_never_rests_stops_the_build() {
    let sandbox = with_editor();
    sandbox.write("before-each", "echo \"#define VALUE $run\" > include/value.h");
    build(&sandbox, COMPILE).fails().says("`include/value.h` keeps changing").says("hint:");
    let written = fs::read_dir(sandbox.path("out")).into_iter().flatten();
    assert_eq!(written.count(), 0);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_file_that_no_pass_reads_may_change_freely() {
    let sandbox = with_editor();
    let runs = runs_of(&sandbox, COMPILE);
    sandbox.write("before-each", "echo $run > include/unused.h; echo $run > notes.txt");
    assert_eq!(runs_of(&sandbox, COMPILE), runs);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_builds_own_files_are_no_edits_when_the_temporary_folder_is_a_link() {
    let sandbox = with_editor();
    sandbox.write("a.cu", format!("#include <cubuild/target.h>\n{KERNEL}"));
    fs::create_dir(sandbox.path("../temporary")).unwrap();
    std::os::unix::fs::symlink("temporary", sandbox.path("../link")).unwrap();
    for nvcc in [any_toolkit(), &sandbox.whole_nvcc()] {
        let steps_run = || {
            let run = sandbox.bare("compile a.cu -Iinclude --archs 80 -o out --json").nvcc(nvcc);
            run.env("TMPDIR", sandbox.path("../link")).ok().json()["steps_run"].as_u64().unwrap()
        };
        assert!(steps_run() > 0);
        assert_eq!(steps_run(), 0);
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn what_the_check_read_after_a_save_is_not_kept_for_the_older_text() {
    let source = "struct Args { int n;\n#if __CUDA_ARCH__ >= 900 // COMMENT\nint more;\n#endif\n};\n\
                  extern \"C\" __global__ void fill(Args args, int *x) { *x = args.n; }\n";
    let (sandbox, line) = (with_editor(), "compile a.cu --archs 80;90 -o out");
    let allowed = source.replace("COMMENT", "cubuild: allow(layout)");
    let last = runs_of(sandbox.write("a.cu", &allowed), line);
    sandbox.write("a.cu", source).write("allowed.txt", allowed);
    sandbox.write(format!("before-{last}"), "cat allowed.txt > a.cu");
    build(&sandbox, line).ok();
    build(sandbox.write("a.cu", source), line).fails().says("allow(layout)");
}
