//! The toolkit's optional components: its libraries and its further tools.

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
}

const fn component(
    name: &'static str,
    conda_package: &'static str,
    marker_file: &'static str,
    endings: &'static str,
) -> Component {
    Component { name, conda_package, marker_file, endings }
}

/// The toolkit's libraries once more, for cross builds. Only the wheels have it.
pub const AARCH64: Component =
    component("aarch64", "", "targets/sbsa-linux/lib/libcudart_static.a", "");

/// Every component, by name.
pub const COMPONENTS: &[Component] = &[
    AARCH64,
    component("cublas", "libcublas-dev", "include/cublas_v2.h", "lt xt"),
    component("cufft", "libcufft-dev", "include/cufft.h", "w xt"),
    component("cufile", "libcufile-dev", "include/cufile.h", ""),
    component("cuobjdump", "cuda-cuobjdump", "bin/cuobjdump", ""),
    component("cupti", "cuda-cupti-dev", "include/cupti.h", ""),
    component("curand", "libcurand-dev", "include/curand.h", ""),
    component("cusolver", "libcusolver-dev", "include/cusolverDn.h", "dn mg rf sp"),
    component("cusparse", "libcusparse-dev", "include/cusparse.h", ""),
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
    component("nvtx", "cuda-nvtx-dev", "include/nvtx3/nvToolsExt.h", "3"),
];

impl Component {
    /// The components that programs include and link, so that a cross build needs its own copy.
    pub fn libraries() -> impl Iterator<Item = &'static Self> {
        COMPONENTS.iter().filter(|component| component.header().is_some())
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
