//! One source's code, loaded into a context.

use std::ffi::{CString, c_void};
use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use super::binding::{Owner, sys};
use super::driver::{Failure, Gpu, status, until_nul};
use super::error::Error;
use super::explain;
use super::function::Function;

/// What was built from one source.
pub struct Source {
    pub name: &'static str,
    pub images: &'static [&'static str],
    pub features: &'static [&'static str],
    pub code_for: fn(u32) -> Option<&'static [u8]>,
    pub image_for: fn(u32) -> Option<&'static str>,
    pub compiled_arch_for: fn(u32) -> u32,
    pub kernels: &'static [Item],
}

/// A kernel or a variable.
pub struct Item {
    /// As in C++.
    pub name: &'static str,
    /// Its names in the images. None if this build lacks it.
    pub symbols: &'static [&'static str],
    /// The architectures that are known to have it.
    pub archs: &'static [&'static str],
    /// Whether it has `__launch_bounds__`.
    pub bounded: bool,
    /// From `__cluster_dims__`.
    pub cluster: Option<[u32; 3]>,
}

pub struct Loaded {
    pub raw: sys::CUmodule,
    pub owner: Owner,
    pub gpu: Gpu,
    pub source: &'static Source,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Loaded {}
// SAFETY: as above, and nothing here changes after loading.
unsafe impl Sync for Loaded {}

impl Loaded {
    fn new(owner: Owner, source: &'static Source) -> Result<Self, Error> {
        let failed = |failure: Failure| failure.during(format_args!("load `{}`", source.name));
        let _current = owner.enter().map_err(failed)?;
        let gpu = Gpu::current().map_err(failed)?;
        let code = (source.code_for)(gpu.capability).filter(|_| !source.images.is_empty());
        let code = code.ok_or_else(|| explain::no_image(source, &gpu))?;
        // PTX is text, which the driver reads up to a NUL.
        let text = CString::new(code).ok();
        let code = text.as_ref().map_or(code, |text| text.as_bytes_with_nul());
        let (mut raw, mut log) = (ptr::null_mut(), [0u8; 2048]);
        let mut options = [
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        // SAFETY: `code` is a whole image from the compiler, and the log's size is stated.
        let loaded = status(unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            sys::cuModuleLoadDataEx(&mut raw, code.as_ptr().cast(), 2, options, values)
        });
        loaded.map_err(|failure| explain::not_loaded(failure, source, &gpu, &until_nul(&log)))?;
        Ok(Self { raw, owner, gpu, source })
    }

    /// Tries `get` on each of the item's symbols, with the module's context current.
    pub fn find<T>(
        &self,
        what: &str,
        item: &Item,
        get: impl Fn(&CString) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        // The driver may put off loading until a kernel is asked for.
        let failed = |failure| explain::not_loaded(failure, self.source, &self.gpu, "");
        let _current = self.owner.enter().map_err(failed)?;
        for symbol in item.symbols.iter().filter_map(|symbol| CString::new(*symbol).ok()) {
            match get(&symbol) {
                Err(failure) if failure.code() == Failure::NOT_FOUND => {}
                found => return found.map_err(failed),
            }
        }
        Err(explain::missing(what, item, self.source, &self.gpu))
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if let Ok(_current) = self.owner.enter() {
            // SAFETY: every kernel and variable holds the module, so none is left.
            let _ = unsafe { sys::cuModuleUnload(self.raw) };
        }
    }
}

/// A loaded module with the kernels that have been asked for.
#[derive(Clone)]
pub struct Module {
    pub loaded: Arc<Loaded>,
    functions: Arc<[OnceLock<Arc<Function>>]>,
}

impl Module {
    pub fn load(owner: Owner, source: &'static Source) -> Result<Self, Error> {
        explain::refuse_skipped()?;
        let functions = source.kernels.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { loaded: Arc::new(Loaded::new(owner, source)?), functions })
    }

    pub fn compiled_arch(&self) -> u32 {
        (self.loaded.source.compiled_arch_for)(self.loaded.gpu.capability)
    }

    #[inline]
    pub fn function(&self, index: usize) -> Result<Arc<Function>, Error> {
        let slot = &self.functions[index];
        if let Some(function) = slot.get() {
            return Ok(Arc::clone(function));
        }
        let function = Function::new(&self.loaded, &self.loaded.source.kernels[index])?;
        Ok(Arc::clone(slot.get_or_init(|| Arc::new(function))))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.loaded.source.name, self.loaded.gpu)
    }
}
