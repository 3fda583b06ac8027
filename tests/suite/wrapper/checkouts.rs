//! A second checkout shares the first one's steps, and still gets its own paths where code has them.

use super::{device_code, plain, steps_run, wrapped};
use crate::support::Sandbox;

const CHECKOUTS: [&str; 2] = ["one", "another/one"];

/// Builds `body` as CMake would in both checkouts, and returns the steps that the second one ran.
/// `FIRST` in it stands for the source's path in the first checkout, and `AT` for where the two paths differ.
fn second_checkout(phase: &str, body: &str) -> (Sandbox, u64) {
    let sandbox = Sandbox::new();
    let first = format!("{:?}", sandbox.path("one/src/a.cu"));
    let at = (sandbox.dir().as_os_str().len() + 1).to_string();
    let source = format!(
        "#include <cassert>\n#include <report.h>\n{}",
        body.replace("FIRST", &first).replace("AT", &at)
    );
    let header = "#include <cstdio>\ninline void header() { printf(\"%s \", __FILE__); }\n";
    let mut steps = 0;
    for checkout in CHECKOUTS.map(|name| sandbox.path(name)) {
        sandbox
            .write(checkout.join("src/a.cu"), &source)
            .write(checkout.join("inc/report.h"), header);
        sandbox.write(checkout.join("build/empty"), "");
        let line = format!("{phase} -O2 -arch=sm_80 -I{0}/inc {0}/src/a.cu -o", checkout.display());
        wrapped(&sandbox, &line).arg("ours").dir(checkout.join("build")).ok();
        steps = steps_run(&sandbox);
    }
    let (last, build) = (sandbox.path(CHECKOUTS[1]), sandbox.path(CHECKOUTS[1]).join("build"));
    let line = format!("{phase} -O2 -arch=sm_80 -I{0}/inc {0}/src/a.cu -o theirs", last.display());
    plain(&sandbox, &line).dir(&build).ok();
    let [ours, theirs] = ["ours", "theirs"].map(|name| match phase {
        "-c" => device_code(&sandbox, build.join(name)),
        _ => sandbox.read(build.join(name)),
    });
    assert!(ours == theirs, "{body}");
    (sandbox, steps)
}

/// What the second checkout's object prints as a program.
fn printed(sandbox: &Sandbox) -> String {
    std::fs::copy(sandbox.path("another/one/build/ours"), sandbox.path("a.o")).unwrap();
    plain(sandbox, "a.o -o program").ok();
    sandbox.run(sandbox.path("program")).ok().stdout.replace(sandbox.dir().to_str().unwrap(), "")
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_only_the_host_compiler_runs_again_for_a_file_name_that_is_passed_on() {
    let body =
        "__global__ void k(int *x) { *x = 1; }\nint main() { header(); printf(\"%s\", __FILE__); }";
    let (sandbox, steps) = second_checkout("-c", body);
    assert_eq!(printed(&sandbox), "/another/one/inc/report.h /another/one/src/a.cu");
    assert_eq!(steps, 1);
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_a_path_that_is_written_out_does_not_move() {
    let (sandbox, _) = second_checkout("-c", "int main() { header(); printf(\"%s\", FIRST); }");
    assert_eq!(printed(&sandbox), "/another/one/inc/report.h /one/src/a.cu");
}

#[test]
#[ignore = "takes a while: cargo xtask test --all"]
fn full_device_code_that_depends_on_its_path_is_not_shared() {
    let folded = "static __device__ int at(const char *text, int i) { return text[i] ? 1 + at(text, i + 1) : 0; }
                  __global__ void k(int *x) { *x = at(__FILE__, 0); }";
    let hidden = "namespace { __global__ void k() {} } void f() { k<<<1, 1>>>(); }";
    for (phase, body) in [
        ("-cubin", "__global__ void k(int *x) { assert(*x); }"),
        ("-cubin", "__global__ void k(int *x) { *x = sizeof(__FILE__); }"),
        (
            "-cubin",
            "__global__ void k(int *x) { constexpr char c = __builtin_FILE()[AT]; *x = c; }",
        ),
        ("-cubin", folded),
        ("-ptx", folded),
        ("-ptx", hidden),
        ("-c", hidden),
    ] {
        second_checkout(phase, body);
    }
}
