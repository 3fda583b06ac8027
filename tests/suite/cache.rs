//! The step cache: what it spares, and that it cannot hurt.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Run, Sandbox};

const KERNEL: &str =
    "#include \"value.h\"\nextern \"C\" __global__ void fill(int *x) { *x = VALUE; }\n";
const COMPILE: &str = "compile a.cu -I include --archs 80;90 --json";

fn with_kernel() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNEL).write("include/value.h", "#define VALUE 1\n");
    sandbox
}

/// The steps that a build ran, as `cache why` lists them.
#[track_caller]
fn steps(sandbox: &Sandbox, build: Run) -> String {
    match build.ok().json()["steps_run"].as_u64().unwrap() {
        0 => String::new(),
        _ => sandbox.bare("cache why").ok().stdout,
    }
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let list = |folder: &Path| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
    };
    list(&sandbox.home().join("cache/v1")).iter().flat_map(|shelf| list(shelf)).collect()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn only_the_steps_that_a_change_reaches_run_and_each_says_why() {
    let sandbox = with_kernel();
    let steps = |more: &str| steps(&sandbox, sandbox.cubuild(&COMPILE.replace("80;90", more)));
    assert!(steps("80;90").contains("cicc for compute_90: it was never run"));
    assert_eq!(steps("80;90"), "");

    let added = steps("80;89;90");
    assert!(
        added.contains("cicc for compute_89")
            && !added.contains("for compute_80")
            && !added.contains("for sm_90"),
        "{added}"
    );
    sandbox.write("include/value.h", "#define VALUE 1 // the same\n");
    let commented = steps("80;90");
    assert!(
        commented.contains("`include/value.h` changed") && !commented.contains("cicc"),
        "{commented}"
    );
    sandbox.write("a.cu", format!("\n{KERNEL}"));
    let shifted = steps("80;90");
    assert!(shifted.contains("cicc") && !shifted.contains("ptxas"), "{shifted}");
    assert!(steps("80;90 -DUNUSED").contains("the flags changed (+`-DUNUSED`)"));

    sandbox.write(
        "a.cu",
        "constexpr int archs[] = {__CUDA_ARCH_LIST__};\n__device__ int count = sizeof archs;\n",
    );
    steps("80");
    assert!(steps("80;90").contains("compute_80: the list of architectures changed"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_header_that_pragma_once_passed_over_still_counts() {
    for is_link in [false, true] {
        let sandbox = Sandbox::new();
        sandbox
            .write("a.cu", "#include \"a.h\"\n#include <b.h>\n")
            .write("a.h", "#pragma once\n")
            .write("include/other.h", "");
        let copy = if is_link { ["ln", "-sr"] } else { ["cp", "-p"] };
        sandbox.run(copy[0]).args([copy[1], "a.h", "include/b.h"]).ok();
        let compile = || sandbox.cubuild("compile a.cu -I include --archs 80-real");
        compile().ok();
        fs::remove_file(sandbox.path("include/b.h")).unwrap();
        sandbox.write("include/b.h", "#pragma once\n#error changed\n");
        compile().fails().says("#error changed");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_second_checkout_shares_all_that_does_not_name_the_first() {
    for (source, options, is_shared) in [
        (KERNEL, "", true),
        (KERNEL, "--emit lib", true),
        (
            "namespace { __global__ void hidden() {} }\nvoid go() { hidden<<<1, 1>>>(); }",
            "--emit lib",
            true,
        ),
        ("namespace { __global__ void hidden() {} }\nvoid go() { hidden<<<1, 1>>>(); }", "", false),
        ("#include <place.h>\n__device__ char place[] = PLACE;", "", true),
        ("#include <place.h>\n__device__ const char *place = here();", "", false),
        (KERNEL, "-- -lineinfo", false),
    ] {
        let (first, second) = (with_kernel(), with_kernel());
        let build = |sandbox: &Sandbox| {
            let line = format!(
                "compile a.cu --archs 80 --json -I {} {options}",
                sandbox.path("include").display()
            );
            sandbox.cubuild(&line).env("CUBUILD_HOME", first.home())
        };
        for sandbox in [&first, &second] {
            let here = if source.contains("here") {
                "constexpr const char *here() { return __FILE__; }"
            } else {
                ""
            };
            sandbox
                .write("a.cu", source)
                .write("include/place.h", format!("#define PLACE \"none\"\n{here}\n"));
        }
        build(&first).ok();
        let cached = build(&second).ok().json();
        assert_eq!(
            cached["steps_run"] == 0,
            is_shared,
            "{source} {options}\n{}",
            first.bare("cache why").ok().stdout
        );
        let product = cached["products"][0].as_str().unwrap();
        let cached = second.read(product);
        build(&second).env("CUBUILD_CACHE", "off").ok();
        assert!(cached == second.read(product), "{source} {options}");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_damaged_or_unusable_cache_costs_only_time() {
    let sandbox = with_kernel();
    let rebuild = || {
        fs::remove_file(sandbox.path("a.fatbin")).unwrap();
        (sandbox.cubuild(COMPILE).ok(), sandbox.read("a.fatbin"))
    };
    sandbox.cubuild(COMPILE).ok();
    let right = sandbox.read("a.fatbin");
    assert_eq!(
        fs::metadata(sandbox.home().join("cache")).unwrap().permissions().mode() & 0o777,
        0o700
    );

    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..3 {
        let all = entries(&sandbox);
        assert!(all.iter().any(|entry| entry.is_file()), "there is nothing to damage");
        for entry in all.iter().filter(|entry| entry.is_file()) {
            let mut bytes = fs::read(entry).unwrap();
            let place = rng.usize(..bytes.len().max(1));
            match rng.u8(..6) {
                0 => bytes.truncate(place),
                1 => bytes.iter_mut().skip(place).take(1).for_each(|byte| *byte ^= 1),
                2 => bytes = fs::read(&all[rng.usize(..all.len())]).unwrap_or_default(),
                3 => {
                    fs::remove_file(entry).and_then(|()| fs::create_dir(entry)).unwrap();
                    continue;
                }
                _ => {}
            }
            fs::write(entry, bytes).unwrap();
        }
        assert!(rebuild().1 == right);
    }
    assert_eq!(rebuild().0.json()["steps_run"], 0);

    // A file in the folder's place stops even root, as a full or read-only disk stops others.
    fs::remove_dir_all(sandbox.home().join("cache")).unwrap();
    fs::write(sandbox.home().join("cache"), "").unwrap();
    let (ran, bytes) = rebuild();
    assert!(ran.holds("is not kept up") && bytes == right);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_limit_evicts_the_least_recently_used() {
    let sandbox = with_kernel();
    let bytes = || sandbox.bare("cache stats --json").ok().json()["bytes"].as_u64().unwrap();
    let build = |value: u32| {
        sandbox.cubuild(&format!("compile a.cu -I include --archs 80 --json -DN={value}"))
    };
    sandbox.write("include/value.h", "#define VALUE N\n");
    build(0).ok();
    let limit = bytes() * 3;
    for value in 1..6 {
        build(value).env("CUBUILD_CACHE_SIZE", limit.to_string()).ok();
        assert!(bytes() <= limit);
        assert_eq!(build(0).ok().json()["steps_run"], 0);
    }
    assert_ne!(build(1).ok().json()["steps_run"], 0);
    sandbox.bare("cache clear").ok();
    assert_eq!(bytes(), 0);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn killed_and_simultaneous_builds_leave_later_ones_right() {
    let sandbox = with_kernel();
    sandbox.write("include/value.h", "#define VALUE N\n");
    let build = |value: u32, folder: &str| {
        sandbox.cubuild(&format!(
            "compile a.cu -I include --archs 80 --emit lib -DN={value} -o {folder}"
        ))
    };
    let right = |value: u32| {
        build(value, "right").env("CUBUILD_CACHE", "off").ok();
        sandbox.read("right/libkernels.a")
    };
    let rights = [right(0), right(1)];
    std::thread::scope(|scope| {
        for index in 0..8 {
            let (build, rights, sandbox) = (&build, &rights, &sandbox);
            scope.spawn(move || {
                build(index % 2, &format!("out{index}"))
                    .env("CUBUILD_CACHE_SIZE", if index < 6 { "1G" } else { "1M" })
                    .ok();
                assert!(
                    sandbox.read(format!("out{index}/libkernels.a")) == rights[index as usize % 2]
                );
            });
        }
    });

    // The host compiler is the last to run. It waits, so that no build ends before it is killed.
    let [hold, reached] = ["../hold", "../reached"].map(|name| sandbox.path(name));
    let wait = format!("touch {reached:?}; while [ -e {hold:?} ]; do sleep 0.1; done");
    let script = format!("case \" $* \" in *' -c '*) {wait};; esac\nexec g++ \"$@\"");
    let compiler = sandbox.script("../bin/g++", &script);
    fs::create_dir(sandbox.path("../temporary")).unwrap();
    let gated =
        || build(1, "killed").env("CXX", &compiler).env("TMPDIR", sandbox.path("../temporary"));
    let shelves = || fs::read_dir(sandbox.home().join("cache/v1")).map_or(0, Iterator::count);
    for kill_at in [[1, 4, 12], [2, 8, usize::MAX]] {
        sandbox.bare("cache clear").ok();
        fs::write(&hold, "").unwrap();
        for written in kill_at {
            let _ = fs::remove_file(&reached);
            let mut command = gated().0;
            let mut child = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
            while shelves() < written && !reached.exists() {
                assert_eq!(child.try_wait().unwrap(), None, "the build ended by itself");
                std::thread::sleep(Duration::from_millis(2));
            }
            sandbox.run("sh").args(["-c", &format!("kill -9 -{}", child.id())]).ok();
            assert_eq!(child.wait().unwrap().signal(), Some(9));
        }
        fs::remove_file(&hold).unwrap();
        gated().ok();
        assert!(sandbox.read("killed/libkernels.a") == rights[1]);
    }
}
