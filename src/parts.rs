//! The toolkit's optional parts: its libraries and its further tools.

/// One that `cubuild toolkit install --with` can add.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    /// Also its name among the extras of the `cuda-toolkit` wheel.
    pub name: &'static str,
    /// Its package on conda-forge.
    pub conda_package: &'static str,
    /// A file that shows it has arrived: pip only warns about an extra that a release lacks.
    pub proof: &'static str,
    /// What else can follow the name in its files. cuSPARSELt, say, is a product of its own.
    endings: &'static str,
}

const fn part(
    name: &'static str,
    conda_package: &'static str,
    proof: &'static str,
    endings: &'static str,
) -> Part {
    Part { name, conda_package, proof, endings }
}

/// The toolkit's libraries once more, for cross builds. Only the wheels have it.
pub const AARCH64: Part = part("aarch64", "", "targets/sbsa-linux/lib/libcudart_static.a", "");

/// Every part, by name.
pub const PARTS: &[Part] = &[
    AARCH64,
    part("cublas", "libcublas-dev", "include/cublas_v2.h", "lt xt"),
    part("cufft", "libcufft-dev", "include/cufft.h", "w xt"),
    part("cufile", "libcufile-dev", "include/cufile.h", ""),
    part("cuobjdump", "cuda-cuobjdump", "bin/cuobjdump", ""),
    part("cupti", "cuda-cupti-dev", "include/cupti.h", ""),
    part("curand", "libcurand-dev", "include/curand.h", ""),
    part("cusolver", "libcusolver-dev", "include/cusolverDn.h", "dn mg rf sp"),
    part("cusparse", "libcusparse-dev", "include/cusparse.h", ""),
    part("npp", "libnpp-dev", "include/npp.h", "c core defs i ial icc idei if ig im ist isu itc s"),
    part("nvdisasm", "cuda-nvdisasm", "bin/nvdisasm", ""),
    part("nvjitlink", "libnvjitlink-dev", "include/nvJitLink.h", ""),
    part("nvjpeg", "libnvjpeg-dev", "include/nvjpeg.h", ""),
    part("nvml", "cuda-nvml-dev", "include/nvml.h", ""),
    part("nvrtc", "cuda-nvrtc-dev", "include/nvrtc.h", ""),
    part("nvtx", "cuda-nvtx-dev", "include/nvtx3/nvToolsExt.h", "3"),
];

impl Part {
    /// The parts that programs include and link, so that a cross build needs its own copy.
    pub fn libraries() -> impl Iterator<Item = &'static Self> {
        PARTS.iter().filter(|part| part.header().is_some())
    }

    /// The part that holds a library such as `cublasLt`. NVTX is headers alone.
    pub fn with_library(name: &str) -> Option<&'static Self> {
        Self::with_file(name).filter(|part| part.name != "nvtx")
    }

    /// The part that may hold a header such as `curand_kernel.h`.
    pub fn with_header(path: &str) -> Option<&'static Self> {
        Self::with_file(path.split(['_', '.', '/']).next()?)
    }

    fn with_file(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        Self::libraries().find(|part| {
            name.strip_prefix(part.name)
                .is_some_and(|rest| rest.is_empty() || part.endings.split(' ').any(|e| e == rest))
        })
    }

    /// The header that shows that a library is there.
    pub fn header(&self) -> Option<&'static str> {
        self.proof.strip_prefix("include/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_and_libraries_lead_to_their_parts() {
        let name = |part: Option<&Part>| part.map(|part| part.name);
        for part in Part::libraries() {
            assert_eq!(Part::with_header(part.header().unwrap()), Some(part));
        }
        assert_eq!(name(Part::with_header("curand_kernel.h")), Some("curand"));
        assert_eq!(name(Part::with_library("cublasLt")), Some("cublas"));
        assert_eq!(name(Part::with_library("nppial")), Some("npp"));
        for other in ["cusparseLt.h", "cufftdx.hpp", "nvjpeg2k.h", "cudnn.h", "cuobjdump.h", ""] {
            assert_eq!(name(Part::with_header(other)), None, "{other}");
        }
    }
}
