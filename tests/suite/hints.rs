//! Failures whose cause can be known. Each test follows the hint, and the build then succeeds.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::{
    Ran, Run, Sandbox, any_toolkit, conda_program, matches, toolkit, toolkit_with,
};

const KERNEL: &str = "extern \"C\" __global__ void k(int *p) { *p = 1; }\n";
const REDUCE: &str = "__global__ void k(int *p) { *p = __reduce_add_sync(1, *p); }\n";

fn with_source(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", text);
    sandbox
}

/// What the group of `pattern` matches in a hint.
#[track_caller]
fn hinted<'a>(ran: &'a Ran, pattern: &str) -> &'a str {
    let found = matches::<1>(&format!("hint: .*?{pattern}"), &ran.stderr);
    found.first().unwrap_or_else(|| panic!("no hint has `{pattern}`:\n{}", ran.stderr))[0]
}

/// Makes a release one of the sandbox's installed toolkits.
fn install(sandbox: &Sandbox, release: &str) {
    let folder = sandbox.home().join("toolkits");
    std::fs::create_dir_all(&folder).unwrap();
    symlink(toolkit(release).ancestors().nth(2).unwrap(), folder.join(release)).unwrap();
}

/// A ptxas that runs `failure` instead of assembling.
fn failing_ptxas(sandbox: &Sandbox, failure: &str) -> std::path::PathBuf {
    let real = any_toolkit().with_file_name("ptxas");
    sandbox.script(
        "ptxas",
        &format!("case \"$*\" in *.cubin*) {failure};; esac\nexec {real:?} \"$@\""),
    )
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_later_architecture_is_found_in_both_modes() {
    for steps in ["on", "off"] {
        let sandbox = with_source(REDUCE);
        let compile =
            || sandbox.cubuild("compile a.cu -o out --archs 75;80").env("CUBUILD_STEPS", steps);
        let ran = compile().fails();
        ran.says("\"__reduce_add_sync\" is undefined").says("fails for `75` and compiles for `80`");
        assert!(!sandbox.path("out").exists());
        compile().args(["--min-arch", hinted(&ran, r"--min-arch (\d+)")]).ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_first_architecture_that_compiles_is_found_beyond_the_list() {
    let kernel = |test: &str| format!("#if defined(__CUDA_ARCH__) && {test}\n#error no\n#endif\n");
    for (test, expected) in
        [("__CUDA_ARCH__ < 890", "89"), ("!defined(__CUDA_ARCH_FEAT_SM90_ALL)", "90a")]
    {
        let sandbox = with_source(&kernel(test));
        let compile = |list: &str| {
            sandbox
                .cubuild("compile a.cu --emit ptx")
                .env("CUBUILD_ARCHS", list)
                .env("CUBUILD_CHECK", "off")
        };
        let ran = compile("80").fails();
        assert_eq!(hinted(&ran, r"CUBUILD_ARCHS=(\w+)"), expected);
        ran.says(&format!("`--archs {expected}`"));
        compile(expected).ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_plain_mistake_gets_no_hint_and_few_trials() {
    let sandbox = with_source("__global__ void k() { mistake; }\n");
    let counting = format!(
        "case \"$*\" in *--dryrun*--keep*) echo >>jobs;; esac\nexec {:?} \"$@\"",
        any_toolkit()
    );
    let compile = || {
        sandbox.bare("compile a.cu --archs 75;80;86;90").nvcc(sandbox.script("bin/nvcc", &counting))
    };
    compile().fails().says("\"mistake\" is undefined").never_says("hint:");
    // The build itself, its highest architecture unless that is the one that failed, and the toolkit's.
    let jobs = sandbox.text("jobs").len();
    assert!((2..=3).contains(&jobs), "{jobs}");
    sandbox
        .write("a.cu", KERNEL)
        .cubuild("compile a.cu --archs 80")
        .nvcc(sandbox.path("bin/nvcc"))
        .ok();
    assert_eq!(sandbox.text("jobs").len(), jobs + 1);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn limits_are_given_in_decimal_with_the_way_around() {
    let body = "{ t[threadIdx.x] = p[0]; __syncthreads(); p[1] = t[(int)p[2]]; }";
    let shared = |declaration: &str| format!("{declaration};\n__global__ void k(float *p) {body}");
    let constant = |space: &str| {
        format!("{space} float t[20000];\n__global__ void k(float *p) {{ *p = t[(int)*p]; }}")
    };
    let sandbox = Sandbox::new();
    let compile = |text: String| sandbox.write("a.cu", text).cubuild("compile a.cu --archs 80");
    let ran = compile(shared("__shared__ float t[12544]")).fails();
    ran.says("50176 bytes").says("49152");
    compile(shared(&format!("{} float t[]", hinted(&ran, "dynamic, with `([^`]+)`")))).ok();
    let ran = compile(constant("__constant__")).fails();
    ran.says("80000 bytes").says("65536");
    compile(constant(hinted(&ran, "largest `([^`]+)`"))).ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn memory_that_ran_out_is_named_and_nothing_else_is_tried() {
    let sandbox = with_source(KERNEL);
    let compile = || sandbox.cubuild("compile a.cu --archs 80");
    for failure in ["echo 'ptxas fatal   : Memory allocation failure' >&2; exit 255", "kill -9 $$"]
    {
        let ptxas =
            failing_ptxas(&sandbox, &format!("echo >>{:?}; {failure}", sandbox.path("runs")));
        hinted(&compile().env("CUBUILD_PTXAS", ptxas).fails(), "(out of memory)");
    }
    // Each runs once more, alone.
    assert_eq!(sandbox.text("runs").len(), 4);
    compile().ok();
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_macro_that_turns_off_part_of_a_header_is_named() {
    let sandbox =
        with_source("#include <cuda_fp16.h>\n__global__ void k(__half *p) { *p += p[1]; }");
    let compile = || sandbox.cubuild("compile a.cu --archs 80").env("CUBUILD_CHECK", "off");
    let ran = compile().args(["--", "-D", "__CUDA_NO_HALF_OPERATORS__"]).fails();
    assert_eq!(hinted(&ran, "not defined: `([^`]+)`"), "__CUDA_NO_HALF_OPERATORS__");
    compile().ok();
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_check_that_a_macro_turned_off_is_quoted() {
    let sandbox = with_source("#include <cuda/std/type_traits>\n");
    let compile = |standard: &str| {
        let line = "compile a.cu --archs 80 -DCCCL_IGNORE_DEPRECATED_CPP_DIALECT --std";
        sandbox.bare(line).arg(standard).nvcc(toolkit("13.0"))
    };
    let ran = compile("c++11").fails();
    hinted(&ran, "`CCCL_IGNORE_DEPRECATED_CPP_DIALECT` turned off.*(requires at least)");
    compile(hinted(&ran, "`--std ([^`]+)`")).ok();
}

/// The replacements are as the table words them.
#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_what_cuda_13_removed_builds_before_it_and_its_replacement_builds_on_it() {
    let rows = [
        ("cudaThreadSynchronize();", "cudaDeviceSynchronize", "cudaDeviceSynchronize();"),
        ("cudaThreadExit();", "cudaDeviceReset", "cudaDeviceReset();"),
        ("cudaThreadSetLimit({}, 1);", "cudaDeviceSetLimit", "cudaDeviceSetLimit({}, 1);"),
        ("p.deviceOverlap++;", "asyncEngineCount", "p.asyncEngineCount++;"),
        (
            "cudaMemPrefetchAsync(&p, 1, 0);",
            "cudaMemLocationTypeDevice",
            "cudaMemPrefetchAsync(&p, 1, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);",
        ),
        ("cuCtxCreate(&c, 0, 0);", "second of four", "cuCtxCreate(&c, nullptr, 0, 0);"),
        ("cub::Max()(1, 2);", "cuda::maximum<>", "cuda::maximum<>()(1, 2);"),
        ("thrust::identity<int>()(1);", "cuda::std::identity", "cuda::std::identity()(1);"),
    ];
    let sandbox = Sandbox::new();
    let compile = |body: String, release: &str| {
        let headers = "cuda.h cuda/functional cub/thread/thread_operators.cuh thrust/functional.h";
        let headers: String = headers.split(' ').map(|it| format!("#include <{it}>\n")).collect();
        sandbox.write(
            "a.cu",
            format!("{headers}void f(cudaDeviceProp p, CUcontext c) {{\n{body}\n}}"),
        );
        sandbox.bare("compile a.cu --archs 80").nvcc(toolkit(release)).env("CUBUILD_CHECK", "off")
    };
    let (old, new) = (rows.map(|row| row.0).join("\n"), rows.map(|row| row.2).join("\n"));
    let ran = compile(old.clone(), "13.0").fails();
    for (_, replacement, _) in rows {
        hinted(&ran, &format!("CUDA 13.0 removed.*({replacement})"));
    }
    compile(old, hinted(&ran, r"toolkit install (\d+\.\d+)")).ok();
    compile(new, "13.0").ok();
}

/// ptxas exits with 0 when it cannot write, so its empty cubin must reach neither product nor cache.
#[test]
#[ignore = "needs user namespaces: cargo xtask test --all"]
fn full_a_full_disk_is_found_behind_any_tool() {
    let sandbox = with_source(KERNEL);
    std::fs::create_dir(sandbox.path("small")).unwrap();
    let fill = "cat /dev/zero >\"$TMPDIR/filler\" 2>/dev/null";
    for failure in [format!("{fill}; kill -SEGV $$"), fill.to_owned()] {
        let ptxas = failing_ptxas(&sandbox, &failure);
        let compile = |size: &str| {
            let script = format!("mount -t tmpfs -o size={size} none small && exec \"$@\"");
            let run = sandbox.run("unshare").args(["-rm", "sh", "-c", &script, "sh"]);
            let run =
                run.arg(crate::support::CUBUILD).args("compile a.cu --archs 80-real".split(' '));
            run.nvcc(any_toolkit()).env("TMPDIR", sandbox.path("small"))
        };
        let ran = compile("32m").env("CUBUILD_PTXAS", ptxas).fails();
        hinted(&ran, "(disk is full).*TMPDIR");
        ran.never_says("crashed");
        compile("32m").ok();
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_bf16_fragments_need_a_later_architecture() {
    let sandbox = with_source(
        "#include <cuda_bf16.h>\n#include <mma.h>\nusing namespace nvcuda;\n\
         __global__ void k(const __nv_bfloat16 *p) {\n\
         wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> a;\n\
         wmma::load_matrix_sync(a, p, 16); }",
    );
    for (release, list) in [("13.0", "75;80"), ("12.8", "60;90")] {
        let compile = || sandbox.bare("compile a.cu --archs").arg(list).nvcc(toolkit(release));
        assert_eq!(hinted(&compile().fails(), r"--min-arch (\d+)"), "80");
        compile().args(["--min-arch", "80"]).ok();
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_removed_field_gets_its_replacement_and_a_toolkit_that_has_it() {
    let sandbox = Sandbox::new();
    let compile = |body: &str| {
        sandbox.write(
            "a.cu",
            format!("int entry() {{ cudaDeviceProp p{{}}; int n = 0; {body} return n; }}"),
        );
        sandbox.bare("compile a.cu --emit lib --archs 80").nvcc(toolkit("13.0"))
    };
    let fields = "n = p.clockRate + p.memoryClockRate + p.computeMode + p.kernelExecTimeoutEnabled \
                  + p.singleToDoublePrecisionPerfRatio;";
    let ran = compile(fields).fails();
    ran.says("CUDA 13.0 removed `cudaDeviceProp::clockRate`");
    let calls = matches(r"call `(\w+)` with `(\w+)`", &ran.stderr);
    assert_eq!(calls.len(), 5);
    compile(
        &calls.iter().map(|[call, name]| format!("{call}(&n, {name}, 0);")).collect::<String>(),
    )
    .ok();
    install(&sandbox, "12.8");
    let ran = compile(fields).fails();
    compile(fields).nvcc(hinted(&ran, r"CUBUILD_NVCC=(\S+)")).ok();
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_toolkit_is_found_where_the_table_knows_nothing() {
    for (text, fails, steps) in [
        ("int n = cudaCGScopeMultiGrid;", "13.0", "on"),
        ("__global__ void k(double4_32a *p) {}", "12.8", "off"),
    ] {
        let sandbox = with_source(text);
        ["12.8", "13.0"].iter().for_each(|release| install(&sandbox, release));
        let compile = || sandbox.bare("compile a.cu --archs 80").env("CUBUILD_STEPS", steps);
        let ran = compile().nvcc(toolkit(fails)).fails();
        compile().nvcc(hinted(&ran, r"CUBUILD_NVCC=(\S+)")).ok();
    }
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_removed_header_gets_its_replacement() {
    let sandbox = with_source("#include <nvToolsExt.h>\n");
    let compile = |nvcc: &Path| sandbox.bare("compile a.cu --archs 80").nvcc(nvcc);
    let ran = compile(&toolkit("13.0")).fails();
    sandbox.write("a.cu", format!("#include {}\n", hinted(&ran, "include (<.*>)")));
    compile(&toolkit_with("13.0", &["nvtx"])).ok();
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_flag_of_a_later_nvcc_names_the_release() {
    let sandbox = with_source(KERNEL);
    let compile = || sandbox.bare("compile a.cu --archs 80 -- -static-global-template-stub=false");
    let ran = compile().nvcc(toolkit("12.6")).fails();
    ran.never_says("-Xcompiler");
    compile().nvcc(toolkit(hinted(&ran, r"use CUDA (\S+) or later"))).ok();
    install(&sandbox, "13.0");
    let ran = compile().nvcc(toolkit("12.6")).fails();
    compile().nvcc(hinted(&ran, r"CUBUILD_NVCC=(\S+)")).ok();
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_a_compiler_that_was_allowed_is_named() {
    let new = conda_program("gxx_linux-64=15", "x86_64-conda-linux-gnu-g++");
    let sandbox = with_source("#include <type_traits>\n__global__ void k() {}\n");
    let compile = |compiler: &Path| -> Run {
        let run = sandbox.bare("compile a.cu --archs 80").nvcc(toolkit("12.6"));
        run.env("NVCC_CCBIN", compiler).env("NVCC_APPEND_FLAGS", "-allow-unsupported-compiler")
    };
    let ran = compile(&new).fails();
    assert_eq!(hinted(&ran, r"`-allow-unsupported-compiler`.*supports gcc up to (\d+)"), "13");
    ran.says("is gcc 15");
    hinted(&ran, "(set NVCC_CCBIN)");
    compile("g++".as_ref()).ok();
}

#[test]
#[ignore = "waits for a time limit: cargo xtask test --all"]
fn full_an_nvcc_that_hangs_is_named() {
    let sandbox = Sandbox::new();
    let nvcc = sandbox.script("nvcc", "exec sleep 45");
    sandbox.bare("plan --gpu none").nvcc(nvcc).fails().says("nvcc --version").says("no answer");
}
