//! The hints. To add one, add a row to [`ROWS`] with a line that the tool really printed, and run
//! `cargo test --lib hints`, which needs no toolkit.

use Cause::*;

/// A pattern, a real sample that it matches, and the cause.
///
/// A pattern is looked for in each line. `*` stands for any text, and `|` separates alternatives.
/// A source line that the compiler echoes is reached only from the line before it, with `\n`.
/// In the cause's text, each line is a hint, and `{1}` is what the first `*` stood for.
pub struct Row(
    pub &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "only tests read samples"))] pub &'static str,
    pub Cause,
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// Something in the source or the flags, with its fix.
    Fix(&'static str),
    /// The same, as a guess: other architectures and toolkits are tried, and a surer row silences it.
    Maybe(&'static str),
    /// The machine, so that compiling again would teach nothing.
    Machine(&'static str),
    /// The machine's memory, so that the step may still succeed alone.
    Memory(&'static str),
    /// A target that lacks this feature. Only the first such row counts, so the rarest come first.
    Needs(&'static str),
    /// What this major and minor release removed, and the replacement.
    Removed(u16, u16, &'static str),
    /// What came with this major and minor release.
    Added(u16, u16, &'static str),
}

const MEMORY: &str = "the compiler ran out of memory: build with fewer jobs, such as `cargo build -j1`, or raise the limit (`ulimit -v`, or the container's or batch job's)";

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    // The machine.
    Row("No space left on device|Disk quota exceeded", "<built-in>: fatal error: when writing output to /dev/full: No space left on device",
        Machine("the disk is full: intermediate files go to the temporary folder, so free space there, or set TMPDIR to a folder with room")),
    Row("Memory allocation failure", "ptxas fatal   : Memory allocation failure", Memory(MEMORY)),
    Row("error: out of memory|ERROR: out of memory|: out of memory allocating|std::bad_alloc'|is out of heap space", "/usr/include/stdio.h(713): catastrophic error: out of memory", Memory(MEMORY)),
    Row(": Cannot allocate memory|failed to map segment", "virtual memory exhausted: Cannot allocate memory", Memory(MEMORY)),
    Row("signal: 9 |Killed signal|due to signal 9|exit status: 137", "signal: 9 (SIGKILL)",
        Memory("the compiler was killed, as when the machine is out of memory: build with fewer jobs, such as `cargo build -j1`")),
    Row("Segmentation fault|SIGSEGV|due to signal 11", "g++: internal compiler error: Segmentation fault signal terminated program cc1plus",
        Maybe("the compiler crashed: it does so when `ulimit -v` or `ulimit -s` leaves it too little memory, and otherwise it has a bug that another release may lack")),

    // Limits.
    Row("uses too much shared data (* bytes, * max", "ptxas error   : Entry function '_Z1kPf' uses too much shared data (0xc400 bytes, 0xc000 max)",
        Fix("the kernel has {1} bytes of static shared memory, and the limit is {2}: make it dynamic, with `extern __shared__` and its size given at the launch\n\
             more than 48 KiB also needs `cudaFuncAttributeMaxDynamicSharedMemorySize` set on the kernel")),
    Row("too much global constant data (* bytes, * max", "ptxas error   : File uses too much global constant data (0x13880 bytes, 0x10000 max)",
        Fix("the `__constant__` variables take {1} bytes, and the limit is {2}: declare the largest `__device__` instead")),
    Row("parameter space overflowed (* bytes required, max * bytes|too much parameter space (* bytes, * max", "a.cu(1): Error: Formal parameter space overflowed (36008 bytes required, max 32764 bytes allowed) in function _Z1k1BPf",
        Fix("the kernel's parameters take {1} bytes, and the limit is {2}: pass a pointer to the data instead")),

    // Instructions.
    Row("'wgmma*.target", "Instruction 'wgmma.fence' not supported on .target 'sm_75'", Needs("wgmma")),
    Row("'.kind::i8' not supported", "Feature '.kind::i8' not supported on .target 'sm_75'", Needs("tcgen05_mma_i8")),
    Row("'tcgen05.ld.red*.target", "Instruction 'tcgen05.ld.red' not supported on .target 'sm_75'", Needs("tcgen05_ld_red")),
    Row("'.rs' not supported", "Feature '.rs' not supported on .target 'sm_75'", Needs("cvt_stochastic_rs")),
    Row("'redux.f32*.target", "Instruction 'redux.f32' not supported on .target 'sm_75'", Needs("redux_f32")),
    Row("'tcgen05*.target", "Instruction 'tcgen05.alloc' not supported on .target 'sm_75'", Needs("tcgen05")),
    Row("with .sp modifier' not supported", "Feature '.kind::mxf4nvf4 with .sp modifier' not supported on .target 'sm_75'", Needs("mma_sparse_nvfp4_block_scale")),
    Row("mma with block scale*.target", "Instruction 'mma with block scale' not supported on .target 'sm_75'", Needs("mma_mxfp4_block_scale")),
    Row("'.kind::f8f6f4*.target", "Feature '.kind::f8f6f4' not supported on .target 'sm_75'", Needs("mma_f8f6f4")),
    Row("e2m1*.target", "Instruction 'cvt with .e2m1x2' not supported on .target 'sm_75'", Needs("cvt_fp4")),
    Row("'setmaxnreg*.target", "Instruction 'setmaxnreg.dec' not supported on .target 'sm_75'", Needs("setmaxnreg")),
    Row("'tensormap.replace*.target", "Instruction 'tensormap.replace' not supported on .target 'sm_75'", Needs("tensormap_replace")),
    Row("'clusterlaunchcontrol*.target", "Feature 'clusterlaunchcontrol.try_cancel.async' requires .target sm_100 or higher", Needs("clusterlaunchcontrol")),
    Row(".f32x2*.target", "Feature 'add.f32x2' requires .target sm_100 or higher", Needs("f32x2")),
    Row("'cp.async.bulk.tensor*.target", "Feature 'cp.async.bulk.tensor' requires .target sm_90 or higher", Needs("tma")),
    Row("'cp.async.bulk*.target", "Feature 'cp.async.bulk' requires .target sm_90 or higher", Needs("cp_async_bulk")),
    Row("'griddepcontrol*.target", "Instruction 'griddepcontrol' requires .target sm_90 or higher", Needs("griddepcontrol")),
    Row("'multimem*.target", "Feature 'multimem.ld_reduce' requires .target sm_90 or higher", Needs("multimem")),
    Row("'barrier.cluster*.target", "Feature 'barrier.cluster.arrive' requires .target sm_90 or higher", Needs("cluster")),
    Row("'stmatrix*.target", "Feature 'stmatrix' requires .target sm_90 or higher", Needs("stmatrix")),
    Row("'elect*.target", "Feature 'elect' requires .target sm_90 or higher", Needs("elect")),
    Row("mma with FP8*.target", "Feature 'mma with FP8 floating point type' requires .target sm_89 or higher", Needs("mma_fp8")),
    Row("e4m3x2*.target", "Feature 'cvt with .e4m3x2/.e5m2x2' requires .target sm_89 or higher", Needs("cvt_fp8")),
    Row("'redux'*.target", "Feature 'redux' requires .target sm_80 or higher", Needs("redux_int")),
    Row("'.m16n8k16'*.target sm_80", "Feature '.m16n8k16' requires .target sm_80 or higher", Needs("mma_f16_m16n8k16")),
    Row("'cp.async*.target sm_80", "Feature 'cp.async' requires .target sm_80 or higher", Needs("cp_async")),
    Row("'mbarrier*.target sm_80", "Feature 'mbarrier.init' requires .target sm_80 or higher", Needs("mbarrier")),
    Row("ldmatrix*.target sm_75", "Feature 'ldmatrix' requires .target sm_75 or higher", Needs("ldmatrix")),
    Row("requires .target|not supported on .target '", "Feature '.m16n8k32' requires .target sm_80 or higher", Needs("FEATURE")),
    Row("is_not_supported_before_SM_*_|is_only_supported_on_SM_*_", "ptxas fatal   : Unresolved extern function '__cuda_ptx_fence_proxy_async_is_not_supported_before_SM_90__'",
        Fix("this function of libcu++ needs `sm_{1}`: set CUBUILD_ARCHS={1} or `--archs {1}`, or leave older GPUs out with `min_arch`")),
    Row("without '.sync' is not supported|\"__shfl\" is undefined|\"__shfl_down\" is undefined|\"__shfl_up\" is undefined|\"__shfl_xor\" is undefined", "a.cu(1): error: identifier \"__shfl\" is undefined",
        Fix("from `sm_70` on, a warp's shuffles and votes name their threads: write `__shfl_sync(0xffffffff, ..)`, `__ballot_sync(0xffffffff, ..)` and so on")),

    // PTX as a source.
    Row("PTX with .target 'sm_*' cannot be compiled", "ptxas fatal   : PTX with .target 'sm_121a' cannot be compiled for architecture 'sm_121'",
        Fix("the PTX says `.target sm_{1}`, and can be assembled only for the targets that this reaches: ask for `{1}`")),
    Row("SM version specified by .target is higher", "ptxas fatal   : SM version specified by .target is higher than default SM version assumed",
        Maybe("the PTX's `.target` is above an architecture of this build: set `min_arch` to it")),
    Row("Unsupported .version", "ptxas k.ptx, line 9; fatal   : Unsupported .version 9.0; current version is '8.5'",
        Maybe("the PTX is from a later toolkit than this ptxas: use that toolkit, or make the PTX with this one")),

    // Releases.
    Row("cudaDeviceProp*no member*clockRate|clockRate' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"clockRate\"",
        Removed(13, 0, "`cudaDeviceProp::clockRate`: call `cudaDeviceGetAttribute` with `cudaDevAttrClockRate`")),
    Row("cudaDeviceProp*no member*memoryClockRate|memoryClockRate' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"memoryClockRate\"",
        Removed(13, 0, "`cudaDeviceProp::memoryClockRate`: call `cudaDeviceGetAttribute` with `cudaDevAttrMemoryClockRate`")),
    Row("cudaDeviceProp*no member*computeMode|computeMode' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"computeMode\"",
        Removed(13, 0, "`cudaDeviceProp::computeMode`: call `cudaDeviceGetAttribute` with `cudaDevAttrComputeMode`")),
    Row("cudaDeviceProp*no member*kernelExecTimeoutEnabled|kernelExecTimeoutEnabled' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"kernelExecTimeoutEnabled\"",
        Removed(13, 0, "`cudaDeviceProp::kernelExecTimeoutEnabled`: call `cudaDeviceGetAttribute` with `cudaDevAttrKernelExecTimeout`")),
    Row("cudaDeviceProp*no member*singleToDoublePrecisionPerfRatio|singleToDoublePrecisionPerfRatio' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"singleToDoublePrecisionPerfRatio\"",
        Removed(13, 0, "`cudaDeviceProp::singleToDoublePrecisionPerfRatio`: call `cudaDeviceGetAttribute` with `cudaDevAttrSingleToDoublePrecisionPerfRatio`")),
    Row("cudaDeviceProp*no member*maxTexture1DLinear|maxTexture1DLinear' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"maxTexture1DLinear\"",
        Removed(13, 0, "`cudaDeviceProp::maxTexture1DLinear`: call `cudaDeviceGetTexture1DLinearMaxWidth`")),
    Row("cudaDeviceProp*no member*deviceOverlap|deviceOverlap' in*cudaDeviceProp", "a.cu(1): error: class \"cudaDeviceProp\" has no member \"deviceOverlap\"",
        Removed(13, 0, "`cudaDeviceProp::deviceOverlap`: read `asyncEngineCount`")),
    Row("cudaDeviceProp*no member*cooperativeMultiDeviceLaunch|cooperativeMultiDeviceLaunch' in*cudaDeviceProp|error*cudaLaunchCooperativeKernelMultiDevice", "a.cu(1): error: identifier \"cudaLaunchCooperativeKernelMultiDevice\" is undefined",
        Removed(13, 0, "cooperative launches over several GPUs: call `cudaLaunchCooperativeKernel` on each")),
    Row("error*cudaThreadExit", "a.cu(1): error: identifier \"cudaThreadExit\" is undefined", Removed(13, 0, "`cudaThreadExit`: call `cudaDeviceReset`")),
    Row("error*cudaThreadSynchronize", "a.cu(1): error: identifier \"cudaThreadSynchronize\" is undefined", Removed(13, 0, "`cudaThreadSynchronize`: call `cudaDeviceSynchronize`")),
    Row("error*cudaThreadGet|error*cudaThreadSet", "a.cu(1): error: identifier \"cudaThreadSetLimit\" is undefined",
        Removed(13, 0, "the `cudaThread` functions: their names now start with `cudaDevice`, as `cudaDeviceSetLimit` does")),
    Row("error*int*cudaMemLocation", "a.cu(1): error: no suitable constructor exists to convert from \"int\" to \"cudaMemLocation\"",
        Removed(13, 0, "the device number of `cudaMemAdvise` and `cudaMemPrefetchAsync`: pass `cudaMemLocation{cudaMemLocationTypeDevice, device}`, and for a prefetch then the flags 0")),
    Row("error*cudaGraphEdgeData", "a.cu(1): error: argument of type \"int\" is incompatible with parameter of type \"const cudaGraphEdgeData *\"",
        Removed(13, 0, "the graph functions without edge data: pass `nullptr` before the count")),
    Row("too few arguments*\n*cuCtxCreate|requires 4 arguments, but 3*\n*cuCtxCreate", "a.cu(2): error: too few arguments in function call\n  void g(){CUcontext c; cuCtxCreate_v4(&c,0,0);}",
        Removed(13, 0, "`cuCtxCreate` with three arguments: pass `nullptr` as the second of four")),
    Row("\"cub\" has no member \"Max\"|\"cub\" has no member \"Min\"|\"cub\" has no member \"Sum\"", "a.cu(2): error: namespace \"cub\" has no member \"Max\"",
        Removed(13, 0, "`cub::Max`, `cub::Min` and `cub::Sum`: use `cuda::maximum<>`, `cuda::minimum<>` and `cuda::std::plus<>`, from <cuda/functional>")),
    Row("\"cub\" has no member \"*InputIterator\"", "a.cu(4): error: namespace \"cub\" has no member \"CountingInputIterator\"",
        Removed(13, 0, "`cub::{1}InputIterator`: use Thrust's iterator of that kind, from <thrust/iterator/>")),
    Row("\"thrust\" has no member*ary_function", "a.cu(2): error: namespace \"thrust\" has no member class \"unary_function\"",
        Removed(13, 0, "`thrust::unary_function` and `thrust::binary_function`: a functor needs no base class")),
    Row("\"thrust\" has no member \"identity\"", "a.cu(3): error: namespace \"thrust\" has no member \"identity\"",
        Removed(13, 0, "`thrust::identity<T>`: use `cuda::std::identity`")),
    Row("error: nvToolsExt*: No such|'nvToolsExt*' file not found|file: 'nvToolsExt*':", "a.cu:1:10: fatal error: nvToolsExt.h: No such file or directory",
        Removed(12, 9, "NVTX 2: include <nvtx3/nvToolsExt{1}>, which needs no library")),
    Row("texture_fetch_functions.h*No such|surface_functions.h*No such|cuda_texture_types.h*No such|cuda_surface_types.h*No such", "a.cu:1:10: fatal error: texture_fetch_functions.h: No such file or directory",
        Removed(13, 0, "this header: include <cuda_runtime.h> instead")),
    Row("error: texture is not a template|error: surface is not a template|\"cudaBindTexture* is undefined", "a.cu(2): error: texture is not a template",
        Removed(12, 0, "texture and surface references: use `cudaTextureObject_t` and `cudaSurfaceObject_t`")),
    Row("cuda_fp4.h*No such|cuda_fp6.h*No such|'cuda_fp4.h' file not|'cuda_fp6.h' file not", "a.cu:1:10: fatal error: cuda_fp4.h: No such file or directory", Added(12, 8, "this header")),
    Row("overflowed (* bytes required, max 4096 bytes allowed", "a.cu(1): Error: Formal parameter space overflowed (8008 bytes required, max 4096 bytes allowed) in function _Z1k1BPf",
        Added(12, 1, "the higher limit of 32764 bytes, on `sm_70` and later")),
    Row("'fc*': expected a number", "nvcc fatal   : 'fc=max': expected a number", Added(12, 6, "the flag `-Ofc`")),
    Row("identifier \"cuda*\" is undefined", "a.cu(1): error: identifier \"cudaMemPrefetchAsync_v2\" is undefined",
        Maybe("if `cuda{1}` is spelled right and its header is included, it is of another release: `cubuild toolkit install` adds one, which is then tried too")),
    Row("ptxas*Unknown modifier '|ptxas*Not a name of any known instruction|ptxas*Unknown option '", "ptxas a.ptx, line 21; error   : Unknown modifier '.f32x2'",
        Maybe("if that is spelled right, it is of a later ptxas: `cubuild toolkit install` adds a toolkit, which is then tried too")),

    Row("error: calling a __host__ function(\"cudaDeviceSynchronize\")|error: identifier \"cudaDeviceSynchronize\" is undefined in device code", "a.cu(1): error: identifier \"cudaDeviceSynchronize\" is undefined in device code",
        Fix("since CUDA 12 a kernel cannot wait for those that it launched: launch what follows them into `cudaStreamTailLaunch`")),

    // Flags.
    Row("Unresolved extern function '__cudaCDP", "ptxas fatal   : Unresolved extern function '__cudaCDP2GetParameterBufferV2'",
        Fix("a module whose kernels launch kernels needs `rdc(true)` or `--rdc`, and cannot have `lto`")),
    Row("Unresolved extern function", "ptxas fatal   : Unresolved extern function '_Z1fv'",
        Maybe("to call a `__device__` function of another source, set `rdc(true)` or `--rdc`")),
    Row("nvlink*Undefined reference to '*'", "nvlink error   : Undefined reference to '_Z1gv' in 'u.o'",
        Maybe("no source of this output defines `{2}` for the device: add the source that does, and see that the definition is `__device__`, and neither `static` nor `inline`")),
    Row("error: uninitialized*const*\n*extern|error: default initialization of*const*\n*extern", "x.cu:1:18: error: uninitialized ‘const kc’ [-fpermissive]\n    1 | extern __constant__ const int kc[2];",
        Fix("without `rdc`, nvcc takes an `extern` device variable for a definition: to share it between sources, set `rdc(true)` or `--rdc`")),
    Row("requires separate compilation mode", "a.cu(1): error: kernel launch from __device__ or __global__ functions requires separate compilation mode",
        Fix("set `rdc(true)` or `--rdc`")),
    Row("calling a constexpr __host__ function", "a.cu(1): error: calling a constexpr __host__ function(\"f\") from a __global__ function(\"k\") is not allowed.",
        Fix("add the flag `--expt-relaxed-constexpr`")),
    Row("requires --extended-lambda", "a.cu(1): error: __host__ or __device__ annotation on lambda requires --extended-lambda nvcc flag",
        Fix("add the flag `--extended-lambda`")),
    Row("error*requires at least C++ 17|error*requires at least C++17", "cpp_dialect.h:40:6: error: #error libcu++ requires at least C++ 17. Define CCCL_IGNORE_DEPRECATED_CPP_DIALECT to suppress this message.",
        Fix("this toolkit's CCCL needs C++17: set `std(\"c++17\")` or `--std c++17`")),
    Row("Value '*' is not defined for option 'std'", "nvcc fatal   : Value 'c++23' is not defined for option 'std'",
        Maybe("this nvcc does not know {1}: set an earlier standard, such as `std(\"c++20\")` or `--std c++20`")),
    Row("unsupported GNU version|unsupported clang version", "host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!",
        Maybe("set NVCC_CCBIN to an older compiler")),
    Row("libc++ is not supported", "host_defines.h:67:2: error: \"libc++ is not supported on x86 system\"",
        Fix("remove `-stdlib=libc++`: NVIDIA supports only libstdc++ on this processor")),
];

/// How the macros start that turn off a part of NVIDIA's headers, or one of their checks.
pub const SWITCHES: [&str; 7] = [
    "CCCL_IGNORE_",
    "CCCL_DISABLE_",
    "CUB_IGNORE_",
    "THRUST_IGNORE_",
    "_ALLOW_",
    "__CUDA_NO_",
    "__NV_NO_",
];

/// The long names of nvcc's options that 12.0 lacks, under a release that is known to have them.
#[rustfmt::skip]
pub const LATER_OPTIONS: &[(u16, u16, &str)] = &[
    (12, 1, "brief-diagnostics split-compile"),
    (12, 4, "jump-table-density split-compile-extended"),
    (12, 6, "compress-mode device-stack-protector fdevice-time-trace Ofast-compile relocatable-ptx"),
    (12, 8, "device-entity-has-hidden-visibility force-cl-env-setup static-global-template-stub"),
    (12, 9, "frandom-seed"),
    (13, 1, "fdevice-sanitize"),
    (13, 2, "skip-ptx-semantics-check verbose2"),
    (13, 4, "concat"),
    (13, 5, "Wconversion apply-controls enable-tile fdevice-time-trace-granularity fmax-errors nvprune-options prune safety-compatibility simt-only stdlib tile-preview tileiras-options utf-8"),
];
