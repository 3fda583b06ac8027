//! One kernel: its limits, and the launch that is held against them.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, ptr};

use super::binding::{Stream, sys};
use super::driver::{Failure, Gpu, status};
use super::error::{Error, ErrorKind};
use super::extended;
use super::launch::Launch;
use super::module::{Item, Loaded};

use sys::CUfunction_attribute as A;

const AXES: [&str; 3] = ["x", "y", "z"];

/// What one kernel uses and allows on the GPU that it is loaded on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most threads in a block.
    pub max_threads: u32,
    /// The registers of one thread.
    pub registers: u32,
    /// The bytes of `__shared__` variables.
    pub static_shared: u32,
    /// The most bytes of dynamic shared memory.
    pub max_dynamic_shared: u32,
}

#[inline(always)]
pub fn argument<T>(value: &T) -> *mut c_void {
    value as *const T as *mut c_void
}

pub struct Function {
    pub raw: sys::CUfunction,
    pub limits: Limits,
    /// The architecture that its image was compiled for: 90 for `compute_90`.
    arch: u32,
    /// The dynamic shared memory that the driver allows so far.
    allowed_shared: AtomicU32,
    item: &'static Item,
    module: Arc<Loaded>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above, and the one field that changes is atomic.
unsafe impl Sync for Function {}

impl Function {
    pub fn new(module: &Arc<Loaded>, item: &'static Item) -> Result<Self, Error> {
        module.find("kernel", item, |symbol| {
            let mut raw = ptr::null_mut();
            // SAFETY: the module is loaded, and the name ends in NUL.
            status(unsafe { sys::cuModuleGetFunction(&mut raw, module.raw, symbol.as_ptr()) })?;
            let read = |attribute| -> Result<u32, Failure> {
                let mut value = 0;
                // SAFETY: it writes one integer.
                status(unsafe { sys::cuFuncGetAttribute(&mut value, attribute, raw) })?;
                Ok(value as u32)
            };
            let static_shared = read(A::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            let limits = Limits {
                max_threads: read(A::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                registers: read(A::CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                static_shared,
                max_dynamic_shared: module.gpu.shared.saturating_sub(static_shared),
            };
            let allowed_shared = read(A::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into();
            let arch = read(A::CU_FUNC_ATTRIBUTE_PTX_VERSION)?;
            Ok(Self { raw, limits, arch, allowed_shared, item, module: Arc::clone(module) })
        })
    }

    /// Development builds launch too, and there every helper is a call: so this path has few.
    ///
    /// # Safety
    ///
    /// `arguments` point to values of the kernel's parameter types, with which it is sound to run.
    #[inline]
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        launch: Launch,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let Loaded { owner, gpu, .. } = &*self.module;
        let stream = owner.stream(stream, self.item.name)?;
        if !self.fits(gpu, &launch) {
            return self.refuse(&launch);
        }
        let _current = match owner.enter() {
            Ok(current) => current,
            Err(failure) => return Err(self.failed(failure, &launch)),
        };
        let (grid, block, shared) = (&launch.grid, &launch.block, launch.shared as u32);
        let (gx, gy, gz) = (grid[0] as u32, grid[1] as u32, grid[2] as u32);
        let (bx, by, bz) = (block[0] as u32, block[1] as u32, block[2] as u32);
        if shared > 0 && shared > self.allowed_shared.load(Ordering::Acquire) {
            self.opt_in().map_err(|failure| self.failed(failure, &launch))?;
        }
        let (raw, arguments) = (self.raw, arguments.as_mut_ptr());
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        let result = unsafe {
            if launch.dependent || matches!(launch.cluster, Some(_)) {
                return self.launch_extended(stream, launch, arguments);
            } else if launch.cooperative {
                sys::cuLaunchCooperativeKernel(
                    raw, gx, gy, gz, bx, by, bz, shared, stream, arguments,
                )
            } else {
                let extra = ptr::null_mut();
                sys::cuLaunchKernel(raw, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra)
            }
        };
        if result as u32 == 0 { Ok(()) } else { Err(self.failed(Failure(result), &launch)) }
    }

    /// # Safety
    ///
    /// As for `launch`, whose checks have passed.
    unsafe fn launch_extended(
        &self,
        stream: sys::CUstream,
        mut launch: Launch,
        arguments: *mut *mut c_void,
    ) -> Result<(), Error> {
        // Code for an older architecture cannot wait for the previous kernel, even on a new GPU.
        launch.dependent &= self.arch >= 90;
        launch.cluster = launch.cluster.filter(|size| self.arch >= 90 || *size != [1; 3]);
        if let Some(reason) = self.broken_cluster(&launch).filter(|_| launch.cluster.is_some()) {
            return Err(self.past_limit(reason));
        }
        // SAFETY: the caller vouches for the arguments, and the cluster divides a grid that fits.
        status(unsafe { extended::launch(self.raw, stream, &launch, arguments) })
            .map_err(|failure| self.failed(failure, &launch))
    }

    #[inline(always)]
    fn fits(&self, gpu: &Gpu, launch: &Launch) -> bool {
        let Launch { grid, block, shared, .. } = launch;
        let mut axis = 0;
        while axis < 3 {
            let grid_fits = grid[axis] >= 1 && grid[axis] <= gpu.grid[axis] as i64;
            if !grid_fits || block[axis] < 1 || block[axis] > gpu.block[axis] as i64 {
                return false;
            }
            axis += 1;
        }
        block[0] * block[1] * block[2] <= self.limits.max_threads as i64
            && *shared >= 0
            && *shared <= self.limits.max_dynamic_shared as i64
    }

    /// Asks for all that the GPU has, so that threads that race ask for the same.
    #[cold]
    fn opt_in(&self) -> Result<(), Failure> {
        let most = self.limits.max_dynamic_shared;
        let attribute = A::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        status(unsafe { sys::cuFuncSetAttribute(self.raw, attribute, most as i32) })?;
        self.allowed_shared.store(most, Ordering::Release);
        Ok(())
    }

    fn past_limit(&self, reason: String) -> Error {
        Error::new(ErrorKind::Limit, format!("cannot launch `{}`: {reason}", self.item.name))
            .detail("GPU", &self.module.gpu)
    }

    /// Names the limit that a launch which does not fit is past.
    #[cold]
    fn refuse(&self, launch: &Launch) -> Result<(), Error> {
        let (gpu, limits) = (&self.module.gpu, &self.limits);
        let refuse = |reason| Err(self.past_limit(reason));
        let threads = launch.block.iter().fold(1i64, |all, each| all.saturating_mul(*each));
        if threads > gpu.threads.into() {
            let most = gpu.threads;
            return refuse(format!("{threads} threads per block, and this GPU allows {most}"))
                .map_err(|error| error.hint(self.smaller_block()));
        }
        let grid = Some(("grid", launch.grid, gpu.grid)).filter(|_| !launch.no_elements);
        for (what, sizes, most) in Some(("block", launch.block, gpu.block)).into_iter().chain(grid)
        {
            for ((axis, size), most) in AXES.iter().zip(sizes).zip(most) {
                if !(1..=most.into()).contains(&size) {
                    return refuse(format!(
                        "the {what}'s {axis} dimension is {size}, and this GPU allows 1 to {most}"
                    ));
                }
            }
        }
        if threads > limits.max_threads.into() {
            return Err(self.too_many_threads(threads));
        }
        if !(0..=limits.max_dynamic_shared.into()).contains(&launch.shared) {
            let (asked, most) = (launch.shared, limits.max_dynamic_shared);
            let error = self.past_limit(format!(
                "{asked} bytes of dynamic shared memory per block, and this GPU allows it {most}"
            ));
            let (all, own) = (gpu.shared, limits.static_shared);
            return Err(error.detail(
                "shared memory",
                format!(
                    "{all} bytes per block, less {own} for the kernel's `__shared__` variables"
                ),
            ));
        }
        // Only a launch for no elements comes this far.
        Ok(())
    }

    fn smaller_block(&self) -> String {
        format!("use more blocks, of at most {} threads", self.limits.max_threads)
    }

    fn too_many_threads(&self, threads: i64) -> Error {
        let Limits { max_threads, registers, .. } = self.limits;
        if self.item.bounded {
            let reason = format!(
                "{threads} threads per block, and its `__launch_bounds__` allow {max_threads}"
            );
            return self.past_limit(reason).hint(self.smaller_block());
        }
        let all = self.module.gpu.registers;
        self.past_limit(format!(
            "{threads} threads per block, and its registers allow {max_threads}"
        ))
        .detail("registers", format!("{registers} per thread, of {all} per block"))
        .hint(self.smaller_block())
        .hint(format!("or give it `__launch_bounds__({threads})`, so that it uses fewer"))
    }

    /// Explains the limits that only the driver can judge.
    #[cold]
    fn failed(&self, failure: Failure, launch: &Launch) -> Error {
        let limit = match failure.code() {
            Failure::COOPERATIVE_TOO_LARGE => self.too_many_blocks(launch),
            _ if failure.is_sticky() => None,
            _ => self.broken_cluster(launch).or_else(|| Self::too_large_cluster(launch)),
        };
        match limit {
            Some(reason) => self.past_limit(reason).with_code(failure.code()),
            None => failure.during(format_args!("launch `{}`", self.item.name)),
        }
    }

    fn too_many_blocks(&self, launch: &Launch) -> Option<String> {
        let (mut each, threads) = (0, launch.block.iter().product::<i64>() as i32);
        // SAFETY: it writes one integer.
        let result = unsafe {
            let shared = launch.shared as usize;
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut each, self.raw, threads, shared)
        };
        status(result).ok()?;
        let blocks: i64 = launch.grid.iter().product();
        let most = each as u32 * self.module.gpu.multiprocessors;
        Some(format!("{blocks} cooperative blocks, and this GPU runs {most} of them at once"))
    }

    fn broken_cluster(&self, launch: &Launch) -> Option<String> {
        let fixed = self.item.cluster.map(|sizes| sizes.map(i64::from));
        let (sizes, needs) = match (launch.cluster, fixed) {
            (Some(_), _) if self.arch < 90 => {
                let arch = self.arch;
                return Some(format!(
                    "clusters need an image for 90 or later, and it runs one for {arch}"
                ));
            }
            (Some(asked), Some(fixed)) if asked != fixed => {
                return Some(format!(
                    "the cluster is {asked:?}, and its `__cluster_dims__` are {fixed:?}"
                ));
            }
            (Some(asked), _) => (asked, "the cluster needs"),
            (None, fixed) => (fixed?, "its `__cluster_dims__` need"),
        };
        let mut axes = AXES.iter().zip(launch.grid).zip(sizes);
        let ((axis, size), each) = axes.find(|((_, size), each)| *each < 1 || size % each != 0)?;
        Some(match each {
            1.. => {
                format!("the grid's {axis} dimension is {size}, and {needs} a multiple of {each}")
            }
            _ => format!("the cluster's {axis} dimension is {each}"),
        })
    }

    fn too_large_cluster(launch: &Launch) -> Option<String> {
        let blocks = launch.cluster?.iter().fold(1i64, |all, each| all.saturating_mul(*each));
        (blocks > 8).then(|| format!("{blocks} blocks per cluster, and GPUs allow 8"))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.item.name, self.module.gpu)
    }
}
