//! What to do about a failure, judged from the tool's own words.

use crate::arch::{Suffix, Version};
use crate::detect::Toolkit;
use crate::detect::components::Component;
use crate::error::Error;
use crate::plan::install_hint;
use crate::util::process::Failure;

/// Text in ptxas's complaints, and the feature that it stands for. The first that fits counts.
const INSTRUCTIONS: [(&str, &str); 14] = [
    ("wgmma", "wgmma"),
    ("tcgen05", "tcgen05"),
    ("setmaxnreg", "setmaxnreg"),
    ("tensormap.replace", "tensormap_replace"),
    ("cp.async.bulk.tensor", "tma"),
    ("cp.async.bulk", "cp_async_bulk"),
    ("cp.async", "cp_async"),
    ("mma with block scale", "mma_mxfp4_block_scale"),
    ("mma with FP8", "mma_fp8"),
    ("e2m1", "cvt_fp4"),
    ("stmatrix", "stmatrix"),
    ("ldmatrix", "ldmatrix"),
    ("mbarrier", "mbarrier"),
    ("elect", "elect"),
];

/// Adds the tool's words to `error`, and the hints that they call for.
pub fn explain(error: Error, toolkit: &Toolkit, failure: &Failure) -> Error {
    let error = failure.add_to(error);
    if failure.was_killed() {
        return error.hint(
            "the machine may be out of memory: build with fewer jobs, such as `cargo build -j1`",
        );
    }
    let has = |header: &str| toolkit.include.iter().any(|folder| folder.join(header).is_file());
    advise(error, &failure.output, toolkit.version(), &has)
}

/// `has` says whether the toolkit has a header.
fn advise(mut error: Error, output: &str, cuda: Version, has: &dyn Fn(&str) -> bool) -> Error {
    let says = |text: &str| output.contains(text);
    let missing = missing_header(output);
    let lacks = |header: &str| missing.is_some_and(|path| path.ends_with(header));

    let unsupported = |line: &&str| {
        line.contains("not supported on .target")
            || line.contains("requires .target")
            || (line.contains("cannot be compiled for") && !line.contains("PTX with .target"))
    };
    let complaints: Vec<&str> = output.lines().filter(unsupported).collect();
    if !complaints.is_empty() {
        let named =
            INSTRUCTIONS.iter().find(|(text, _)| complaints.iter().any(|line| line.contains(text)));
        let feature = named.map_or("FEATURE", |(_, feature)| feature);
        error = error
            .hint(format!(
                "declare what the file needs, with `Source::new(..).requires(\"{feature}\")` or `--requires {feature}`: \
                 it is then built for the targets that have it, with the suffix that it needs"
            ))
            .hint(format!(
                "or include <cubuild/target.h> and guard the code with `#if CUBUILD_HAS({feature})`: \
                 a later `__CUDA_ARCH__` does not always have an earlier one's instructions"
            ));
        if named.is_none() {
            error = error.hint("`cubuild features` lists the names");
        }
    }
    if let Some(target) = ptx_target(output) {
        let reach = match target.suffix {
            Suffix::Plain => "that architecture and later ones",
            _ => "a target with that suffix",
        };
        error = error.hint(format!("the PTX says `.target sm_{target}`, and can be assembled only for {reach}: ask for `{target}`"));
    } else if says("SM version specified by .target is higher") {
        error = error.hint(
            "the PTX's `.target` is above an architecture of this build: set `min_arch` to it",
        );
    }
    if says("Unsupported .version") {
        error = error.hint("the PTX is from a later toolkit than this ptxas: use that toolkit, or make the PTX with this one");
    }
    if ["nv/target", "cub/cub.cuh", "cuda/std/type_traits"].into_iter().any(lacks)
        || missing.is_some_and(|header| header.starts_with("thrust/"))
    {
        error = error.hint(match cuda.major() {
            13.. => format!("this toolkit lacks CCCL, the package `nvidia-cuda-cccl`: `pip install 'cuda-toolkit[cccl]=={cuda}.*'`"),
            _ => format!("this toolkit lacks CCCL: `conda install -c conda-forge cuda-cccl cuda-version={cuda}`"),
        });
    } else if ["cuda_runtime.h", "crt/host_config.h"].into_iter().any(lacks) {
        error = install_hint(error.hint("this toolkit lacks the runtime's headers"), cuda);
    } else if let Some(header) = missing {
        let part = Component::with_header(header).filter(|part| !part.header().is_some_and(has));
        if let Some(Component { name: library, .. }) = part {
            error = error.hint(format!("this toolkit lacks {library}: `cubuild toolkit install {cuda} --with {library}` gives one that has it"));
            error = error.hint(crate::plan::GET_CUBUILD);
        }
        error =
            error.hint("if the header is the crate's, add its folder with `include(..)` or `-I`");
    }
    if says("mathcalls.h") && ["cospi", "sinpi", "rsqrt"].into_iter().any(says) {
        let error = error.hint(format!(
            "this system's glibc declares functions that CUDA {cuda}'s headers declare differently; \
             another host compiler will not help, since all read the same glibc headers"
        ));
        return install_hint(error, cuda.max(Version::new(13, 2)));
    }
    if says("Unresolved extern function") {
        error = error
            .hint("to call a `__device__` function of another source, set `rdc(true)` or `--rdc`");
    }
    if says("unsupported GNU version") || says("unsupported clang version") {
        error = error.hint("set NVCC_CCBIN to an older compiler");
    }
    if says("libc++ is not supported") {
        error =
            error.hint("remove `-stdlib=libc++`: NVIDIA supports only libstdc++ on this processor");
    }
    if says("Unknown option") {
        error = error
            .hint("a flag for the host compiler goes in `host_flag(..)`, or after `-Xcompiler`");
    }
    if says("calling a constexpr __host__ function") {
        error = error.hint("add the flag `--expt-relaxed-constexpr`");
    }
    if says("No space left on device") {
        error = error
            .hint("intermediate files go to the temporary folder: set TMPDIR to one with room");
    }
    error
}

