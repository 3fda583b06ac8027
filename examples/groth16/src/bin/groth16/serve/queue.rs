//! The bounds on requests and on the memory of their bodies.
//!
//! A request takes its place only when its body is whole. Until then it is charged for the bytes that it has sent, and
//! gives them up if it stalls while another request finds no memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::refusal::Refusal;

/// Buffers that are kept for reuse: the page faults of a new one take as long as the upload.
const SPARE_BUFFERS: usize = 4;

pub struct Queue {
    limit: usize,
    places: Semaphore,
    /// One permit for each KiB that bodies may still take.
    memory: Semaphore,
    spare: Mutex<Vec<Vec<u8>>>,
    shortages: AtomicUsize,
}

fn full() -> Refusal {
    Refusal::unavailable("the queue is full")
}

impl Queue {
    pub fn new(limit: usize, largest_body: usize) -> Self {
        Self {
            limit,
            places: Semaphore::new(limit),
            // A full queue, and as many uploads again.
            memory: Semaphore::new(2 * limit * largest_body.div_ceil(1024)),
            spare: Mutex::default(),
            shortages: AtomicUsize::new(0),
        }
    }

    pub fn len(&self) -> usize {
        self.limit - self.places.available_permits()
    }

    /// How many bodies have found no memory so far.
    pub fn shortages(&self) -> usize {
        self.shortages.load(Relaxed)
    }

    /// An empty body with room for `size` bytes, unless the queue is full already.
    pub fn start_upload(&self, size: usize) -> Result<Body<'_>, Refusal> {
        if self.len() == self.limit {
            return Err(full());
        }
        let charged = self.memory.try_acquire_many(0).map_err(|_| full())?;
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = match spare.iter().position(|buffer| buffer.capacity() == size) {
            Some(index) => spare.remove(index),
            None => Vec::new(),
        };
        drop(spare);
        bytes.try_reserve_exact(size).map_err(Refusal::unavailable)?;
        Ok(Body { queue: self, bytes, charged })
    }

    pub fn take_place(&self) -> Result<SemaphorePermit<'_>, Refusal> {
        self.places.try_acquire().map_err(|_| full())
    }
}

/// A witness file in memory.
pub struct Body<'a> {
    queue: &'a Queue,
    bytes: Vec<u8>,
    charged: SemaphorePermit<'a>,
}

impl Body<'_> {
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        let more = (self.bytes.len() + chunk.len()).div_ceil(1024) - self.charged.num_permits();
        self.charged.merge(self.queue.memory.try_acquire_many(more as u32).map_err(|_| {
            self.queue.shortages.fetch_add(1, Relaxed);
            Refusal::unavailable("other uploads hold all the memory for bodies")
        })?);
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl AsRef<[u8]> for Body<'_> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Body<'_> {
    fn drop(&mut self) {
        self.bytes.clear();
        let mut spare = self.queue.spare.lock().unwrap_or_else(PoisonError::into_inner);
        spare.push(std::mem::take(&mut self.bytes));
        if spare.len() > SPARE_BUFFERS {
            // Freed with this body, outside the lock.
            self.bytes = spare.remove(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Queue;

    #[test]
    fn uploads_are_charged_for_what_they_have_sent() {
        let queue = Queue::new(1, 2048);
        let mut bodies: Vec<_> = (0..100).filter_map(|_| queue.start_upload(2048).ok()).collect();
        assert_eq!(bodies.len(), 100);
        let taken = bodies.iter_mut().filter_map(|body| body.push(&[7; 2048]).ok()).count();
        assert_eq!(taken, 2);
        drop(bodies);
        let mut body = queue.start_upload(2048).ok().unwrap();
        assert!(body.push(&[1, 2]).is_ok());
        assert_eq!(body.as_ref(), [1, 2]);
    }
}
