//! What programs do with their launchers.

use std::path::Path;

use super::{cargo, checks, simulated_driver, with_bindings};
use crate::support::{Project, REPOSITORY, Run, toolkit};

fn simulate(project: &Project, name: &str, check: &str) -> Run {
    let program = project.target_dir().join("debug").join(name);
    project.run(program).arg(check).env("LD_LIBRARY_PATH", simulated_driver())
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn arguments_arrive_and_limits_are_named_under_both_bindings() {
    let project = checks("launch-runs");
    for (features, output) in
        [("", "fatbin"), ("", "cubin"), ("", "ptx"), ("--features cust", "fatbin")]
    {
        let build = cargo(&project, &format!("build {features}")).env("CUBUILD_ARCHS", "90");
        build.env("LAUNCHER_CHECKS_OUTPUT", output).ok().never_says("warning: launch-");
        simulate(&project, "launch-runs", "values").ok();
        simulate(&project, "launch-runs", "limits").ok().says("102400 bytes of shared memory: ran");
        let older = simulate(&project, "launch-runs", "arch").env("SIMULATED_GPU", "86");
        older.env("SIMULATED_LOAD", "209").fails().says("NoImage").says("CUBUILD_ARCHS=86");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_one_program_with_a_bfloat16_kernel_compiles_for_every_list() {
    let project = checks("launch-lists");
    let build = |list| {
        cargo(&project, "build").env("CUBUILD_ARCHS", list).ok().never_says("warning: launch-").code
    };
    let on = |gpu, check| simulate(&project, "launch-lists", check).env("SIMULATED_GPU", gpu);
    build("80");
    on("80", "bfloat").ok();

    build("75;90");
    on("90", "bfloat").ok();
    on("75", "bfloat")
        .env("SIMULATED_LACKS", "scale_bf16")
        .fails()
        .says("Missing: kernel `scale_bf16` is not in the code of `shapes` that this GPU runs (sm_75)")
        .says("exists for: 80 90 100 120")
        .says("none of those runs on this GPU");

    build("75");
    on("86", "bfloat").fails().says("(compute_75)").says("hint: rebuild with CUBUILD_ARCHS=80");
    assert_eq!(on("86", "arch").ok().stdout, "75\n");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_load_that_fails_says_what_was_built_and_what_to_set() {
    let project = checks("launch-loads");
    let failing =
        |variable, status| simulate(&project, "launch-loads", "arch").env(variable, status).fails();
    for features in ["--features cust", ""] {
        let build = || cargo(&project, &format!("build {features}"));
        build().env("CUBUILD_ARCHS", "80-real").ok();
        failing("SIMULATED_LOAD", "209")
            .says("NoImage: `limits` was not built for this GPU\n  built:  sm_80 (CUDA ")
            .says("GPU:    Simulated GPU (capability 9.0)\n  driver: supports CUDA 13.0")
            .says("hint: rebuild with CUBUILD_ARCHS=90");
        failing("SIMULATED_INIT", "100").says("NoGpu: the NVIDIA driver sees no GPU");
        failing("SIMULATED_INIT", "34").says("NoDriver").says("is a stub");
        failing("SIMULATED_INIT", "803").says("reboot");

        build().env("CUBUILD_ARCHS", "80-virtual").ok();
        failing("SIMULATED_LOAD", "222")
            .says("DriverTooOld: the PTX of `limits` is newer than this driver can compile")
            .says("built:  compute_80 (CUDA ")
            .says("hint: rebuild with CUBUILD_ARCHS=90")
            .says("CUBUILD_NVCC set to the nvcc of CUDA 13.0");
        failing("SIMULATED_LOAD", "2").says("Driver: cannot load `limits`: a simulated failure");

        build().env("CUBUILD_SKIP", "1").nvcc("/no/nvcc").ok().never_says("warning: launch-");
        failing("SIMULATED_LOAD", "0").says("Skipped").says("unset CUBUILD_SKIP and build again");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_signatures_file_follows_the_source() {
    let project = checks("launch-updates");
    let source = project.text("kernels/limits.cu");
    project.write("kernels/limits.cu", source + "__global__ void added(int count) {}\n");
    let stale = "is out of date for `kernels/limits`: build with CUBUILD_UPDATE=1";
    cargo(&project, "check").ok().says(stale);
    assert!(!project.text("kernels/signatures.txt").contains("added"));

    cargo(&project, "check").env("CUBUILD_UPDATE", "1").ok().never_says("warning: launch-");
    assert!(
        project
            .text("kernels/signatures.txt")
            .contains("kernel added\n  archs 80\n  param count: i32")
    );
    cargo(&project, "check").ok().never_says("warning: launch-");
    cargo(&project, "check").ok().never_says("Compiling");

    project.write("kernels/signatures.txt", "cubuild-signatures 2\n");
    cargo(&project, "check").fails().says("its format is version 2").says("hint: restore it");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_other_toolkits_give_the_same_launchers() {
    let project = checks("launch-toolkits");
    for release in ["12.8", "13.5"] {
        let build = cargo(&project, "build").env("CUBUILD_ARCHS", "90").nvcc(toolkit(release));
        build.ok().never_says("out of date");
        simulate(&project, "launch-toolkits", "values").ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn both_examples_get_the_right_result() {
    for example in ["saxpy", "saxpy-cust"] {
        let project = with_bindings(&format!("example-{example}"), "");
        let examples = Path::new(REPOSITORY).join("examples");
        project.run("cp").arg("-R").args([examples.join("saxpy"), "..".into()]).ok();
        project.run("cp").arg("-R").args([examples.join("saxpy/kernels"), ".".into()]).ok();
        project
            .run("cp")
            .dir(examples.join(example))
            .args(["-R", "build.rs", "src"])
            .arg(project.dir())
            .ok();
        cargo(&project, "build").ok().never_says("out of date");
        let run = |argument| simulate(&project, &format!("example-{example}"), argument);
        run("--need-gpu").ok().says("all 1000003 results match the CPU's");
        run("")
            .env("SIMULATED_INIT", "100")
            .ok()
            .says("nothing was run: the NVIDIA driver sees no GPU");
        run("--need-gpu").env("SIMULATED_INIT", "100").fails();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_missing_driver_is_an_error_and_no_panic() {
    let project = checks("launch-no-driver");
    cargo(&project, "build").ok();
    let ran = simulate(&project, "launch-no-driver", "arch").without("LD_LIBRARY_PATH").output();
    if project.run("/sbin/ldconfig").arg("-p").ok().holds("libcuda.so") {
        ran.never_says("panicked").never_says("cannot be loaded");
    } else {
        ran.says("NoDriver: no NVIDIA driver was found").says("built:  sm_80 compute_80 (CUDA ");
    }
}
