//! What is particular to cust.

use std::ffi::c_void;
use std::ptr;

use ::cust::context::{Context, ContextHandle};
use ::cust::device::Device;
use ::cust::error::CudaError;
use ::cust::memory::{
    DeviceBox, DeviceBuffer, DeviceCopy, DevicePointer, DeviceSlice, DeviceVariable, GpuBox,
    GpuBuffer, UnifiedBox, UnifiedBuffer, UnifiedPointer,
};
pub use ::cust::stream::Stream;
pub use ::cust::sys;

use super::driver::{Failure, status};
use super::error::{Error, ErrorKind};
use super::explain;
use super::half::{Bf16, F16};
use super::pointer::{AnyBuffer, AnyBufferMut, Buffer, BufferMut, Ptr};

/// Starts the driver and makes GPU number `ordinal` current, like `cust::quick_init`, but explains
/// a missing driver or GPU, or a skipped build, where that says `UnknownError`.
pub fn context(ordinal: usize) -> Result<Context, Error> {
    explain::refuse_skipped()?;
    let (mut device, mut count) = (0, 0);
    let number = ordinal.min(i32::MAX as usize) as i32;
    // SAFETY: each call writes at most one integer.
    unsafe {
        status(sys::cuInit(0))
            .and_then(|()| status(sys::cuDeviceGetCount(&mut count)))
            .map_err(|failure| explain::no_context(failure, ordinal, None))?;
        status(sys::cuDeviceGet(&mut device, number))
            .map_err(|failure| explain::no_context(failure, ordinal, Some(count)))?;
    }
    Ok(Context::new(Device::get_device(number as u32)?)?)
}

/// # Safety
///
/// As for `cuLaunchKernelEx`.
pub unsafe fn launch_kernel_ex(
    config: *const c_void,
    function: sys::CUfunction,
    arguments: *mut *mut c_void,
) -> sys::CUresult {
    type LaunchKernelEx = unsafe extern "C" fn(
        *const c_void,
        sys::CUfunction,
        *mut *mut c_void,
        *mut *mut c_void,
    ) -> sys::CUresult;
    // It is looked up, so that a program still starts on a driver from before CUDA 11.8.
    let mut address = ptr::null_mut();
    // SAFETY: the look-up writes one pointer, which is null or the function of this signature.
    unsafe {
        let name = b"cuLaunchKernelEx\0".as_ptr().cast();
        let _ = sys::cuGetProcAddress(name, &mut address, 11080, 0);
        match std::mem::transmute::<*mut c_void, Option<LaunchKernelEx>>(address) {
            Some(launch) => launch(config, function, arguments, ptr::null_mut()),
            None => sys::CUresult::CUDA_ERROR_NOT_SUPPORTED,
        }
    }
}

/// The context that a module is loaded in.
pub struct Owner {
    raw: sys::CUcontext,
    /// The device whose primary context it is, which is then kept alive.
    retained: Option<sys::CUdevice>,
}

/// Puts the thread's own context back when it is dropped.
pub struct Current {
    pushed: bool,
}

impl Owner {
    pub fn new(context: &impl ContextHandle) -> Self {
        let mut owner = Self { raw: context.get_inner(), retained: None };
        owner.retained = owner.retain().ok().flatten();
        owner
    }

    fn retain(&self) -> Result<Option<sys::CUdevice>, Failure> {
        let _current = self.enter()?;
        let (mut device, mut flags, mut active, mut primary) = (0, 0, 0, ptr::null_mut());
        // SAFETY: each call writes only to the places given, and only what was retained is released.
        unsafe {
            status(sys::cuCtxGetDevice(&mut device))?;
            status(sys::cuDevicePrimaryCtxGetState(device, &mut flags, &mut active))?;
            if active != 0 {
                status(sys::cuDevicePrimaryCtxRetain(&mut primary, device))?;
                if primary == self.raw {
                    return Ok(Some(device));
                }
                status(sys::cuDevicePrimaryCtxRelease_v2(device))?;
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn enter(&self) -> Result<Current, Failure> {
        let mut current = ptr::null_mut();
        // SAFETY: the first call writes one handle, and `Current` undoes the second.
        unsafe {
            status(sys::cuCtxGetCurrent(&mut current))?;
            if current != self.raw {
                status(sys::cuCtxPushCurrent_v2(self.raw))?;
            }
        }
        Ok(Current { pushed: current != self.raw })
    }

    /// cust's streams do not know their context: the driver refuses one of another.
    #[inline]
    pub fn stream(&self, stream: &Stream, _user: &str) -> Result<sys::CUstream, Error> {
        Ok(stream.as_inner())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(device) = self.retained {
            // SAFETY: `retain` took this reference.
            let _ = unsafe { sys::cuDevicePrimaryCtxRelease_v2(device) };
        }
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: `enter` pushed a context on this thread.
            let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}

/// cust does not track the uses of a buffer.
pub type Access<'a> = std::marker::PhantomData<&'a ()>;

macro_rules! pointer {
    ($pointer:ty, $address:expr, $($name:path),*) => {$(
        impl<T: DeviceCopy> $name for $pointer {
            #[inline]
            fn address<'a>(self, _: &'a Stream) -> (u64, Access<'a>)
            where
                Self: 'a,
            {
                let address: fn(Self) -> u64 = $address;
                (address(self), Access::default())
            }
        }
    )*};
}

macro_rules! buffers {
    ($($buffer:ty),*) => {$(
        pointer!(&$buffer, |buffer| buffer.as_device_ptr().as_raw(), Buffer<T>, AnyBuffer);
        pointer!(&mut $buffer, |buffer| buffer.as_device_ptr().as_raw(),
            Buffer<T>, AnyBuffer, BufferMut<T>, AnyBufferMut);
    )*};
}

buffers!(DeviceBuffer<T>, DeviceSlice<T>, DeviceBox<T>, DeviceVariable<T>);
buffers!(UnifiedBuffer<T>, UnifiedBox<T>);
pointer!(DevicePointer<T>, |p| p.as_raw(), Buffer<T>, AnyBuffer, BufferMut<T>, AnyBufferMut);
pointer!(
    UnifiedPointer<T>,
    |p| p.as_raw() as u64,
    Buffer<T>,
    AnyBuffer,
    BufferMut<T>,
    AnyBufferMut
);

// SAFETY: it is a plain integer, as are the two below.
unsafe impl<T> DeviceCopy for Ptr<T> {}
unsafe impl DeviceCopy for F16 {}
unsafe impl DeviceCopy for Bf16 {}

impl<T: DeviceCopy> From<DevicePointer<T>> for Ptr<T> {
    fn from(pointer: DevicePointer<T>) -> Self {
        Self::from_raw(pointer.as_raw())
    }
}

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        Self::new(ErrorKind::Driver, format!("cannot use the GPU: {error:?}"))
            .with_code(error as u32)
    }
}
