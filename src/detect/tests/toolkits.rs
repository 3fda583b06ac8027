use std::path::{Path, PathBuf};

use super::*;
#[cfg(unix)]
use crate::detect::fake::fails_saying;
use crate::detect::fake::{says, targets_of};

#[track_caller]
fn assert_layout(machine: &Fake, nvcc: &str, include: &str, lib: &str) {
    let plan = plan(machine);
    assert_eq!(plan.nvcc(), Path::new(nvcc));
    assert!(plan.include_dirs().contains(&include.into()), "{:?}", plan.include_dirs());
    assert!(plan.lib_dirs().contains(&lib.into()), "{:?}", plan.lib_dirs());
}

#[test]
fn a_variable_beats_path_and_both_are_reported() {
    let machine = with_cuda_13().toolkit("/old", "12.4").set("PATH", "/old/bin:/usr/bin");
    assert_eq!(plan(&machine).cuda_version().to_string(), "12.4");
    let machine = machine.set("CUDA_HOME", "\"/usr/local/cuda-13.0/\" ");
    assert_eq!(plan(&machine).cuda_version().to_string(), "13.0");
    assert_eq!(machine.facts().candidates.len(), 2);
}

#[test]
#[cfg(unix)]
fn a_bad_variable_is_final() {
    let text = error(&with_cuda_13().set("CUDA_HOME", "/nowhere"));
    assert_holds(
        &text,
        &["/nowhere", "CUDA_HOME", "set CUBUILD_NVCC=/usr/local/cuda-13.0/bin/nvcc"],
    );
    assert_eq!(plan(&with_cuda_13().set("CUDA_HOME", "")).cuda_version().major(), 13);
}

#[test]
#[cfg(unix)]
fn the_first_toolkit_that_suits_is_taken_with_a_note_for_each_other() {
    let machine = with_cuda_13()
        .toolkit("/usr/local/cuda-12.8", "12.8")
        .program("/usr/bin/nvcc", |_| fails_saying("broken"));
    assert_eq!(plan(&machine).cuda_version().major(), 13);
    for machine in
        [machine.clone().set("CUBUILD_ARCHS", "70"), machine.clone().smi(SMI, &["8.6"], "12.8")]
    {
        let plan = plan(&machine);
        assert_eq!(plan.cuda_version().major(), 12);
        assert_holds(
            &plan.notes().join("\n"),
            &["/usr/bin/nvcc", "cuda-13.0/bin/nvcc", "passed over"],
        );
    }
    assert_eq!(machine.plan(Build::new().cuda(">= 12.4 <13")).unwrap().cuda_version().major(), 12);
    assert_holds(
        &machine.plan(Build::new().cuda(">=13.2")).unwrap_err().to_string(),
        &["toolkit install 13.2"],
    );
}

#[test]
fn installers_layout_is_found_and_its_link_watched() {
    let machine = with_cuda_13().link("/usr/local/cuda", "cuda-13.0");
    let parts = "/usr/local/cuda-13.0/targets/x86_64-linux";
    assert_layout(
        &machine,
        "/usr/local/cuda-13.0/bin/nvcc",
        &format!("{parts}/include"),
        &format!("{parts}/lib"),
    );
    let watched = &plan(&machine).0.toolkit.watch;
    assert!(
        ["/usr/local/cuda/bin/nvcc", "/usr/local/cuda-13.0/bin"]
            .iter()
            .all(|path| watched.contains(&PathBuf::from(path))),
        "{watched:?}"
    );
}

/// Adds a program at `path` that only runs `real`.
fn with_wrapper(machine: Fake, path: &str, real: &str) -> Fake {
    let (inner, real) = (machine.clone(), PathBuf::from(real));
    machine.program(path, move |args| {
        crate::detect::Machine::run(&inner, &crate::detect::Probe::new(&real, args))
    })
}

#[test]
fn debians_layout_is_found() {
    let real = "/usr/lib/nvidia-cuda-toolkit";
    let machine = Fake::linux().programs(real, "12.4", &targets_of("12.4"), "/usr/include");
    // `/usr/bin/nvcc` is a script that runs the real one.
    let machine = with_wrapper(machine, "/usr/bin/nvcc", &format!("{real}/bin/nvcc"))
        .file("/usr/lib/x86_64-linux-gnu/libcudart_static.a", "");
    assert_layout(&machine, "/usr/bin/nvcc", "/usr/include", "/usr/lib/x86_64-linux-gnu");
}

#[test]
fn nixs_layout_is_found() {
    let root = "/nix/store/abc-cuda-merged-12.8";
    let machine =
        Fake::linux().programs(root, "12.8", &targets_of("12.8"), &format!("{root}/include"));
    let machine = machine
        .file(&format!("{root}/lib/libcudart_static.a"), "")
        .set("PATH", &format!("{root}/bin:/usr/bin"));
    assert_layout(
        &machine,
        &format!("{root}/bin/nvcc"),
        &format!("{root}/include"),
        &format!("{root}/lib"),
    );
}

