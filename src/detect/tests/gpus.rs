use super::*;
use crate::detect::fake::{fails_saying, says};

const QUERY: &str = "/usr/local/cuda-13.0/bin/__nvcc_device_query";
const NO_SUCH_FIELD: &str = "Field \"compute_cap\" is not a valid field to query.\n\n";

#[test]
fn no_smi_gives_portable_and_one_note() {
    let plan = plan(&with_cuda_13());
    assert_eq!(plan.origin(), "portable");
    assert_eq!(plan.notes().len(), 1);
    assert_holds(&plan.notes()[0], &["CUBUILD_ARCHS"]);
}

#[test]
fn every_gpu_counts_whatever_is_visible() {
    let machine =
        with_cuda_13().smi(SMI, &["8.6", "12.0", "8.6"], "13.0").set("CUDA_VISIBLE_DEVICES", "0");
    assert_eq!(images(&machine), "sm_86 compute_86 sm_120 compute_120");
}

#[test]
fn an_smi_without_the_field_gives_way_to_the_next_probes() {
    let old = with_cuda_13().program(SMI, |_| fails_saying(NO_SUCH_FIELD));
    assert_eq!(
        images(&old.clone().program(QUERY, |_| says("75,86"))),
        "sm_75 compute_75 sm_86 compute_86"
    );
    let orin = old
        .program(QUERY, |_| fails_saying(""))
        .file("/proc/device-tree/compatible", "nvidia,p3737-0000\0nvidia,tegra234\0");
    assert_eq!(images(&orin), "sm_87 compute_87");
}

#[test]
fn a_driver_mismatch_is_no_capability_and_asks_for_a_reboot() {
    let text = "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 550.144\n";
    let machine = with_cuda_13().program(SMI, move |_| fails_saying(text));
    assert_eq!(machine.facts().gpus.found, []);
    assert_holds(&plan(&machine).notes()[0], &["reboot", "portable"]);
    assert_holds(&error(&machine.set("CUBUILD_ARCHS", "native")), &["reboot"]);
}

#[test]
fn good_rows_survive_bad_ones() {
    let rows = "[N/A], NVIDIA A100, 550.54\n8.9, NVIDIA L4, 550.54\r\n[Unknown Error], [Unknown Error], 550.54\n\
                WARNING: infoROM is corrupted at gpu 0000:00:04.0\n";
    assert_eq!(
        images(&with_cuda_13().program(SMI, move |_| fails_saying(rows))),
        "sm_89 compute_89"
    );
}

#[test]
fn an_smi_that_hangs_is_given_up_on() {
    let machine = with_cuda_13().program(SMI, |_| crate::detect::fake::hangs());
    assert_holds(&plan(&machine).notes()[0], &["no answer", "portable"]);
}

#[test]
fn wsl_and_containers_are_found() {
    let machine = with_cuda_13().smi("/usr/lib/wsl/lib/nvidia-smi", &["8.9"], "N/A");
    assert_eq!(images(&machine), "sm_89 compute_89");
    assert_eq!(machine.facts().gpus.driver, None);
}

#[test]
fn a_cross_build_ignores_this_machines_gpu() {
    let compiler = "g++ (GCC) 12.2.0\n#define __GNUC__ 12\n#define __aarch64__ 1\n";
    let machine = cross().program("/usr/bin/aarch64-linux-gnu-g++", move |_| says(compiler));
    assert_eq!(plan(&machine.smi(SMI, &["8.6"], "12.4")).origin(), "portable");
}

#[test]
fn newer_compression_needs_a_newer_driver() {
    let machine = Fake::linux().toolkit("/usr/local/cuda", "12.8").smi(SMI, &["8.6"], "12.2");
    assert_eq!(images(&machine), "sm_86 compute_86");
    assert_holds(
        &error(&machine.set("NVCC_APPEND_FLAGS", "--compress-mode size")),
        &["needs 12.4", "take `--compress-mode` out"],
    );
}

#[test]
fn an_old_driver_is_an_error_unless_the_list_was_typed() {
    let machine = with_cuda_13().smi(SMI, &["8.6"], "12.4");
    assert_holds(&error(&machine), &["driver", "cubuild toolkit install 12.4"]);
    assert_holds(&plan(&machine.set("CUBUILD_ARCHS", "86")).notes()[0], &["driver"]);
}

#[test]
fn a_driver_level_that_was_never_released_is_not_suggested() {
    let machine = with_cuda_13().smi(SMI, &["8.6"], "12.7");
    assert_holds(&error(&machine), &["supports CUDA 12.7", "cubuild toolkit install 12.6"]);
}

#[test]
fn a_lost_gpu_is_named_whether_or_not_others_remain() {
    const LOST: &str =
        "Unable to determine the device handle for GPU0: 0000:81:00.0: Unknown Error";
    let with = |rest: &'static str| {
        with_cuda_13().program(SMI, move |_| fails_saying(&format!("{LOST}\n{rest}\n")))
    };
    assert_holds(
        &plan(&with("No devices were found")).notes()[0],
        &["lost a GPU", "reboot", "portable"],
    );
    let one_left = with("8.9, NVIDIA L4, 580.65");
    assert_eq!(images(&one_left), "sm_89 compute_89");
    assert_holds(&plan(&one_left).notes()[0], &["lost a GPU", "`native` may lack one"]);
    assert_eq!(plan(&one_left.set("CUBUILD_ARCHS", "89")).notes(), [""; 0]);
}

#[test]
fn a_driver_that_is_not_loaded_is_quoted() {
    let text = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n\n";
    let machine = with_cuda_13().program(SMI, move |_| fails_saying(text));
    assert_holds(&plan(&machine).notes()[0], &["couldn't communicate", "portable"]);
}

#[test]
fn a_jetsons_system_release_gives_its_driver() {
    let orin = with_cuda_13().file("/proc/device-tree/compatible", "nvidia,tegra234\0");
    let release = |line: &str| orin.clone().file("/etc/nv_tegra_release", line);
    let level = |line: &str| release(line).facts().gpus.driver.map(|level| level.to_string());
    assert_eq!(level("# R35 (release), REVISION: 4.1, GCID: 33958178").unwrap(), "11.4");
    assert_eq!(level("# R36 (release), REVISION: 3.0,").unwrap(), "12.2");
    assert_eq!(level("# R39 (release), REVISION: 2.0,").unwrap(), "13.2");
    assert_eq!(level("# R99 (release), REVISION: 1.0,"), None);
    assert_eq!(level(""), None);
    let jetpack_6 = release("# R36 (release), REVISION: 4.3,").smi(SMI, &["8.7"], "N/A");
    assert_holds(&error(&jetpack_6), &["supports CUDA 12.6", "cubuild toolkit install 12.6"]);
}
