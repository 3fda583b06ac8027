use super::advise::{advise, causes, releases_that_fit};
use super::matching::captures;
use super::table::{Cause, LATER_OPTIONS, ROWS, Row};
use crate::arch::{Feature, Version};
use crate::error::Error;
use crate::nvcc::options;

const CUDA_12: Version = Version::new(12, 0);
const CUDA_13: Version = Version::new(13, 0);

fn hints(output: &str, cuda: Version) -> String {
    advise(Error::new(""), output, cuda, &|header| header == "cublas_v2.h").hints().join("\n")
}

#[test]
fn each_sample_draws_the_hint_of_its_own_row() {
    for Row(pattern, sample, cause) in ROWS {
        assert!(captures(pattern, sample).is_some(), "`{pattern}` is not in `{sample}`");
        let said = hints(sample, if matches!(cause, Cause::Added(..)) { CUDA_12 } else { CUDA_13 });
        let text = match *cause {
            Cause::Needs(feature) => {
                assert!(feature == "FEATURE" || feature.parse::<Feature>().is_ok(), "{feature}");
                &format!("--requires {feature}`")
            }
            Cause::Fix(text) | Cause::Maybe(text) | Cause::Machine(text) | Cause::Memory(text) => {
                text
            }
            Cause::Removed(.., text) | Cause::Added(.., text) => text,
        };
        let is_whole = text.split(['{', '1', '2', '}']).all(|piece| said.contains(piece))
            && !["{1}", "{2}"].iter().any(|unfilled| said.contains(unfilled));
        assert!(is_whole, "`{sample}` draws:\n{said}");
    }
}

#[test]
fn ordinary_errors_draw_no_hint() {
    for output in [
        "a.cu(1): error: identifier \"selected\" is undefined\n  puts(\"out of memory\"); selected;",
        "a.cu(3): error: expected a \";\"",
        "a.cu(3): error: too few arguments in function call",
        "a.cu(2): error: identifier \"devv\" is undefined\n  cuCtxCreate_v4(&c, nullptr, 0, devv);",
        "a.cu(1): error: class \"Gpu\" has no member \"clockRate\"\n  cudaDeviceProp p; // no member clockRate",
        "a.cpp:1:9: error: no member named 'computeMode' in 'Gpu'",
        "a.cpp:1:11: error: uninitialized ‘const n’ [-fpermissive]\n    1 | const int n;",
        "a.cu(1): warning #1215-D: function \"cudaThreadSynchronize\" was declared deprecated",
    ] {
        assert_eq!(hints(output, CUDA_13), "", "{output}");
    }
}

#[test]
fn limits_are_in_decimal() {
    let output = "nvlink error   : Entry function '_Z1kPf' uses too much shared data (0xc400 bytes, 0xc000 max)";
    let expected = "has 50176 bytes of static shared memory, and the limit is 49152";
    assert!(hints(output, CUDA_13).contains(expected));
}

#[test]
fn a_release_is_blamed_only_for_what_it_lacks() {
    let removed = "a.cpp:1:42: error: ‘struct cudaDeviceProp’ has no member named ‘clockRate’";
    assert_eq!(releases_that_fit(removed, CUDA_13).unwrap().end, CUDA_13);
    assert_eq!(causes(removed, Version::new(12, 9)), []);

    let parameters = |bytes: u32| {
        let output =
            format!("parameter space overflowed ({bytes} bytes required, max 4096 bytes allowed)");
        releases_that_fit(&output, CUDA_12)
    };
    assert!(parameters(32764).is_some() && parameters(32765).is_none());

    let later = "nvcc fatal   : Unknown option '-compress-mode=size'";
    assert_eq!(releases_that_fit(later, CUDA_12).unwrap().start, Version::new(12, 6));
    assert_eq!(
        hints(later, CUDA_12),
        "CUDA 12.0 lacks the flag `-compress-mode`: use CUDA 12.6 or later"
    );
    assert!(hints("nvcc fatal   : Unknown option '-Wall'", CUDA_12).contains("`-Xcompiler`"));
    assert!(!hints("ptxas fatal   : Unknown option '-foo'", CUDA_12).contains("`-Xcompiler`"));
    for name in LATER_OPTIONS.iter().flat_map(|row| row.2.split(' ')) {
        assert!(options::find(&format!("--{name}")).is_some(), "{name}");
    }
}

#[test]
fn a_missing_header_names_its_part_for_every_compiler() {
    for (header, expected) in [
        ("nvtx3/nvToolsExt.h", "--with nvtx"),
        ("nvToolsExtCuda.h", "<nvtx3/nvToolsExtCuda.h>"),
        ("nvToolsExt.h", "--with nvtx"),
        ("nv/target", "nvidia-cuda-cccl"),
        ("cusparseLt.h", "--with cusparselt`"),
        ("cute/tensor.hpp", "--with cutlass`"),
        ("cufftdx.hpp", "add its folder"),
        ("cublas_utils.h", "add its folder"),
    ] {
        for output in [
            format!("a.cu:1:10: fatal error: {header}: No such file or directory"),
            format!("a.cu:1:10: fatal error: '{header}' file not found"),
            format!(
                "a.cu(1): fatal error C1083: Cannot open include file: '{header}': No such file or directory"
            ),
        ] {
            let said = hints(&output, CUDA_13);
            assert!(said.contains(expected), "{output}\n{said}");
            assert_eq!(
                said.contains("--with"),
                header.contains("nvTools") || expected.contains("--with"),
                "{output}"
            );
        }
    }
}