#[test]
fn an_arm_servers_layout_is_found() {
    let parts = "/usr/local/cuda/targets/sbsa-linux";
    let mut machine = Fake::linux().programs(
        "/usr/local/cuda",
        "13.0",
        &targets_of("13.0"),
        &format!("{parts}/include"),
    );
    machine.triple = "aarch64-unknown-linux-gnu".to_owned();
    let machine = machine.file(&format!("{parts}/lib/libcudart_static.a"), "");
    assert_layout(
        &machine,
        "/usr/local/cuda/bin/nvcc",
        &format!("{parts}/include"),
        &format!("{parts}/lib"),
    );
}

#[test]
fn a_python_environments_wheels_are_found() {
    let root = "/venv/lib/python3.12/site-packages/nvidia/cu13";
    let machine =
        with_cuda_13().programs(root, "13.5", &targets_of("13.5"), &format!("{root}/include"));
    let machine =
        machine.file(&format!("{root}/lib/libcudart.so.13"), "").set("VIRTUAL_ENV", "/venv");
    assert_layout(
        &machine,
        &format!("{root}/bin/nvcc"),
        &format!("{root}/include"),
        &format!("{root}/lib"),
    );
}

#[test]
fn windows_takes_the_newest_by_number() {
    let base = "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA";
    let machine = ["9.2", "13.0"].iter().fold(Fake::windows(), |machine, release| {
        let root = format!("{base}/v{release}");
        machine
            .programs(&root, release, &targets_of("13.0"), &format!("{root}/include"))
            .file(&format!("{root}/lib/x64/cudart_static.lib"), "")
    });
    let root = format!("{base}/v13.0");
    assert_layout(
        &machine,
        &format!("{root}/bin/nvcc.exe"),
        &format!("{root}/include"),
        &format!("{root}/lib/x64"),
    );
    assert!(plan(&machine).host_compiler().unwrap().ends_with("cl.exe"));
}

#[test]
fn a_link_is_resolved_unless_it_leads_to_a_compiler_cache() {
    let real = "/usr/local/cuda-13.0/bin/nvcc";
    assert_eq!(plan(&with_cuda_13().link("/usr/bin/nvcc", real)).nvcc(), Path::new(real));
    let cached = with_wrapper(with_cuda_13(), "/usr/bin/ccache", real)
        .link("/usr/local/bin/nvcc", "/usr/bin/ccache");
    assert_eq!(plan(&cached).nvcc(), Path::new("/usr/local/bin/nvcc"));
}

#[test]
fn a_half_installed_toolkit_is_not_found() {
    let machine = Fake::linux().toolkit("/home/user/.cubuild/toolkits/13.0", "13.0");
    assert_holds(
        &error(&machine),
        &["no CUDA toolkit", "cubuild toolkit install", "cargo install"],
    );
    assert_eq!(
        plan(&machine.file("/home/user/.cubuild/toolkits/13.0/cubuild-toolkit", "format 1\n"))
            .cuda_version()
            .major(),
        13
    );
}

#[test]
fn another_program_is_not_taken_for_nvcc() {
    let machine = Fake::linux().program("/bin/x", |_| says("x 1.0")).set("NVCC", "/bin/x");
    assert_holds(&error(&machine), &["not NVIDIA's nvcc", "NVCC"]);
}

#[test]
fn a_toolkit_of_the_future_works_unchanged() {
    let targets = ["sm_90", "sm_120", "sm_130", "sm_130a", "sm_130f", "sm_131"].map(String::from);
    let machine =
        Fake::linux().programs("/usr/local/cuda", "14.7", &targets, "/usr/local/cuda/include");
    assert_eq!(images(&machine), "sm_90 compute_90 sm_120 compute_120 sm_130 compute_130");
    assert_eq!(images(&machine.clone().smi(SMI, &["13.1"], "14.7")), "sm_131 compute_131");
    assert_eq!(images(&machine.set("CUBUILD_ARCHS", "130f-real")), "sm_130f");
}

#[test]
fn path_is_tracked_only_when_it_chose() {
    let on_path = with_cuda_13().set("PATH", "/usr/local/cuda-13.0/bin:/usr/bin");
    assert_eq!(plan(&on_path).0.toolkit_origin.deciding_variables(), ["PATH"]);
    assert!(!plan(&with_cuda_13()).0.toolkit_origin.deciding_variables().contains(&"PATH"));
    assert!(!with_cuda_13().facts().consulted.contains(&"PATH".to_owned()));
}
