//! Large uploads. The driver copies pageable memory on one core, at a fraction of the bus's speed. Here all cores fill
//! one of two pinned buffers while the bus empties the other.

use rayon::prelude::*;

use super::{Buffer, Device, Event, Pinned, Span, Stream};
use crate::Result;

/// The most words in a buffer. Pinning takes about as long as 30 uploads.
const MAX_BUFFER: usize = 1 << 20;
const MIN_BUFFER: usize = 1 << 14;
/// Words that a thread copies at a time. Fewer would not repay waking it.
const PIECE: usize = 1 << 16;

/// Host memory through which uploads pass.
pub(crate) struct Staging {
    /// The two buffers, and the end of each one's last copy. Absent if nothing is to be pinned.
    buffers: Option<(Pinned, [Event; 2])>,
}

impl Staging {
    /// For uploads of about `words` words.
    pub fn new(device: &Device, words: usize, pinned: bool) -> Result<Self> {
        let pin = || -> Result<_> {
            let memory = device.pin(2 * words.clamp(MIN_BUFFER, MAX_BUFFER))?;
            Ok((memory, [device.event()?, device.event()?]))
        };
        Ok(Self { buffers: pinned.then(pin).transpose()? })
    }

    /// A new buffer that holds `parts` end to end, once `stream` has passed.
    pub fn resident(&mut self, stream: &Stream, parts: &[&[u32]]) -> Result<Buffer> {
        let buffer = stream.device().allocate(parts.iter().map(|part| part.len()).sum())?;
        // SAFETY: the buffer is new, and dropping it waits for the copies.
        unsafe { self.upload(stream, parts, buffer.span())? };
        Ok(buffer)
    }

    /// Queues copies of `parts`, end to end, to the start of `to`.
    ///
    /// # Safety
    /// `to` is live and no other stream uses it.
    pub unsafe fn upload(&mut self, stream: &Stream, parts: &[&[u32]], mut to: Span) -> Result<()> {
        for words in parts {
            let copy = |first, out: &mut [u32]| out.copy_from_slice(&words[first..][..out.len()]);
            // SAFETY: the caller's promise; `words` is not pinned.
            unsafe {
                match self.buffers {
                    Some(_) => self.upload_items(stream, 1, &copy, to.part(0, words.len()))?,
                    None => stream.upload(words, to)?,
                }
            }
            to = to.from(words.len());
        }
        Ok(())
    }

    /// Fills `to` with items of `item_words` words each. `produce(first, out)` writes those from `first` on.
    ///
    /// # Safety
    /// As for `upload`.
    pub unsafe fn upload_items(
        &mut self,
        stream: &Stream,
        item_words: usize,
        produce: &(dyn Fn(usize, &mut [u32]) + Sync),
        to: Span,
    ) -> Result<()> {
        let mut pageable;
        let (memory, copied) = match &mut self.buffers {
            Some((memory, copied)) => (&mut memory[..], &copied[..]),
            None => {
                pageable = vec![0; 2 * to.len().clamp(MIN_BUFFER, MAX_BUFFER)];
                (&mut pageable[..], &[][..])
            }
        };
        let room = memory.len() / 2;
        let [length, piece] = [room, PIECE].map(|words| words - words % item_words);
        // Only one thread calls the driver, whose lock is slow when contended.
        let mut copy = || {
            for (start, half) in (0..to.len()).step_by(length).zip([0, 1].into_iter().cycle()) {
                copied.get(half).map_or(Ok(()), Event::wait)?;
                let staged = &mut memory[half * room..][..length.min(to.len() - start)];
                let pieces = staged.par_chunks_mut(piece).enumerate();
                pieces.for_each(|(index, out)| produce((start + index * piece) / item_words, out));
                // SAFETY: the caller's promise; a pinned buffer is next written once its event has passed.
                unsafe { stream.upload(staged, to.from(start))? };
                copied.get(half).map_or(Ok(()), |copied| stream.record(copied))?;
            }
            Ok(())
        };
        // Inside the pool, that thread copies too, and does not sleep between buffers.
        if to.len() > PIECE { rayon::scope(|_| copy()) } else { copy() }
    }
}
