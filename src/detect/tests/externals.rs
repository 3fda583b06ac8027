//! Where cuDNN and its like are found, and a crate's own variable for the list.

use super::*;

fn with_cudnn(machine: Fake, include: &str, lib: &str) -> Fake {
    machine.file(&format!("{include}/cudnn.h"), "").file(&format!("{lib}/libcudnn.so.9"), "")
}

fn found(machine: &Fake) -> Option<String> {
    let plan = machine.plan(Build::new().link("cuDNN")).unwrap();
    let found = plan.0.toolkit.external("cudnn")?;
    Some(format!("{} {}", found.include.display(), found.lib.display()))
}

#[test]
fn each_layout_gives_headers_and_libraries_of_one_copy() {
    let wheel = "/venv/lib/python3.12/site-packages/nvidia/cudnn";
    let shared = "/venv/lib/python3.12/site-packages/nvidia/cu13";
    let mut machine = with_cuda_13().set("VIRTUAL_ENV", "/venv").set("CONDA_PREFIX", "/conda");
    // Headers alone are no copy.
    machine = machine.file("/usr/local/include/cudnn.h", "");
    assert_eq!(found(&machine), None);
    for (include, lib) in [
        ("/usr/include/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu"),
        (&format!("{shared}/include"), &format!("{shared}/lib")),
        (&format!("{wheel}/include"), &format!("{wheel}/lib")),
        ("/conda/include", "/conda/lib"),
    ] {
        machine = with_cudnn(machine, include, lib);
        assert_eq!(found(&machine).unwrap(), format!("{include} {lib}"));
    }
    machine =
        with_cudnn(machine, "/opt/dnn/include", "/opt/dnn/lib64").set("CUDNN_PATH", "/opt/dnn");
    assert_eq!(found(&machine).unwrap(), "/opt/dnn/include /opt/dnn/lib64");
    let error = machine.set("CUDNN_ROOT", "/opt").plan(Build::new().link("cudnn")).unwrap_err();
    assert_holds(&error.to_string(), &["CUDNN_ROOT names `/opt`", "include/cudnn.h"]);
}

#[test]
fn a_crates_variable_is_beaten_only_by_cubuilds() {
    let list = |machine: &Fake| {
        let plan = machine.plan(Build::new().archs("75-real").archs_variable("CUDA_ARCH")).unwrap();
        format!("{} {}", plan.origin(), join(plan.images(), " "))
    };
    let machine = with_cuda_13();
    assert_eq!(list(&machine), "archs sm_75");
    let machine = machine.set("CUDAARCHS", "80-real").set("CUDA_ARCH", "8.9");
    assert_eq!(list(&machine), "CUDA_ARCH sm_89 compute_89");
    assert_eq!(list(&machine.set("CUBUILD_ARCHS", "90-real")), "CUBUILD_ARCHS sm_90");
    let typo =
        with_cuda_13().set("CUDA_ARCH", "hoper").plan(Build::new().archs_variable("CUDA_ARCH"));
    assert_holds(&typo.unwrap_err().to_string(), &["CUDA_ARCH=\"hoper\""]);
    let error = with_cuda_13().plan(Build::new().archs_variable("A=1")).unwrap_err();
    assert_holds(&error.to_string(), &["`A=1` cannot name a variable"]);
}