/// The header in GCC's, Clang's or MSVC's complaint that it cannot be found.
fn missing_header(output: &str) -> Option<&str> {
    let endings = ["': No such file", ": No such file", "' file not found"];
    let before = endings.into_iter().find_map(|ending| Some(output.split_once(ending)?.0))?;
    before.rsplit([' ', '\'']).next()
}

/// The target in "PTX with .target 'sm_121a' cannot be compiled for architecture 'sm_121'".
fn ptx_target(output: &str) -> Option<crate::arch::Target> {
    let line = output.lines().find(|line| line.contains("cannot be compiled"))?;
    crate::arch::Target::parse(line.split_once(" .target 'sm_")?.1.split('\'').next()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_header_names_its_part_for_every_compiler() {
        let has = |header: &str| header == "cublas_v2.h";
        let hint =
            |output| advise(Error::new(""), output, Version::new(13, 0), &has).hints()[0].clone();
        for output in [
            "a.cu:1:10: fatal error: nvtx3/nvToolsExt.h: No such file or directory",
            "a.cu:1:10: fatal error: 'nvtx3/nvToolsExt.h' file not found",
            "a.cu(1): fatal error C1083: Cannot open include file: 'nvtx3/nvToolsExt.h': No such file or directory",
        ] {
            assert!(hint(output).contains("--with nvtx"), "{output}");
        }
        for output in [
            "a.cu:1:10: fatal error: cusparseLt.h: No such file or directory",
            "a.cu:1:10: fatal error: cublas_utils.h: No such file or directory",
        ] {
            assert!(hint(output).contains("add its folder"), "{output}");
        }
    }

    #[test]
    fn every_hinted_feature_exists() {
        for (_, feature) in INSTRUCTIONS {
            feature.parse::<crate::arch::Feature>().unwrap();
        }
    }
}
