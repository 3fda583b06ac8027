//! What is particular to cudarc.

use std::ffi::c_void;
use std::sync::Arc;

use ::cudarc::driver::{
    CudaContext, CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceRepr,
    DriverError, LaunchConfig, SyncOnDrop, UnifiedSlice, UnifiedView, UnifiedViewMut,
    ValidAsZeroBits,
};
pub use ::cudarc::driver::{CudaStream as Stream, sys};

use super::driver::Failure;
use super::error::{Error, ErrorKind};
use super::explain;
use super::half::{Bf16, F16};
use super::launch::Launch;
use super::pointer::{AnyBuffer, AnyBufferMut, Buffer, BufferMut, Ptr};

/// Opens GPU number `ordinal` like `CudaContext::new`, but explains a missing driver or GPU, or a
/// skipped build, where that panics or gives only a code.
pub fn context(ordinal: usize) -> Result<Arc<CudaContext>, Error> {
    explain::refuse_skipped()?;
    if !has_driver() {
        return Err(explain::no_driver("its library (libcuda.so.1, nvcuda.dll) cannot be loaded"));
    }
    // cudarc would wrap a larger number around.
    CudaContext::new(ordinal.min(i32::MAX as usize)).map_err(|error| {
        explain::no_context(Failure(error.0), ordinal, CudaContext::device_count().ok())
    })
}

fn has_driver() -> bool {
    /// A program that is linked to the driver has one. When cudarc loads it at run time instead,
    /// its own function of this name comes in with the glob below.
    unsafe fn is_culib_present() -> bool {
        true
    }
    {
        use sys::*;
        // SAFETY: it only opens the driver's library.
        unsafe { is_culib_present() }
    }
}

/// # Safety
///
/// As for `cuLaunchKernelEx`.
pub unsafe fn launch_kernel_ex(
    config: *const c_void,
    function: sys::CUfunction,
    arguments: *mut *mut c_void,
) -> sys::CUresult {
    /// cudarc declares the real one from its feature `cuda-11080` on, and the glob brings that in.
    unsafe fn cuLaunchKernelEx(
        _: *const c_void,
        _: sys::CUfunction,
        _: *mut *mut c_void,
        _: *mut *mut c_void,
    ) -> sys::CUresult {
        sys::CUresult::CUDA_ERROR_NOT_SUPPORTED
    }
    {
        use sys::*;
        // SAFETY: the caller's contract is the driver's.
        unsafe { cuLaunchKernelEx(config.cast(), function, arguments, std::ptr::null_mut()) }
    }
}

/// The context that a module is loaded in.
pub struct Owner {
    context: Arc<CudaContext>,
    /// Its handle, which a launch compares without a call.
    handle: usize,
}

/// cudarc leaves a context current, so there is nothing to undo.
pub struct Current;

impl Owner {
    pub fn new(context: &Arc<CudaContext>) -> Self {
        Self { context: Arc::clone(context), handle: context.cu_ctx() as usize }
    }

    #[inline(always)]
    pub fn enter(&self) -> Result<Current, Failure> {
        match self.context.bind_to_thread() {
            Ok(()) => Ok(Current),
            Err(error) => Err(Failure(error.0)),
        }
    }

    #[inline]
    pub fn stream(&self, stream: &Stream, user: &str) -> Result<sys::CUstream, Error> {
        if stream.context().cu_ctx() as usize == self.handle {
            return Ok(stream.cu_stream());
        }
        let message = format!("`{user}` is loaded in another context than the stream's");
        Err(Error::new(ErrorKind::WrongContext, message)
            .detail("module", format_args!("GPU {}", self.context.ordinal()))
            .detail("stream", format_args!("GPU {}", stream.context().ordinal()))
            .hint("load the module once in each context"))
    }
}

/// Records a buffer's use when it is dropped, as cudarc's own launches do.
pub type Access<'a> = Option<SyncOnDrop<'a>>;

macro_rules! pointers {
    ($bounds:tt $name:path, $call:path: $($reference:ty),*) => {
        $(pointers!(@one $bounds $name, $call, $reference);)*
    };
    (@one [$($bounds:tt)*] $name:path, $call:path, $reference:ty) => {
        impl<T, $($bounds)*> $name for $reference {
            #[inline]
            fn address<'a>(self, stream: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a,
            {
                let (address, access) = $call(self, stream);
                (address, Some(access))
            }
        }
    };
}

pointers!([B: DevicePtr<T>] Buffer<T>, B::device_ptr: &B, &mut B);
pointers!([B: DevicePtrMut<T>] BufferMut<T>, B::device_ptr_mut: &mut B);
pointers!([] AnyBuffer, DevicePtr::device_ptr:
    &CudaSlice<T>, &CudaView<'_, T>, &CudaViewMut<'_, T>,
    &UnifiedSlice<T>, &UnifiedView<'_, T>, &UnifiedViewMut<'_, T>,
    &mut CudaSlice<T>, &mut CudaViewMut<'_, T>, &mut UnifiedSlice<T>, &mut UnifiedViewMut<'_, T>);
pointers!([] AnyBufferMut, DevicePtrMut::device_ptr_mut:
    &mut CudaSlice<T>, &mut CudaViewMut<'_, T>, &mut UnifiedSlice<T>, &mut UnifiedViewMut<'_, T>);

// SAFETY: it is a plain integer, as are the five below.
unsafe impl<T> DeviceRepr for Ptr<T> {}
unsafe impl<T> ValidAsZeroBits for Ptr<T> {}
unsafe impl DeviceRepr for F16 {}
unsafe impl ValidAsZeroBits for F16 {}
unsafe impl DeviceRepr for Bf16 {}
unsafe impl ValidAsZeroBits for Bf16 {}

impl From<LaunchConfig> for Launch {
    fn from(config: LaunchConfig) -> Self {
        Self::new(config.grid_dim, config.block_dim).shared(config.shared_mem_bytes)
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Failure(error.0).during("use the GPU")
    }
}
