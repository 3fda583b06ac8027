use std::path::Path;

use super::*;
use crate::detect::HostCompiler;
use crate::detect::fake::{says, targets_of};
use crate::nvcc::Flags;

fn with_new_gcc() -> Fake {
    Fake::linux()
        .toolkit("/usr/local/cuda", "12.4")
        .gcc("/usr/bin/g++", 14)
        .set("CUBUILD_ARCHS", "80")
}

fn host(machine: &Fake) -> crate::Result<HostCompiler> {
    plan(machine).0.toolkit.host_for(&Flags::default()).cloned()
}

#[test]
fn a_gcc_that_is_too_new_gives_way_to_an_installed_one() {
    let machine = with_new_gcc().gcc("/usr/bin/g++-11", 11).gcc("/usr/bin/g++-13", 13);
    assert_eq!(host(&machine).unwrap().program, Path::new("/usr/bin/g++-13"));
    assert_holds(&plan(&machine).notes()[0], &["up to 13", "g++-13"]);
}

#[test]
fn with_no_supported_gcc_the_range_is_named() {
    assert_holds(
        &host(&with_new_gcc()).unwrap_err().to_string(),
        &["gcc up to 13", "gcc 14", "g++-13", "NVCC_CCBIN"],
    );
}

#[test]
#[cfg(unix)]
fn a_compiler_named_for_nvcc_wins_and_is_never_swapped() {
    let machine = with_new_gcc().gcc("/usr/bin/g++-13", 13).gcc("/opt/g++", 9).set("CXX", "g++-13");
    for name in ["NVCC_CCBIN", "CUDAHOSTCXX"] {
        assert_eq!(host(&machine.clone().set(name, "/opt/g++")).unwrap().version, 9);
        assert_holds(
            &host(&machine.clone().set(name, "g++")).unwrap_err().to_string(),
            &[&format!("set {name}=/usr/bin/g++-13")],
        );
        assert_holds(
            &host(&machine.clone().set(name, "gxx")).unwrap_err().to_string(),
            &["`gxx` does not exist", name],
        );
    }
}

#[test]
#[cfg(unix)]
fn cxx_is_split_into_a_compiler_and_its_flags() {
    let machine = with_cuda_13().clang("/usr/bin/clang++", 18);
    let clang = host(&machine.clone().set("CXX", "clang++ -stdlib=libc++")).unwrap();
    assert_eq!(
        (clang.program.to_str().unwrap(), clang.flags),
        ("/usr/bin/clang++", vec!["-stdlib=libc++".to_owned()])
    );
    let gcc = host(&machine.set("CXX", "ccache g++")).unwrap();
    assert_eq!((gcc.program.to_str().unwrap(), gcc.flags), ("/usr/bin/g++", vec![]));
}

#[test]
fn a_missing_cross_compiler_names_its_package() {
    let machine = cross();
    assert_holds(&host(&machine).unwrap_err().to_string(), &["apt install g++-aarch64-linux-gnu"]);
}

#[test]
fn another_visual_studios_compiler_gets_none_of_the_newest_ones_variables() {
    let older = "C:/Old/cl.exe";
    let machine = Fake::windows()
        .programs("C:/CUDA", "13.0", &targets_of("13.0"), "C:/CUDA/include")
        .set("CUDA_PATH", "C:/CUDA")
        .program(older, |_| says("Compiler Version 19.29.30159 for x64\r\n"));
    let newest = host(&machine).unwrap();
    let named = |path: &str| host(&machine.clone().set("NVCC_CCBIN", path)).unwrap().env;
    assert_eq!(named(newest.program.to_str().unwrap()), newest.env);
    let [(name, value)] = &named(older)[..] else { panic!("more than PATH is set") };
    assert_eq!(name, "PATH");
    assert_holds(value, &["C:/Old;", "C:/Windows/System32"]);
}
