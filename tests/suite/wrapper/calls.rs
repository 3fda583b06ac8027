//! One call through the wrapper gives what nvcc gives.

use super::{device_code, plain, steps_run, wrapped};
use crate::support::{CUBUILD, Run, Sandbox, any_toolkit, matches, toolkit};

const KERNEL: &str = r#"
#include "my value.h"
namespace { __global__ void hidden(int *x) { int idle; *x = VALUE; } }
void launch(int *x) { hidden<<<1, 1>>>(x); }
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNEL).write("inc/my value.h", "#define VALUE 7\n");
    sandbox
}

/// Each line gives nvcc's product and messages, and the second time runs no step.
fn compare(sandbox: &Sandbox, nvcc: &std::path::Path, lines: &[(&str, &str)]) {
    for (line, output) in lines {
        let words = || "a.cu -Iinc".split(' ').chain(line.split(' '));
        let product = || match output.ends_with(".o") {
            true => device_code(sandbox, output),
            false => sandbox.read(output),
        };
        let expected = (sandbox.run(nvcc).args(words()).ok().stderr, product());
        for round in 0..2 {
            std::fs::remove_file(sandbox.path(output)).unwrap();
            let ran = sandbox.run(CUBUILD).arg(nvcc).args(words()).ok();
            assert_eq!(ran.stderr, expected.0, "{line}");
            assert!(product() == expected.1, "{line}");
            assert!(round == 0 || steps_run(sandbox) == 0, "{line}");
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_object_and_its_dependency_file_are_nvccs() {
    let (sandbox, line) = (sandbox(), "-c -arch=sm_80 -MD -MP -MT all -MF rule -o out.o");
    compare(&sandbox, any_toolkit(), &[(line, "out.o")]);
    let rule = sandbox.text("rule");
    plain(&sandbox, "a.cu -Iinc").args(line.split(' ')).ok();
    assert_eq!(rule, sandbox.text("rule"));
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_each_kind_of_product_is_nvccs() {
    let unsorted =
        "-fatbin -gencode arch=compute_90,code=compute_90 -gencode arch=compute_80,code=sm_86";
    let lines = [
        ("-dc -arch=sm_90a -lineinfo", "a.o"),
        ("--ptx", "a.ptx"),
        ("-cubin -arch sm_80 -odir inc", "inc/a.cubin"),
        (unsorted, "a.fatbin"),
    ];
    compare(&sandbox(), any_toolkit(), &lines);
    compare(&sandbox(), &toolkit("12.8"), &[("-c -t0", "a.o"), lines[1]]);
    compare(&sandbox(), &toolkit("13.5"), &[("-dc -dlto -arch=sm_80", "a.o")]);
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_an_archive_of_several_sources_links_and_runs() {
    let sandbox = sandbox();
    sandbox.write("b.cpp", "#ifdef __NVCC__\nvoid launch(int *);\nint main(int n, char **) { if (n > 1) launch(0); }\n#endif");
    let line = "-lib a.cu b.cpp -Iinc -w -o liba.a";
    wrapped(&sandbox, line).ok();
    wrapped(&sandbox, line).ok();
    assert_eq!(steps_run(&sandbox), 0);
    wrapped(&sandbox, "liba.a -o program").ok();
    sandbox.run(sandbox.path("program")).ok();
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_the_short_dependency_file_has_every_header_of_the_users() {
    let (sandbox, line) = (sandbox(), "-ptx a.cu -Iinc -w -MMD -o b.ptx");
    let headers =
        || Vec::from_iter(sandbox.text("b.d").split(" \\\n").map(|it| it.trim().to_owned()));
    wrapped(&sandbox, line).ok();
    let ours = headers();
    plain(&sandbox, line).ok();
    assert!(headers().iter().all(|header| ours.contains(header)), "{ours:?}");
    assert!(
        ours.contains(&"inc/my\\ value.h".to_owned()) && !ours.concat().contains("/usr/include")
    );
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_failure_has_nvccs_words_and_exit_code_and_then_a_hint() {
    let sandbox = Sandbox::new();
    let wgmma = "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }";
    sandbox.write("name.cu", "__global__ void k() { nothing(); }").write("wgmma.cu", wgmma);
    sandbox.write("header.cu", "#include <absent.h>");
    for line in ["-c name.cu", "-c header.cu", "-c absent.cu", "-c name.cu -arch=sm_10"] {
        let (ours, theirs) = (wrapped(&sandbox, line).fails(), plain(&sandbox, line).fails());
        let words = ours.stderr.lines().filter(|line| !line.starts_with("cubuild: "));
        assert_eq!(
            (ours.code, Vec::from_iter(words)),
            (theirs.code, theirs.stderr.lines().collect())
        );
    }
    let line = "-cubin wgmma.cu -arch=sm_80";
    let ours = wrapped(&sandbox, line).fails();
    assert_eq!(ours.code, plain(&sandbox, line).fails().code);
    ours.says("not supported on .target 'sm_80'").says("cubuild: hint: ");
    assert!(!sandbox.path("wgmma.cubin").exists());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn other_calls_pass_straight_through() {
    let sandbox = sandbox();
    for line in
        ["--version", "-E a.cu -Iinc", "--no-such-flag", "-ptx a.cu -o", "-c a.cu a.cu -o x"]
    {
        let (ours, theirs) = (wrapped(&sandbox, line).output(), plain(&sandbox, line).output());
        assert!((ours.code, ours.stdout) == (theirs.code, theirs.stdout), "{line}");
        assert!(ours.stderr.starts_with(&theirs.stderr), "{line}: {}", ours.stderr);
    }
    // As a link named `nvcc`, and as Make exports it, the wrapper must not find itself.
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink(CUBUILD, sandbox.path("bin/nvcc")).unwrap();
    let folders = [sandbox.path("bin"), any_toolkit().with_file_name(""), "/usr/bin".into()];
    let masquerade = sandbox.run(sandbox.path("bin/nvcc")).env("NVCC", "cubuild nvcc");
    let ran = masquerade.env("PATH", std::env::join_paths(folders).unwrap()).arg("-V").ok();
    assert_eq!(ran.stdout, plain(&sandbox, "-V").ok().stdout);
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_steps_run_side_by_side_only_on_job_tokens() {
    let sandbox = sandbox();
    // Each pass waits a moment for a sibling.
    let host = r#"case "$*" in *" a.cu "*)
        if mkdir busy 2>/dev/null; then for _ in $(seq $PATIENCE); do [ -e met ] || sleep 0.1; done; rmdir busy
        else touch met; fi;; esac; exec g++ "$@""#;
    let (host, nvcc) = (sandbox.script("bin/g++", host), any_toolkit().display());
    let archs = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86";
    let call = format!("{CUBUILD} {nvcc} -fatbin a.cu -w -Iinc -ccbin {} {archs}", host.display());
    sandbox.write("Makefile", format!("all:\n\t+{call}\n"));
    let make = |jobs: &str, patience: &str| {
        let make = sandbox.run("make").without("MAKEFLAGS").without("CARGO_MAKEFLAGS");
        make.arg(jobs).env("PATIENCE", patience).env("CUBUILD_CACHE", "off").ok();
        sandbox.path("met").exists()
    };
    assert!(!make("-j1", "5"));
    assert!(make("-j3", "600"));
}

#[test]
#[ignore = "takes a minute: cargo xtask test --all"]
fn full_sixty_four_wrappers_share_one_cache() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void k(int *x) { *x = 1000 + N; }");
    let line = |number: usize, output: &str| format!("-ptx a.cu -DN={} -o {output}", number % 4);
    // Half of the results are there at the start, so that readers and writers meet.
    (0..2).for_each(|number| _ = wrapped(&sandbox, &line(number, "warm.ptx")).ok());
    std::thread::scope(|scope| {
        for number in 0..64 {
            let run = wrapped(&sandbox, &line(number, &format!("{number}.ptx")));
            scope.spawn(move || assert_eq!(run.ok().stderr, ""));
        }
    });
    for first in 0..4 {
        plain(&sandbox, &line(first, "plain.ptx")).ok();
        let expected = sandbox.text("plain.ptx");
        assert_eq!(matches::<1>(r", 100(\d);", &expected), [[&*first.to_string()]]);
        for number in (first..64).step_by(4) {
            assert_eq!(sandbox.text(format!("{number}.ptx")), expected);
        }
    }
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_quotes_in_nvccs_variables_stay() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__device__ char text[] = TEXT;");
    let with_flags = |run: Run| run.env("NVCC_APPEND_FLAGS", "-w -DTEXT=\"a b\"").ok();
    with_flags(wrapped(&sandbox, "-ptx a.cu"));
    assert!(sandbox.text("a.ptx").contains("{97, 32, 98"));
    let built = with_flags(sandbox.cubuild("compile a.cu --emit ptx --archs 80 -o out"));
    assert!(sandbox.text(built.stdout.trim()).contains("{97, 32, 98"));
}
