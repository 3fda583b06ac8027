//! The error code by which each library says that it, or one of its functions, is not there.

/// The names are those of `header`, as the numbers differ between releases.
#[derive(Debug)]
pub struct Codes {
    /// The start of the library's name, and of its headers' names.
    pub family: &'static str,
    pub header: &'static str,
    /// The type that its functions return.
    pub status: &'static str,
    /// For a library that cannot be loaded.
    pub absent: &'static str,
    /// For a function that the installed release lacks. Of several, older headers have only a later one.
    pub lacking: &'static str,
}

/// The first family that fits counts.
#[rustfmt::skip]
const TABLE: &[[&str; 5]] = &[
    ["cuda", "cuda.h", "CUresult", "CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER CUDA_ERROR_NOT_SUPPORTED"],
    ["nvml", "nvml.h", "nvmlReturn_t", "NVML_ERROR_LIBRARY_NOT_FOUND", "NVML_ERROR_FUNCTION_NOT_FOUND"],
    ["cublas", "cublas_v2.h", "cublasStatus_t", "CUBLAS_STATUS_NOT_INITIALIZED", "CUBLAS_STATUS_NOT_SUPPORTED"],
    ["cudnn", "cudnn.h", "cudnnStatus_t", "CUDNN_STATUS_NOT_INITIALIZED", "CUDNN_STATUS_NOT_SUPPORTED"],
    ["cufft", "cufft.h", "cufftResult", "CUFFT_SETUP_FAILED", "CUFFT_NOT_SUPPORTED"],
    ["cufile", "cufile.h", "CUfileError_t", "CU_FILE_DRIVER_NOT_INITIALIZED", "CU_FILE_IO_NOT_SUPPORTED"],
    ["cupti", "cupti_result.h", "CUptiResult", "CUPTI_ERROR_NOT_INITIALIZED", "CUPTI_ERROR_API_NOT_IMPLEMENTED"],
    ["curand", "curand.h", "curandStatus_t", "CURAND_STATUS_INITIALIZATION_FAILED", "CURAND_STATUS_VERSION_MISMATCH"],
    ["cusolver", "cusolver_common.h", "cusolverStatus_t", "CUSOLVER_STATUS_NOT_INITIALIZED", "CUSOLVER_STATUS_NOT_SUPPORTED"],
    ["cusparse", "cusparse.h", "cusparseStatus_t", "CUSPARSE_STATUS_NOT_INITIALIZED", "CUSPARSE_STATUS_NOT_SUPPORTED"],
    ["cutensor", "cutensor.h", "cutensorStatus_t", "CUTENSOR_STATUS_NOT_INITIALIZED", "CUTENSOR_STATUS_NOT_SUPPORTED"],
    ["nccl", "nccl.h", "ncclResult_t", "ncclSystemError", "ncclInvalidUsage"],
    ["npp", "nppdefs.h", "NppStatus", "NPP_ERROR", "NPP_NOT_IMPLEMENTED_ERROR"],
    ["nvjitlink", "nvJitLink.h", "nvJitLinkResult", "NVJITLINK_ERROR_INTERNAL", "NVJITLINK_ERROR_INTERNAL"],
    ["nvjpeg", "nvjpeg.h", "nvjpegStatus_t", "NVJPEG_STATUS_NOT_INITIALIZED", "NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED"],
    ["nvrtc", "nvrtc.h", "nvrtcResult", "NVRTC_ERROR_INTERNAL_ERROR", "NVRTC_ERROR_INTERNAL_ERROR"],
];

impl Codes {
    /// Those of a library such as `cublasLt`.
    pub fn of(library: &str) -> Option<Self> {
        let name = library.to_ascii_lowercase().replace("nvidia-ml", "nvml");
        let fits = |[family, ..]: &&[&str; 5]| match *family {
            "cuda" => name == "cuda",
            _ => name.starts_with(family),
        };
        let &[family, header, status, absent, lacking] = TABLE.iter().find(fits)?;
        Some(Self { family, header, status, absent, lacking })
    }
}
