//! Device code that is linked across sources, and what can be asked about the result.

use crate::support::{Sandbox, any_toolkit, conda_program, toolkit};

fn two_sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("caller.cu", "extern __device__ int twice(int);\nextern \"C\" __global__ void call(int *x) { *x = twice(*x); }\n");
    sandbox.write("callee.cu", "__device__ int twice(int x) { return 2 * x; }\n");
    sandbox
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_hint_for_a_call_across_sources_works() {
    let sandbox = two_sources();
    sandbox
        .cubuild("compile caller.cu callee.cu --archs 80")
        .fails()
        .says("Unresolved extern function")
        .says("--rdc");
    assert_eq!(
        sandbox.cubuild("compile caller.cu callee.cu --archs 80 --rdc").ok().stdout,
        "./kernels.fatbin\n"
    );
    sandbox.cubuild("compile caller.cu --archs 80 --rdc").fails().says("Undefined reference");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_linked_code_holds_the_planned_images() {
    let (module, library) = (("fatbin", "kernels.fatbin"), ("lib", "libkernels.a"));
    // Each mode meets each release, and each product in the oldest or the newest.
    for (release, rdc, lto) in
        [("12.8", module, library), ("13.0", module, module), ("13.5", library, module)]
    {
        let sandbox = two_sources();
        for (mode, (emit, product)) in [("--rdc", rdc), ("--lto", lto)] {
            let compile = || {
                sandbox
                    .bare(&format!(
                        "compile caller.cu callee.cu --archs 80;90a {mode} --emit {emit} --json"
                    ))
                    .nvcc(toolkit(release))
            };
            compile().env("CUBUILD_CACHE", "off").ok();
            let uncached = sandbox.read(product);
            compile().ok();
            assert_eq!(compile().ok().json()["steps_run"], 0);
            assert!(sandbox.read(product) == uncached, "{release} {mode} {emit}");
            for gpu in ["8.6", "9.0"] {
                assert_eq!(
                    sandbox.bare(&format!("inspect {product} --json --gpu {gpu}")).ok().json()["verdict"],
                    "native"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn resources_are_reported_on_request() {
    let sandbox = two_sources();
    sandbox.write("tile.cu", r#"
        __device__ __noinline__ int deep(int *x) { volatile int a[50]; a[*x] = 1; return a[x[1]]; }
        extern "C" __global__ void tile(int *x) { __shared__ int s[100]; s[*x] = deep(x); __syncthreads(); *x = s[x[1]]; }"#);
    sandbox.cubuild("compile tile.cu --archs 80").ok().never_says("registers");
    let rows = |line: &str| {
        let ran = sandbox.cubuild(line).arg("--resource-usage").ok();
        ran.never_says(" info ");
        ran.stderr
            .lines()
            .skip(1)
            .map(|row| row.split_whitespace().map(str::to_owned).collect())
            .collect::<Vec<Vec<String>>>()
    };
    let table = rows("compile tile.cu --archs 80;90");
    assert_eq!(table.len(), 2);
    for (row, image) in table.iter().zip(["sm_80", "sm_90"]) {
        assert_eq!([&row[0], &row[2], &row[4], &row[6]], [image, "400", "0", "tile"]);
        assert!(
            row[1].parse::<u32>().unwrap() > 0 && row[3].parse::<u32>().unwrap() >= 200,
            "{row:?}"
        );
    }
    for mode in ["--rdc", "--lto"] {
        let table = rows(&format!("compile caller.cu callee.cu --archs 80;90 {mode}"));
        assert!(
            table.iter().any(|row| row[0] == "sm_90" && row[1] != "0" && row[6] == "call"),
            "{table:?}"
        );
    }

    sandbox.write(
        "spill.cu",
        r#"
        template <int N> __global__ void spill(float *p) {
          float held[N];
          _Pragma("unroll") for (int i = 0; i < N; i++) held[i] = p[i];
          __syncthreads();
          _Pragma("unroll") for (int i = 0; i < N; i++) p[i + 99] = held[N - 1 - i];
        }
        template __global__ void spill<60>(float *);"#,
    );
    for (mode, archs) in [("", "80"), ("--rdc", "80"), ("--rdc", "80;90")] {
        let line =
            format!("compile spill.cu --resource-usage --archs {archs} {mode} -- -maxrregcount=24");
        let report = sandbox.cubuild(&line).ok().stderr;
        let table: Vec<Vec<&str>> =
            report.lines().skip(1).map(|row| row.split_whitespace().collect()).collect();
        assert_eq!(table.len(), archs.split(';').count(), "{report}");
        assert_eq!([table[0][0], table[0][6]], ["sm_80", "spill<60>"]);
        assert_ne!(table[0][4], "0", "{report}");
    }
}

/// An H100 runs the first two and refuses the third.
#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_linked_library_reaches_later_gpus_through_its_ptx() {
    let sandbox = two_sources();
    sandbox.write(
        "main.c",
        "void call(int *);\nint main(int count, char **words) { if (count > 9) call(0); }",
    );
    let root = any_toolkit().canonicalize().unwrap().ancestors().nth(2).unwrap().to_owned();
    let link = |more: &str| {
        let folders = ["lib", "lib64"].map(|folder| format!("-L{}", root.join(folder).display()));
        let line = format!(
            "{more} libkernels.a -lcudadevrt -lcudart_static -ldl -lrt -lpthread -o program"
        );
        sandbox.run("g++").args(folders).args(line.split_whitespace()).ok();
    };
    for (archs, verdict) in [("80", "jit"), ("80-virtual", "jit"), ("80-real", "none")] {
        let line = format!("compile caller.cu callee.cu main.c --rdc --emit lib --archs {archs}");
        sandbox.cubuild(&line).ok().never_says("warning");
        link("");
        for file in ["libkernels.a", "program"] {
            let report = sandbox.bare(&format!("inspect {file} --json --gpu 9.0")).ok().json();
            assert_eq!(report["verdict"], verdict, "{archs} {file}");
        }
    }

    // An ordinary module with the same machine code gains nothing from that PTX.
    sandbox.write("plain.cu", "__global__ void plain(int *x) { *x = 1; }");
    sandbox.cubuild("compile plain.cu --emit lib --name plain --archs 80-real").ok();
    sandbox.cubuild("compile caller.cu callee.cu main.c --rdc --emit lib --archs 80").ok();
    link("-Wl,--whole-archive libplain.a -Wl,--no-whole-archive");
    assert_eq!(sandbox.bare("inspect program --json --gpu 9.0").ok().json()["verdict"], "none");
}

#[test]
#[ignore = "downloads clangd: cargo xtask test --all"]
fn full_clangd_reads_what_nvcc_builds() {
    // The package `clang` has the headers that make clangd read CUDA.
    let clangd = conda_program("clang-tools=22 clang=22", "clangd");
    let sandbox = Sandbox::new();
    sandbox.write("one/a.h", "").write("two/b.h", "").write(
        "k.cu",
        r#"
        #include <cubuild/target.h>
        #include <a.h>
        #include <b.h>
        __global__ void k(float *x) { x[threadIdx.x] = sinf(x[A + B + C + D]); __syncthreads(); }
        void go(float *x) { k<<<1, 1>>>(x); }"#,
    );
    for release in ["12.8", "13.0"] {
        let line = "compile k.cu --emit lib --archs 80 --compile-commands compile_commands.json \
                    -- -DA=1,B=2 --include-path one,two -Xcompiler=-DC=3,-DD=4";
        sandbox.bare(line).nvcc(toolkit(release)).ok();
        sandbox
            .run(&clangd)
            .args(["--check=k.cu", "--check-lines=1"])
            .ok()
            .says("completed, 0 errors");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn two_outputs_share_one_compile_commands_file() {
    let sandbox = two_sources();
    for line in [
        "callee.cu --name one -DOLD",
        "caller.cu callee.cu --rdc --name two",
        "callee.cu --name one -DTEXT=\"a\\b\"",
    ] {
        sandbox
            .cubuild(&format!("compile --archs 80 --compile-commands compile_commands.json {line}"))
            .ok();
    }
    let entries: Vec<serde_json::Value> =
        serde_json::from_slice(&sandbox.read("compile_commands.json")).unwrap();
    assert_eq!(entries.len(), 3);
    let has = |argument: &str| {
        entries
            .iter()
            .filter(|entry| entry["arguments"].as_array().unwrap().contains(&argument.into()))
            .count()
    };
    assert_eq!([has("-DOLD"), has("-DTEXT=\"a\\b\""), has("--cuda-gpu-arch=sm_80")], [0, 1, 3]);
}
