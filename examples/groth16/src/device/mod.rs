//! A GPU, or the same kernels run on the host. Everything above this module is the same code for both.

mod kernels;
mod memory;
mod stream;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError};

pub(crate) use kernels::host::Windows;
pub(crate) use kernels::{generated as constants, host};
pub(crate) use memory::{Buffer, Pinned, Span};
pub(crate) use stream::{Event, Stream};

use crate::{Error, ErrorKind, Result};

/// Something that runs the kernels. Clones are handles to the same device.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    gpu: Option<Gpu>,
    allocated: AtomicUsize,
}

struct Gpu {
    context: Arc<CudaContext>,
    modules: kernels::Modules,
    name: String,
    multiprocessors: usize,
    cache_bytes: usize,
}

impl Device {
    /// How many GPUs there are. Having none is an error of kind [`ErrorKind::NoGpu`], which says why.
    pub fn count() -> Result<usize> {
        let none = |why| Err(Error::new(ErrorKind::NoGpu, format_args!("no GPU: {why}")));
        // SAFETY: this only loads the driver's library, as every later call would.
        if !unsafe { sys::is_culib_present() } {
            return none("no NVIDIA driver is installed");
        }
        match CudaContext::device_count() {
            Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
                none("the NVIDIA driver sees none")
            }
            Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                none("`libcuda` is a toolkit's stub, not a driver")
            }
            count => Ok(count? as usize),
        }
    }

    /// Opens a GPU, numbered as CUDA numbers them, and loads the kernels.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        let count = Self::count()?;
        if ordinal >= count {
            return Err(Error::input(format_args!(
                "there is no GPU {ordinal}: the last is GPU {}",
                count - 1
            )));
        }
        let context = CudaContext::new(ordinal)?;
        let attribute = |attribute| context.attribute(attribute).map(|value| value as usize);
        let gpu = Gpu {
            modules: kernels::Modules::load(&context)?,
            name: context.name()?,
            multiprocessors: attribute(
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )?,
            cache_bytes: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            context,
        };
        Ok(Self(Arc::new(Shared { gpu: Some(gpu), allocated: AtomicUsize::new(0) })))
    }

    /// The kernels compiled for the host, run one thread after another. It is slow, and meant for tests.
    pub fn emulator() -> Self {
        Self(Arc::new(Shared { gpu: None, allocated: AtomicUsize::new(0) }))
    }

    /// Bytes that this device's buffers hold now.
    pub fn allocated(&self) -> usize {
        self.0.allocated.load(Ordering::Relaxed)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn multiprocessors(&self) -> usize {
        self.0.gpu.as_ref().map_or(1, |gpu| gpu.multiprocessors)
    }

    /// The size of the L2 cache. The emulator's is tiny, so that small tests take the paths of large inputs.
    pub(crate) fn cache_bytes(&self) -> usize {
        self.0.gpu.as_ref().map_or(1 << 16, |gpu| gpu.cache_bytes)
    }

    /// The bytes that new buffers may take, under the user's `cap` if there is one.
    pub(crate) fn budget(&self, cap: Option<usize>) -> Result<Budget> {
        let Some(gpu) = &self.0.gpu else {
            return Ok(Budget { bytes: cap.unwrap_or(usize::MAX), cap, driver: 0 });
        };
        // Allocations are rounded up, and the driver loads code and stacks lazily.
        const SLACK: usize = 192 << 20;
        let free = gpu.context.mem_get_info()?.0.saturating_sub(SLACK);
        let driver = SLACK + gpu.multiprocessors * (4 << 20);
        Ok(match cap.map(|cap| cap - driver.min(cap / 4)) {
            Some(capped) if capped < free => Budget { bytes: capped, cap, driver },
            _ => Budget { bytes: free, cap: None, driver },
        })
    }

    /// The GPU, made current on this thread.
    fn bound(&self) -> Result<Option<&Gpu>> {
        self.0.gpu.as_ref().map(|gpu| Ok(gpu.context.bind_to_thread().map(|()| gpu)?)).transpose()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.gpu {
            Some(gpu) => write!(f, "GPU {} ({})", gpu.context.ordinal(), gpu.name),
            None => f.write_str("emulator (the kernels on the CPU)"),
        }
    }
}

/// The memory that a plan may use.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub bytes: usize,
    /// The user's cap, if that is the limit.
    cap: Option<usize>,
    /// What the driver itself is expected to take.
    driver: usize,
}

impl Budget {
    /// The error for work whose smallest plan takes `needed` bytes.
    pub fn exceeded(&self, needed: usize) -> Error {
        let short =
            |cause| Error::new(ErrorKind::GpuMemory, format!("too little GPU memory: {cause}"));
        match self.cap {
            Some(cap) => {
                let least = (needed + self.driver.min(needed.div_ceil(3))).div_ceil(1 << 20);
                let cap = match cap >> 20 {
                    0 => format!("{cap} bytes"),
                    mebibytes => format!("{mebibytes} MiB"),
                };
                short(format!("this takes at least {least} MiB, and the cap is {cap}"))
                    .hint(format_args!("pass `--gpu-memory {least}MiB` or more"))
            }
            None => short(format!(
                "this takes at least {} MiB, and {} are free",
                needed.div_ceil(1 << 20),
                self.bytes >> 20
            ))
            .hint("stop other programs that use the GPU, or pass `--backend cpu`"),
        }
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
        let kind = if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            ErrorKind::GpuMemory
        } else {
            ErrorKind::Gpu
        };
        Error::new(kind, format_args!("the GPU failed: {text} ({:?})", error.0))
            .hint("`nvidia-smi` shows its state; `--backend cpu` proves without it")
    }
}
