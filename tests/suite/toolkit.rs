//! `cubuild toolkit`. A stand-in for pip shows what happens when an install goes wrong.
#![cfg(unix)]

use std::fs;
use std::process::Stdio;

use crate::support::{Run, Sandbox};

/// A Python whose pip unpacks the outline of CUDA 13.0.2, then runs `afterwards`.
fn fake_pip(sandbox: &Sandbox, afterwards: &str) {
    let body = format!(
        r#"PATH=/usr/bin:/bin
[ "$3" = --version ] && exit 0
echo "$*" >> pip.log
while [ "$1" != --target ]; do shift; done
root=$2/nvidia/cu13
mkdir -p "$root/bin" "$root/lib" "$root/include" "$root/nvvm/bin" "$2/cuda_toolkit-13.0.2.dist-info"
printf '#!/bin/sh\necho "Cuda compilation tools, release 13.0, V13.0.88"\n' > "$root/bin/nvcc"
chmod +x "$root/bin/nvcc"
touch "$root/bin/ptxas" "$root/nvvm/bin/cicc" "$root/include/cuda_runtime.h" "$root/lib/libcudart.so.13"
{afterwards}"#
    );
    sandbox.script("bin/python3", &body);
}

fn toolkit(sandbox: &Sandbox, line: &str) -> Run {
    let run = sandbox.bare(&format!("toolkit {line}")).env("PATH", sandbox.path("bin"));
    run.without("MAMBA_EXE").without("CONDA_EXE")
}

fn whole(sandbox: &Sandbox) -> Vec<bool> {
    let list = toolkit(sandbox, "list --json").ok().json();
    list["toolkits"].as_array().unwrap().iter().map(|toolkit| toolkit["whole"] == true).collect()
}

#[test]
fn a_toolkit_is_installed_once_listed_and_removed() {
    let sandbox = Sandbox::new();
    fake_pip(&sandbox, "");
    let root = sandbox.home().join("toolkits/13.0");
    let ran = toolkit(&sandbox, "install --gpu none").ok();
    assert_eq!(ran.stdout.trim(), root.to_str().unwrap());
    ran.says("End User License Agreement");
    ran.says(&format!("CUBUILD_NVCC={}/bin/nvcc", root.display()));
    assert!(root.join("lib64/libcudart.so").is_file());

    toolkit(&sandbox, "install 13.0.2").ok().says("already installed");
    toolkit(&sandbox, "install 13.0.1").fails().says("cubuild toolkit remove 13.0");
    let log = sandbox.text("pip.log");
    assert_eq!(log.lines().count(), 1);
    assert!(log.contains("cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*"), "{log}");

    toolkit(&sandbox, "list").ok().says("13.0.2  wheels");
    toolkit(&sandbox, "remove 12.8").fails().says("installed: 13.0");
    toolkit(&sandbox, "remove 13.0").ok();
    assert!(!root.exists() && whole(&sandbox).is_empty());
}

#[test]
fn a_killed_install_is_never_taken_for_a_whole_one() {
    let sandbox = Sandbox::new();
    fake_pip(&sandbox, "kill -9 $PPID");
    assert_eq!(toolkit(&sandbox, "install 13.0").output().code, None);
    assert_eq!(whole(&sandbox), [false]);

    // Killed a moment later: every file is in place but the record.
    fake_pip(&sandbox, "");
    toolkit(&sandbox, "install 13.0").ok();
    fs::remove_file(sandbox.home().join("toolkits/13.0/cubuild-toolkit")).unwrap();
    assert_eq!(whole(&sandbox), [false]);
    sandbox.bare("doctor --gpu none").output().never_says("toolkits/13.0");

    toolkit(&sandbox, "install 13.0").ok().says("Installed CUDA 13.0.2");
    assert_eq!(whole(&sandbox), [true]);
}

#[test]
fn a_failed_install_leaves_nothing_and_a_failed_addition_loses_nothing() {
    let sandbox = Sandbox::new();
    fake_pip(&sandbox, "echo 'No space left on device' >&2; exit 1");
    toolkit(&sandbox, "install 13.0").fails().says("No space left").says("cannot install CUDA");
    assert!(whole(&sandbox).is_empty());
    fake_pip(&sandbox, r#"rm "$root/nvvm/bin/cicc""#);
    toolkit(&sandbox, "install 13.0").fails().says("`nvvm/bin/cicc` is missing");
    assert!(whole(&sandbox).is_empty());

    fake_pip(&sandbox, "");
    toolkit(&sandbox, "install 13.0").ok();
    toolkit(&sandbox, "install 13.0 --with cuobjdump").fails().says("has no cuobjdump");
    assert_eq!(whole(&sandbox), [true]);

    fake_pip(&sandbox, r#"touch "$root/include/curand.h""#);
    toolkit(&sandbox, "install 13.0 --with curand").ok();
    fake_pip(&sandbox, "echo 'No matching distribution found for nvidia-nvjpeg' >&2; exit 1");
    let ran = toolkit(&sandbox, "install 13.0 --with nvjpeg").fails();
    ran.says("lacks that part of 13.0.2").says("install 13.0 --with curand,nvjpeg`");
    assert_eq!(whole(&sandbox), [true]);
}

#[test]
fn windows_wheels_get_nvvm_where_nvlink_looks() {
    let sandbox = Sandbox::new();
    fake_pip(
        &sandbox,
        r#"mkdir "$root/bin/x86_64"; echo NVVM > "$root/bin/x86_64/nvvm64_40_0.dll""#,
    );
    toolkit(&sandbox, "install 13.0").ok();
    let placed = sandbox.home().join("toolkits/13.0/nvvm/bin/x64/nvvm64_40_0.dll");
    assert_eq!(fs::read_to_string(placed).unwrap(), "NVVM\n");
}

#[test]
fn installs_of_one_release_wait_for_each_other() {
    let sandbox = Sandbox::new();
    fake_pip(&sandbox, "sleep 0.3");
    let start = |_| {
        let Run(mut command) = toolkit(&sandbox, "install 13.0");
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    for mut child in [1, 2, 3].map(start) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(sandbox.text("pip.log").lines().count(), 1);
}

#[test]
fn what_cannot_be_installed_says_why() {
    let sandbox = Sandbox::new();
    for (line, reason) in [
        ("install 13.0", "needs pip or uv"),
        ("install --gpu 9.0 --driver 12.8", "installing CUDA 12.8 needs a conda client"),
        ("install 12.8 --from wheels", "have no nvcc"),
        ("install 11.8", "packages of nvcc start at 12.0"),
        ("install latest", "is not a CUDA version"),
        ("install 13.0 --with cublass", "did you mean `cublas`?"),
    ] {
        toolkit(&sandbox, line).fails().says(reason);
    }
}
