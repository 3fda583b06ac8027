//! Device memory and pinned host memory, counted in 32-bit words.

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::result;

use super::{Budget, Device};
use crate::Result;

/// A range of a [`Buffer`]. It does not keep the buffer alive.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(super) address: u64,
    words: usize,
}

impl Span {
    pub const NULL: Self = Self { address: 0, words: 0 };

    pub fn len(self) -> usize {
        self.words
    }

    pub fn part(self, start: usize, words: usize) -> Self {
        assert!(start + words <= self.words, "a part lies inside its span");
        Self { address: self.address + 4 * start as u64, words }
    }

    pub fn from(self, start: usize) -> Self {
        self.part(start, self.words - start)
    }
}

/// Memory on a device. Dropping it waits for the device's work.
pub(crate) struct Buffer {
    device: Device,
    span: Span,
}

/// Host memory that a GPU copies from and to while the host goes on. Dropping it waits for the device's work.
pub(crate) struct Pinned {
    device: Device,
    span: Span,
}

fn layout(words: usize) -> Layout {
    Layout::from_size_align(4 * words.max(1), 16).expect("sizes are bounded by the inputs' sizes")
}

/// Filled with a pattern, so that a kernel that reads what nothing wrote fails its test.
fn allocate_on_host(words: usize) -> u64 {
    // SAFETY: the layout is not empty, and only its own bytes are filled.
    unsafe {
        let memory = alloc::alloc(layout(words));
        if memory.is_null() {
            alloc::handle_alloc_error(layout(words));
        }
        memory.write_bytes(0xa5, 4 * words);
        memory as u64
    }
}

impl Device {
    /// Uninitialised memory.
    pub(crate) fn allocate(&self, words: usize) -> Result<Buffer> {
        let (gpu, bytes, allocated) = (self.bound()?, 4 * words, &self.0.allocated);
        let room = |held| Budget::free(usize::MAX).under(self.limit(held));
        allocated
            .fetch_update(Relaxed, Relaxed, |held| {
                (bytes <= room(held).bytes).then(|| held + bytes)
            })
            .map_err(|held| room(held).exceeded(bytes))?;
        let address = match gpu {
            // SAFETY: the context is current, and only kernels and copies see the memory.
            Some(_) => unsafe { result::malloc_sync(layout(words).size()) }
                .inspect_err(|_| _ = allocated.fetch_sub(bytes, Relaxed))?,
            None => allocate_on_host(words),
        };
        Ok(Buffer { device: self.clone(), span: Span { address, words } })
    }

    pub(crate) fn pin(&self, words: usize) -> Result<Pinned> {
        let address = match self.bound()? {
            // SAFETY: the context is current, and the memory is initialised before it is seen as a slice.
            Some(_) => unsafe {
                let memory = result::malloc_host(layout(words).size(), 0)?.cast::<u32>();
                memory.write_bytes(0, words);
                memory as u64
            },
            None => allocate_on_host(words),
        };
        Ok(Pinned { device: self.clone(), span: Span { address, words } })
    }

    /// # Safety
    /// `span` is a whole allocation of this device, not used again, and `free` is the driver's call for its kind.
    unsafe fn release(&self, span: Span, free: impl FnOnce(u64)) {
        match &self.0.gpu {
            // A failed GPU has reported its error already, and its memory goes with the context.
            Some(gpu) if gpu.context.synchronize().is_err() => {}
            Some(_) => free(span.address),
            // SAFETY: it came from `allocate_on_host` with the same size.
            None => unsafe { alloc::dealloc(span.address as *mut u8, layout(span.words)) },
        }
    }
}

impl Buffer {
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.0.allocated.fetch_sub(4 * self.span.words, Relaxed);
        // SAFETY: the buffer owns the allocation.
        unsafe { self.device.release(self.span, |address| _ = result::free_sync(address)) };
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this value owns the allocation.
        unsafe { self.device.release(self.span, |address| _ = result::free_host(address as _)) };
    }
}

impl Deref for Pinned {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        // SAFETY: the memory is owned, initialised and on the host. Whoever starts a copy into it waits before reading.
        unsafe { std::slice::from_raw_parts(self.span.address as _, self.span.words) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u32] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.span.address as _, self.span.words) }
    }
}
