//! The driver's status codes, and what it says of a GPU.

use std::ffi::CStr;
use std::{fmt, ptr};

use super::binding::sys;
use super::error::{Error, ErrorKind};

/// A driver call that did not succeed.
#[derive(Clone, Copy)]
pub struct Failure(pub sys::CUresult);

#[inline(always)]
pub fn status(result: sys::CUresult) -> Result<(), Failure> {
    if result as u32 == 0 { Ok(()) } else { Err(Failure(result)) }
}

impl Failure {
    pub const STUB_LIBRARY: u32 = 34;
    pub const NO_DEVICE: u32 = 100;
    pub const INVALID_DEVICE: u32 = 101;
    pub const INVALID_IMAGE: u32 = 200;
    pub const NO_BINARY_FOR_GPU: u32 = 209;
    pub const INVALID_PTX: u32 = 218;
    pub const JIT_NOT_FOUND: u32 = 221;
    pub const UNSUPPORTED_PTX_VERSION: u32 = 222;
    pub const JIT_DISABLED: u32 = 223;
    pub const NOT_FOUND: u32 = 500;
    pub const COOPERATIVE_TOO_LARGE: u32 = 720;
    pub const DRIVER_MISMATCH: u32 = 803;

    pub fn code(self) -> u32 {
        self.0 as u32
    }

    /// Whether it is a kernel's fault, which every later call in the context repeats.
    pub fn is_sticky(self) -> bool {
        matches!(self.code(), 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
    }

    /// `action` completes "cannot ...".
    #[cold]
    pub fn during(self, action: impl fmt::Display) -> Error {
        let error = self.error(ErrorKind::Driver, format!("cannot {action}: {self}"));
        if self.is_sticky() {
            error.hint("an earlier kernel failed; set CUDA_LAUNCH_BLOCKING=1 to learn which")
        } else {
            error
        }
    }

    pub fn error(self, kind: ErrorKind, message: String) -> Error {
        Error::new(kind, message).with_code(self.code())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut name, mut text) = (ptr::null(), ptr::null());
        // SAFETY: the driver writes pointers to static strings, or leaves them null.
        unsafe {
            let _ = sys::cuGetErrorName(self.0, &mut name);
            let _ = sys::cuGetErrorString(self.0, &mut text);
            if name.is_null() || text.is_null() {
                return write!(f, "CUDA error {}", self.code());
            }
            let [name, text] = [name, text].map(|text| CStr::from_ptr(text).to_string_lossy());
            write!(f, "{text} ({name})")
        }
    }
}

/// A GPU and its limits, read once when a module loads.
#[derive(Debug)]
pub struct Gpu {
    pub name: String,
    /// 86 for 8.6.
    pub capability: u32,
    /// The latest CUDA release that the driver supports.
    pub driver: (u32, u32),
    pub threads: u32,
    pub block: [u32; 3],
    pub grid: [u32; 3],
    pub registers: u32,
    /// For one block that opts in.
    pub shared: u32,
    pub multiprocessors: u32,
}

impl Gpu {
    /// The GPU of the current context.
    pub fn current() -> Result<Self, Failure> {
        use sys::CUdevice_attribute as A;
        let (mut device, mut version, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: each call writes only to the place given, and the name's length is stated.
        unsafe {
            status(sys::cuCtxGetDevice(&mut device))?;
            status(sys::cuDriverGetVersion(&mut version))?;
            status(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        }
        let read = |attribute| -> Result<u32, Failure> {
            let mut value = 0;
            // SAFETY: it writes one integer.
            status(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) })?;
            Ok(value as u32)
        };
        Ok(Self {
            name: until_nul(&name),
            capability: read(A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
                + read(A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            driver: (version as u32 / 1000, version as u32 % 1000 / 10),
            threads: read(A::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            block: [
                read(A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                read(A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                read(A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            grid: [
                read(A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                read(A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                read(A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            registers: read(A::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            shared: read(A::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(read(A::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
            multiprocessors: read(A::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (capability {}.{})", self.name, self.capability / 10, self.capability % 10)
    }
}

pub fn until_nul(bytes: &[u8]) -> String {
    let text = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}
