//! The buffers of the proofs in flight: while the GPU works from one slot, the next witness goes up into another.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::device::{Buffer, Event, Staging, Stream};
use crate::msm::Output;
use crate::{Device, Result};

pub(super) struct Slot {
    pub uploads: Stream,
    pub uploaded: Event,
    pub staging: Staging,
    pub input: Buffer,
    /// In the order of the queries.
    pub outputs: Vec<Output>,
}

impl Slot {
    pub fn new(
        device: &Device,
        staging: Staging,
        input_words: usize,
        outputs: Vec<Output>,
    ) -> Result<Self> {
        Ok(Self {
            uploads: device.stream()?,
            uploaded: device.event()?,
            staging,
            input: device.allocate(input_words)?,
            outputs,
        })
    }

    /// Starts to copy `parts` into the input, end to end. `uploaded` marks their arrival.
    ///
    /// # Safety
    /// The slot's last proof has left the GPU.
    pub unsafe fn upload(&mut self, parts: &[&[u32]]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.staging.upload(&self.uploads, parts, self.input.span())? };
        self.uploads.record(&self.uploaded)
    }
}

pub(super) struct Slots {
    idle: Mutex<Vec<Slot>>,
    returned: Condvar,
}

impl Slots {
    pub fn new(slots: Vec<Slot>) -> Self {
        Self { idle: Mutex::new(slots), returned: Condvar::new() }
    }

    /// Waits for an idle slot.
    pub fn take(&self) -> Lease<'_> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut idle = self
            .returned
            .wait_while(idle, |idle| idle.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        Lease { slots: self, slot: idle.pop() }
    }
}

/// A slot that goes back when dropped.
pub(super) struct Lease<'a> {
    slots: &'a Slots,
    slot: Option<Slot>,
}

impl Deref for Lease<'_> {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        self.slot.as_ref().expect("held until dropped")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Slot {
        self.slot.as_mut().expect("held until dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.slots.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.slot.take());
        self.slots.returned.notify_one();
    }
}
