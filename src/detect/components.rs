//! The toolkit's optional components, and NVIDIA's libraries that come apart from it.

/// One that `cubuild toolkit install --with` can add.
#[derive(Debug, PartialEq, Eq)]
pub struct Component {
    /// Also its name among the extras of the `cuda-toolkit` wheel.
    pub name: &'static str,
    /// Its package on conda-forge.
    pub conda_package: &'static str,
    /// A file that shows it has arrived: pip only warns about an extra that a release lacks.
    pub marker_file: &'static str,
    /// What else can follow the name in its files. cuSPARSELt, say, is a product of its own.
    endings: &'static str,
    /// For an external library: its wheel, with `{}` for CUDA's major, and its folder in that.
    pub wheel: Option<(&'static str, &'static str)>,
}

const fn component(
    name: &'static str,
    conda_package: &'static str,
    marker_file: &'static str,
    endings: &'static str,
) -> Component {
    Component { name, conda_package, marker_file, endings, wheel: None }
}

const fn external(
    name: &'static str,
    marker_file: &'static str,
    wheel: &'static str,
    folder: &'static str,
) -> Component {
    Component { name, conda_package: "", marker_file, endings: "", wheel: Some((wheel, folder)) }
}

/// The toolkit's libraries once more, for cross builds. Only the wheels have it.
pub const AARCH64: Component =
    component("aarch64", "", "targets/sbsa-linux/lib/libcudart_static.a", "");

/// Every component, by name.
pub const COMPONENTS: &[Component] = &[
    AARCH64,
    component("cublas", "libcublas-dev", "include/cublas_v2.h", "lt xt"),
    external("cudnn", "include/cudnn.h", "nvidia-cudnn-cu{}", "nvidia/cudnn"),
    component("cufft", "libcufft-dev", "include/cufft.h", "w xt"),
    component("cufile", "libcufile-dev", "include/cufile.h", ""),
    component("cuobjdump", "cuda-cuobjdump", "bin/cuobjdump", ""),
    component("cupti", "cuda-cupti-dev", "include/cupti.h", ""),
    component("curand", "libcurand-dev", "include/curand.h", ""),
    component("cusolver", "libcusolver-dev", "include/cusolverDn.h", "dn mg rf sp"),
    component("cusparse", "libcusparse-dev", "include/cusparse.h", ""),
    external("cusparselt", "include/cusparseLt.h", "nvidia-cusparselt-cu{}", "nvidia/cusparselt"),
    external("cutensor", "include/cutensor.h", "cutensor-cu{}", "cutensor"),
    external("cutlass", "include/cutlass/cutlass.h", "nvidia-cutlass", "cutlass_library/source"),
    external("nccl", "include/nccl.h", "nvidia-nccl-cu{}", "nvidia/nccl"),
    component(
        "npp",
        "libnpp-dev",
        "include/npp.h",
        "c core defs i ial icc idei if ig im ist isu itc s",
    ),
    component("nvdisasm", "cuda-nvdisasm", "bin/nvdisasm", ""),
    component("nvjitlink", "libnvjitlink-dev", "include/nvJitLink.h", ""),
    component("nvjpeg", "libnvjpeg-dev", "include/nvjpeg.h", ""),
    component("nvml", "cuda-nvml-dev", "include/nvml.h", ""),
    component("nvrtc", "cuda-nvrtc-dev", "include/nvrtc.h", ""),
    external("nvshmem", "include/nvshmem.h", "nvidia-nvshmem-cu{}", "nvidia/nvshmem"),
    component("nvtx", "cuda-nvtx-dev", "include/nvtx3/nvToolsExt.h", "3"),
];

impl Component {
    /// The components that programs include and link, so that a cross build needs its own copy.
    pub fn libraries() -> impl Iterator<Item = &'static Self> {
        COMPONENTS
            .iter()
            .filter(|component| component.header().is_some() && component.wheel.is_none())
    }

    /// The libraries that are no part of the toolkit.
    pub fn externals() -> impl Iterator<Item = &'static Self> {
        COMPONENTS.iter().filter(|component| component.wheel.is_some())
    }

    /// The external library of a file such as `libcudnn_ops.so.9`, `-lnccl` or `cute/tensor.hpp`.
    pub fn external_with_file(file: &str) -> Option<&'static Self> {
        let file = file.to_ascii_lowercase();
        let name = file.strip_prefix("-l").or(file.strip_prefix("lib")).unwrap_or(&file);
        let name = name.split(['_', '.', '/']).next()?;
        Self::externals().find(|part| part.name == if name == "cute" { "cutlass" } else { name })
    }

    /// The variable that names an external library's folder.
    pub fn root_variable(&self) -> String {
        format!("{}_ROOT", self.name.to_ascii_uppercase())
    }

    /// The component that holds a library such as `cublasLt`. NVTX is headers alone.
    pub fn with_library(name: &str) -> Option<&'static Self> {
        Self::with_file(name).filter(|component| component.name != "nvtx")
    }

    /// The component that may hold a header such as `curand_kernel.h`.
    pub fn with_header(path: &str) -> Option<&'static Self> {
        Self::with_file(path.split(['_', '.', '/']).next()?)
    }

    fn with_file(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        Self::libraries().find(|component| {
            name.strip_prefix(component.name).is_some_and(|rest| {
                rest.is_empty() || component.endings.split(' ').any(|e| e == rest)
            })
        })
    }

    /// The header that shows that a library is there.
    pub fn header(&self) -> Option<&'static str> {
        self.marker_file.strip_prefix("include/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_and_libraries_lead_to_their_components() {
        let name = |component: Option<&Component>| component.map(|component| component.name);
        for component in Component::libraries() {
            assert_eq!(Component::with_header(component.header().unwrap()), Some(component));
        }
        assert_eq!(name(Component::with_header("curand_kernel.h")), Some("curand"));
        assert_eq!(name(Component::with_library("cublasLt")), Some("cublas"));
        assert_eq!(name(Component::with_library("nppial")), Some("npp"));
        for other in ["cusparseLt.h", "cufftdx.hpp", "nvjpeg2k.h", "cudnn.h", "cuobjdump.h", ""] {
            assert_eq!(name(Component::with_header(other)), None, "{other}");
        }
    }
}
