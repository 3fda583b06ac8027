//! Which of CUDA's libraries an archive calls.

use std::cell::LazyCell;
use std::fs;

use super::nm::Symbol;
use crate::detect::Toolkit;
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;

/// What comes before a capital in a function's name, and its library. The first that fits counts.
/// `link` cannot name those with no library here.
const PREFIXES: [(&str, &str); 22] = [
    ("cublasLt", "cublasLt"),
    ("cublas", "cublas"),
    ("cufft", "cufft"),
    ("cuFile", "cufile"),
    ("cupti", "cupti"),
    ("curand", "curand"),
    ("cusolverMg", "cusolverMg"),
    ("cusolver", "cusolver"),
    ("cusparseLt", ""),
    ("cusparse", "cusparse"),
    ("nppi", "nppi"),
    ("npps", "npps"),
    ("npp", "nppc"),
    ("nvFatbin", "nvfatbin"),
    ("__nvJitLink", "nvJitLink"),
    ("nvJitLink", "nvJitLink"),
    ("nvjpeg", "nvjpeg"),
    ("nvml", "nvidia-ml"),
    ("nvPTXCompiler", "nvptxcompiler_static"),
    ("nvrtc", "nvrtc"),
    ("nvvm", "nvvm"),
    ("cu", "cuda"),
];

/// A line for each library: its name, one of its functions, and the source that calls that.
pub fn called(undefined: &[&Symbol<'_>], toolkit: &Toolkit) -> Vec<String> {
    let driver_headers = LazyCell::new(|| {
        let names = ["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"];
        let paths = toolkit.include.iter().flat_map(|folder| names.map(|name| folder.join(name)));
        paths.flat_map(fs::read).collect_vec().concat()
    });
    let (mut libraries, mut lines) = (vec![""], Vec::new());
    for Symbol { name, source, .. } in undefined {
        let fits = |(prefix, _): &&(&str, &str)| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase))
        };
        let Some((_, library)) = PREFIXES.iter().find(fits) else { continue };
        // `cu` is too short to be the driver's alone: `cuLog` may be a function in Rust.
        let stem = name.split('_').next().unwrap_or(name);
        let is_declared = || contains(&driver_headers, format!(" {stem}(").as_bytes());
        if !libraries.contains(library) && (*library != "cuda" || is_declared()) {
            libraries.push(library);
            lines.push(format!("{library} {name} {source}"));
        }
    }
    lines
}
