//! A GPU, or the same kernels run on the host. Everything above this module is the same code for both.

mod budget;
mod kernels;
mod memory;
mod staging;
mod stream;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError};

pub(crate) use kernels::host::Windows;
pub(crate) use kernels::{generated as constants, host};
pub(crate) use memory::{Buffer, Pinned, Span};
pub(crate) use staging::Staging;
pub(crate) use stream::{Event, Stream};

use self::budget::{Budget, Cap, SLACK};
use crate::{Error, ErrorKind, Result};

/// Something that runs the kernels. Clones are handles to the same device.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    gpu: Option<Gpu>,
    allocated: AtomicUsize,
    limit: AtomicUsize,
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
        Ok(Self::new(Some(gpu)))
    }

    /// The kernels compiled for the host, run one thread after another. It is slow, and meant for tests.
    pub fn emulator() -> Self {
        Self::new(None)
    }

    fn new(gpu: Option<Gpu>) -> Self {
        Self(Arc::new(Shared { gpu, allocated: 0.into(), limit: usize::MAX.into() }))
    }

    /// Caps the memory of everything that is made on this device from now on, together with what it holds already. Up
    /// to a quarter is set aside for the driver's own use.
    pub fn limit_memory(&self, bytes: usize) {
        self.0.limit.store(bytes, Ordering::Relaxed);
    }

    /// Bytes that new buffers may take now. It fails if the GPU has, and does not wait for queued work.
    pub fn available(&self) -> Result<usize> {
        Ok(self.budget(None)?.bytes)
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

    /// The bytes that new buffers may take: what is free, within the device's limit and their own `cap`.
    pub(crate) fn budget(&self, cap: Option<usize>) -> Result<Budget> {
        let free = match self.bound()? {
            Some(gpu) => gpu.context.mem_get_info()?.0.saturating_sub(SLACK),
            None => usize::MAX,
        };
        let limited = Budget::free(free).under(self.limit(self.allocated()));
        Ok(cap.map_or(limited, |bytes| limited.under(Cap { bytes, ..self.limit(0) })))
    }

    fn limit(&self, held: usize) -> Cap {
        let driver = self.0.gpu.as_ref().map_or(0, |gpu| SLACK + gpu.multiprocessors * (4 << 20));
        Cap { bytes: self.0.limit.load(Ordering::Relaxed), held, driver }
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

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
        // Newer drivers have codes that cudarc's enum lacks, and formatting one by its name would crash.
        let code = error.0 as u32;
        let kind = if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32 {
            ErrorKind::GpuMemory
        } else {
            ErrorKind::Gpu
        };
        Error::new(kind, format_args!("the GPU failed: {text} (error {code})"))
            .hint("`nvidia-smi` shows its state; `--backend cpu` proves without it")
    }
}
