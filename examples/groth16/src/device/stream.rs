//! Queues of device work, and the events that order them. The emulator does everything at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream, result};

use super::{Buffer, Device, Span};
use crate::Result;

pub(crate) struct Stream {
    pub(super) device: Device,
    pub(super) queue: Option<Arc<CudaStream>>,
}

/// A place in a stream.
pub(crate) enum Event {
    Gpu(CudaEvent),
    Emulated(Instant),
}

impl Device {
    pub(crate) fn stream(&self) -> Result<Stream> {
        let queue = self.0.gpu.as_ref().map(|gpu| gpu.context.new_stream()).transpose()?;
        Ok(Stream { device: self.clone(), queue })
    }

    /// A stream whose blocks start before those of less urgent ones. An ordinary stream's urgency is 0.
    pub(crate) fn urgent_stream(&self, urgency: usize) -> Result<Stream> {
        // The driver brings a priority into the range that the GPU has.
        let queue =
            self.0.gpu.as_ref().map(|gpu| gpu.context.new_stream_with_priority(-(urgency as i32)));
        Ok(Stream { device: self.clone(), queue: queue.transpose()? })
    }

    /// An event that has passed, for [`Stream::record`]. Making one locks out every other thread's driver calls.
    pub(crate) fn event(&self) -> Result<Event> {
        Ok(match &self.0.gpu {
            Some(gpu) => Event::Gpu(gpu.context.new_event(None)?),
            None => Event::Emulated(Instant::now()),
        })
    }

    /// Waits for every stream.
    pub(crate) fn finish(&self) -> Result<()> {
        Ok(self.0.gpu.as_ref().map_or(Ok(()), |gpu| gpu.context.synchronize())?)
    }
}

impl Stream {
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The end of the work queued so far, and its time.
    pub fn mark(&self) -> Result<Event> {
        Ok(match &self.queue {
            Some(queue) => Event::Gpu(queue.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?),
            None => Event::Emulated(Instant::now()),
        })
    }

    /// Moves `event` to the end of the work queued so far.
    pub fn record(&self, event: &Event) -> Result<()> {
        match (&self.queue, event) {
            (Some(queue), Event::Gpu(event)) => Ok(event.record(queue)?),
            _ => Ok(()),
        }
    }

    /// Makes later work wait for what `other` has queued so far, by way of `event`.
    pub fn follow(&self, other: &Stream, event: &Event) -> Result<()> {
        other.record(event)?;
        self.wait(event)
    }

    /// Makes later work wait for `event`.
    pub fn wait(&self, event: &Event) -> Result<()> {
        match (&self.queue, event) {
            (Some(queue), Event::Gpu(event)) => Ok(queue.wait(event)?),
            _ => Ok(()),
        }
    }

    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.as_ref().map_or(Ok(()), |queue| queue.synchronize())?)
    }

    /// A new buffer that holds `words`.
    pub fn resident(&self, words: &[u32]) -> Result<Buffer> {
        let buffer = self.device.allocate(words.len())?;
        // SAFETY: the buffer is new, and the copy ends before this function does.
        unsafe { self.upload(words, buffer.span())? };
        self.finish()?;
        Ok(buffer)
    }

    /// Waits for the stream, and copies part of a live buffer back.
    pub fn fetch(&self, from: Span) -> Result<Vec<u32>> {
        let mut words = vec![0; from.len()];
        // SAFETY: the copy ends before the words are used.
        unsafe { self.download(from, &mut words)? };
        self.finish()?;
        Ok(words)
    }

    /// Copies `words` to the start of `to`.
    ///
    /// # Safety
    /// `to` is live and no other stream uses it. If `words` is pinned, it stays as it is until the stream has passed.
    pub unsafe fn upload(&self, words: &[u32], to: Span) -> Result<()> {
        let to = to.part(0, words.len());
        // SAFETY: the sizes agree; the caller promises the rest.
        unsafe {
            match self.bound()? {
                _ if words.is_empty() => {}
                Some(queue) => result::memcpy_htod_async(to.address, words, queue.cu_stream())?,
                None => words.as_ptr().copy_to_nonoverlapping(to.address as _, words.len()),
            }
        }
        Ok(())
    }

    /// Fills `words` from the start of `from`.
    ///
    /// # Safety
    /// `from` is live and no other stream writes it. Nothing touches `words` until the stream has passed.
    pub unsafe fn download(&self, from: Span, words: &mut [u32]) -> Result<()> {
        let from = from.part(0, words.len());
        // SAFETY: the sizes agree; the caller promises the rest.
        unsafe {
            match self.bound()? {
                _ if words.is_empty() => {}
                Some(queue) => result::memcpy_dtoh_async(words, from.address, queue.cu_stream())?,
                None => words.as_mut_ptr().copy_from_nonoverlapping(from.address as _, words.len()),
            }
        }
        Ok(())
    }

    /// Sets every byte.
    ///
    /// # Safety
    /// `span` is live and no other stream uses it.
    pub unsafe fn fill(&self, span: Span, byte: u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.bound()? {
                Some(queue) => {
                    result::memset_d8_async(span.address, byte, 4 * span.len(), queue.cu_stream())?
                }
                None => (span.address as *mut u32).write_bytes(byte, span.len()),
            }
        }
        Ok(())
    }

    fn bound(&self) -> Result<Option<&CudaStream>> {
        self.device.bound()?;
        Ok(self.queue.as_deref())
    }
}

impl Event {
    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Gpu(event) => Ok(event.synchronize()?),
            Self::Emulated(_) => Ok(()),
        }
    }

    /// Waits for this event, and gives the time since `start`.
    pub fn wait_since(&self, start: &Event) -> Result<Duration> {
        Ok(match (start, self) {
            (Self::Gpu(start), Self::Gpu(end)) => {
                end.synchronize()?;
                Duration::from_secs_f32(start.elapsed_ms(end)?.max(0.0) / 1e3)
            }
            (Self::Emulated(start), Self::Emulated(end)) => *end - *start,
            _ => unreachable!("both events are of one device"),
        })
    }
}
