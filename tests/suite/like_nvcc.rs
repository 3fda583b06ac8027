//! What comes of the replayed steps, held against plain nvcc.

use crate::support::{Sandbox, any_toolkit, toolkit};

const PLAIN: &str = r#"
#include <cuda_fp16.h>
template <class T> __global__ void scale(T *x, T a) { x[threadIdx.x] = x[threadIdx.x] * a; }
template __global__ void scale<__half>(__half *, __half);
extern "C" __global__ void root(float *x) { *x = sqrtf(sinf(*x)); }
"#;
/// Its kernels' names hold the module id, and the first external symbol varies by architecture.
const HIDDEN: &str = r#"
#if __CUDA_ARCH__ >= 900
__global__ void first(int *x) { *x = 9; }
#endif
namespace { __device__ int count; __global__ void hidden(int *x) { *x = ++count; } }
void go() { hidden<<<1, 1>>>(nullptr); }
"#;

fn assert_identical(nvcc: &std::path::Path) {
    let sandbox = Sandbox::new();
    sandbox.write("plain.cu", PLAIN).write("hidden.cu", HIDDEN);
    for (stem, archs, emit, flags) in [
        ("plain", "80;86-real;90a", "fatbin", "--use_fast_math"),
        ("hidden", "80;90", "fatbin", "-O3"),
        ("hidden", "80-real", "fatbin", "-lineinfo"),
        ("hidden", "80;90", "cubin", "-O3"),
        ("hidden", "80;90", "ptx", "-lineinfo"),
    ] {
        let options = format!("{stem}.cu --archs {archs} --emit {emit} --json -- {flags}");
        for jobs in [1, 4] {
            let built = sandbox.bare(&format!("compile -j{jobs} {options}")).nvcc(nvcc).ok().json();
            let pairs: Vec<&str> = built["flags"]
                .as_array()
                .unwrap()
                .iter()
                .map(|flag| flag.as_str().unwrap())
                .collect();
            let products = built["products"].as_array().unwrap();
            for (product, pairs) in products.iter().zip(pairs.chunks(pairs.len() / products.len()))
            {
                let expected = format!("{product}.nvcc").replace('"', "");
                if jobs == 1 {
                    sandbox
                        .run(nvcc)
                        .args(pairs)
                        .args([&format!("-{emit}"), flags, &format!("{stem}.cu"), "-o", &expected])
                        .ok();
                }
                assert!(
                    sandbox.read(product.as_str().unwrap()) == sandbox.read(expected),
                    "{nvcc:?} {options}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn modules_are_identical() {
    assert_identical(any_toolkit());
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_modules_are_identical_on_other_releases() {
    ["12.8", "13.5"].into_iter().for_each(|release| assert_identical(&toolkit(release)));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_source_with_no_external_symbol_is_reproducible() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        "namespace { __global__ void hidden() {} struct Go { Go() { hidden<<<1, 1>>>(); } } go; }",
    );
    for (emit, product) in [("fatbin", "a.fatbin"), ("lib", "libkernels.a")] {
        let build = |jobs: u32| {
            sandbox
                .cubuild(&format!("compile a.cu --archs 80;90 --emit {emit} -j{jobs}"))
                .env("CUBUILD_CACHE", "off")
                .ok();
            sandbox.read(product)
        };
        assert!(build(1) == build(3), "{emit}");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_plan_that_is_not_understood_still_builds_caches_and_tracks() {
    let sandbox = Sandbox::new();
    let wrapper = sandbox.garbled_nvcc();
    sandbox.write(
        "a.cu",
        "#include \"value.h\"\nextern \"C\" __global__ void fill(int *x) { *x = VALUE; }\n",
    );
    for (value, emit) in [(1, "fatbin"), (2, "fatbin"), (2, "cubin"), (2, "ptx")] {
        sandbox.write("value.h", format!("#define VALUE {value}\n"));
        let compile = |folder: &str| {
            sandbox.cubuild(&format!("compile a.cu --archs 80;90 --json --emit {emit} -o {folder}"))
        };
        compile("steps").ok();
        let whole = compile("whole").nvcc(&wrapper).ok();
        for product in whole.says("single-call mode").json()["products"]
            .as_array()
            .unwrap()
            .iter()
            .map(|path| path.as_str().unwrap())
        {
            assert!(
                sandbox.read(product) == sandbox.read(product.replace("whole", "steps")),
                "{product}"
            );
        }
        assert_eq!(compile("whole").nvcc(&wrapper).ok().json()["steps_run"], 0);
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn identical_passes_share_one_front_end_run() {
    let sandbox = Sandbox::new();
    for (archs, emit) in [("80;86;89;90", "ptx"), ("80;86", "fatbin"), ("80;86;90", "lib")] {
        sandbox.write(
            "a.cu",
            if emit == "lib" { HIDDEN.split_once("#endif").unwrap().1 } else { HIDDEN },
        );
        let compile = || {
            sandbox
                .cubuild(&format!("compile a.cu --archs {archs} --emit {emit}"))
                .env("CUBUILD_CHECK", "off")
        };
        compile().env("CUBUILD_SHARE_PTX", "1").ok();
        sandbox
            .bare("cache why")
            .ok()
            .says("ptxas for")
            .never_says("cicc for compute_86")
            .never_says("cicc for compute_89");
        sandbox.bare("cache clear").ok();
    }
    assert_eq!(
        sandbox.text("a.compute_89.ptx"),
        sandbox.text("a.compute_80.ptx").replace(".target sm_80", ".target sm_89")
    );
    assert!(
        sandbox.text("a.compute_90.ptx").contains("first")
            && !sandbox.text("a.compute_89.ptx").contains("first")
    );
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_newer_ptxas_adds_targets_and_an_older_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", PLAIN);
    let with_ptxas = |line: &str, release: &str| {
        sandbox
            .bare(line)
            .nvcc(toolkit("12.8"))
            .env("CUBUILD_PTXAS", toolkit(release).with_file_name("ptxas"))
    };
    with_ptxas("plan --gpu 12.1 --driver 13.0", "12.9").ok().says("machine code for: 12.1");
    for (emit, product) in [("fatbin", "a.fatbin"), ("lib", "libkernels.a")] {
        with_ptxas(&format!("compile a.cu --gpu 12.1 --driver 13.0 --emit {emit}"), "12.9")
            .ok()
            .says("CUBUILD_PTXAS assembles `sm_121`");
        sandbox
            .bare(&format!("inspect {product}"))
            .ok()
            .says("sm_121")
            .says("compute_120")
            .never_says("sm_120");
    }
    let report = with_ptxas("doctor --json --gpu 12.1", "12.9").ok().json();
    assert_eq!(
        (&report["toolkit"]["version"], &report["toolkit"]["ptxas_version"]),
        (&"12.8".into(), &"12.9".into())
    );
    with_ptxas("compile a.cu --archs 80", "12.6")
        .fails()
        .says("ptxas from CUDA 12.6 cannot read")
        .says("CUBUILD_PTXAS");
}
