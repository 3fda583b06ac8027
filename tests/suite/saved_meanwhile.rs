//! Files that are saved while they are being compiled.

use std::fs;

use crate::support::{Project, Run, Sandbox, any_toolkit};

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
case " $* " in *[\ /][ab].cu" "*) ;; *) exec /usr/bin/g++ "$@";; esac
echo >> runs; run=$(wc -l < runs)
edit() { if [ -f "$1" ]; then . "./$1"; fi; }
edit "before-$run"; edit before-each; /usr/bin/g++ "$@"; status=$?; edit "after-$run"; exit $status"#,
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
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_save_after_any_pass_reaches_every_source_and_architecture() {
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
    let nvcc = sandbox.garbled_nvcc();
    build(&sandbox, COMPILE).nvcc(&nvcc).env("CUBUILD_CACHE", "off").ok().says("single-call mode");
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
    for nvcc in [any_toolkit(), &sandbox.garbled_nvcc()] {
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

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_folder_with_old_time_stamps_that_is_put_in_place_counts_as_a_save() {
    let line = COMPILE.replace("-Iinclude", "-Iover -Ilink -Ideep");
    for edit in [
        "mv include old; mv new include",
        "ln -sfn new link",
        "mv new over",
        "mv deep/a/b old; mv new deep/a/b",
    ] {
        for moment in ["after-1", "before-3"] {
            let sandbox = with_editor();
            std::os::unix::fs::symlink("include", sandbox.path("link")).unwrap();
            if edit.contains("deep") {
                sandbox.write("deep/a/b/value.h", "#define VALUE 111\n");
                sandbox.write("include/value.h", "#include <a/b/value.h>\n");
            }
            sandbox.write("new/value.h", "#define VALUE 222\n").write(moment, edit);
            build(&sandbox, &line).ok();
            assert_every_image_stores(&sandbox, 222);
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn so_does_a_new_file_that_is_only_asked_after() {
    let sandbox = with_editor();
    let asks =
        "#if __has_include(\"new.h\")\n#define VALUE 222\n#else\n#define VALUE 111\n#endif\n";
    sandbox.write("include/value.h", asks).write("before-2", ": > include/new.h");
    build(&sandbox, COMPILE).ok();
    assert_every_image_stores(&sandbox, 222);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_header_that_is_broken_or_away_when_it_is_first_read_gives_no_error() {
    for edit in ["echo '#ifndef HALF' > include/inner.h", "rm include/inner.h"] {
        for is_whole in [false, true] {
            let sandbox = with_editor();
            sandbox.write("include/value.h", "#include \"inner.h\"\n").write("include/inner.h", "");
            sandbox.write("before-1", edit);
            sandbox.write("after-1", "echo '#define VALUE 222' > include/inner.h");
            let nvcc = if is_whole { sandbox.garbled_nvcc() } else { any_toolkit().to_owned() };
            build(&sandbox, COMPILE).nvcc(&nvcc).ok();
            assert_every_image_stores(&sandbox, 222);
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_source_that_joins_or_leaves_a_pattern_stops_the_build() {
    for (edit, said) in
        [("cp a.cu k/c.cu", "`k/c.cu` was added"), ("rm k/b.cu", "`k/b.cu` was removed")]
    {
        let (sandbox, line) = (with_editor(), COMPILE.replace("a.cu b.cu", "./k/a.cu k/*.cu"));
        sandbox.write("k/a.cu", KERNEL).write("k/b.cu", KERNEL).write("after-1", edit);
        build(&sandbox, &line).fails().says(said).says("hint: build again");
        build(&sandbox, &line).ok();
    }
}

/// A crate with two outputs, whose script runs `between` after the first.
fn two_outputs(name: &str, between: &str) -> Project {
    let output = |source: &str| format!(r#"build.clone().file("{source}.cu").ptx("{source}");"#);
    let start = r#"let mut build = cubuild::Build::new(); build.include("include");"#;
    let project =
        Project::new(name, &format!("{start}\n{}\n{between}\n{}", output("a"), output("b")));
    project.write("a.cu", KERNEL).write("b.cu", KERNEL);
    project.write("include/value.h", "#define VALUE 111\n").write(
        "src/main.rs",
        r#"
        mod a { include!(concat!(env!("OUT_DIR"), "/a.rs")); }
        mod b { include!(concat!(env!("OUT_DIR"), "/b.rs")); }
        fn main() { println!("new: {:?}", [a::A, b::B].map(|ptx| ptx.contains(", 222;"))); }"#,
    );
    project.script(
        "bin/g++",
        r#"
case " $* " in *" b.cu "*) if mv edit taken 2>/dev/null; then . ./taken; fi;; esac
exec /usr/bin/g++ "$@""#,
    );
    project
}

fn run(project: &Project) -> Run {
    project.cargo("run").env("NVCC_CCBIN", project.path("bin/g++"))
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_save_that_an_earlier_output_has_missed_stops_the_build() {
    let project = two_outputs("saved-between", "");
    project.write("edit", "echo '#define VALUE 222' > include/value.h");
    run(&project).fails().says("`include/value.h` was saved after the output `a` was built");
    run(&project).ok().says("new: [true, true]");

    project.write("b.cu", KERNEL.replace("fill", "other"));
    project.write("edit", "touch include/value.h; echo >> b.cu");
    run(&project).ok().says("new: [true, true]");
    assert!(!project.path("edit").exists());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_script_may_rewrite_a_header_between_its_outputs() {
    let between = r##"std::fs::write("include/value.h", "#define VALUE 222\n").unwrap();"##;
    let project = two_outputs("rewritten-between", between);
    run(&project).ok().says("new: [false, true]");
}
