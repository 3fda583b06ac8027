//! One GPU, or the CPU, and the keys that are resident on it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use cubuild_groth16::{Backend, ErrorKind, Options, Result};
use hyper::body::Bytes;
use prometheus::{IntCounter, IntGauge};

use super::keys::{Answer, AnyProver, ServedKey};
use super::metrics::Metrics;
use crate::log;

/// A count of a key's requests in which old ones fade, so that yesterday's favourite can give way.
#[derive(Clone, Copy)]
struct Usage {
    count: f64,
    at: Instant,
}

impl Usage {
    const HALF_LIFE: Duration = Duration::from_secs(60);

    fn count_at(self, now: Instant) -> f64 {
        self.count / now.duration_since(self.at).div_duration_f64(Self::HALF_LIFE).exp2()
    }
}

type Loaded = Option<Box<dyn AnyProver>>;

/// The bytes that new keys may take. A GPU that has failed gives an error.
pub fn available(backend: &Backend) -> Result<usize> {
    match backend {
        Backend::Cpu => Ok(usize::MAX),
        Backend::Device(device) => device.available(),
    }
}

fn if_it_fits(attempt: Result<Box<dyn AnyProver>>) -> Result<Loaded> {
    match attempt {
        Err(error) if error.kind() == ErrorKind::GpuMemory => Ok(None),
        attempt => Ok(Some(attempt?).filter(|prover| !prover.streams())),
    }
}

/// One key on this device.
struct Entry {
    key: &'static ServedKey,
    /// Each proof holds the read lock, so an eviction waits for the key's proofs.
    prover: RwLock<Loaded>,
    /// Whether there is a prover, for those who must not wait for the lock.
    held: AtomicBool,
    usage: Mutex<Usage>,
    /// A cap on the key's memory, since its tables would otherwise push other keys out. It starts in proportion to the
    /// key's size, and grows only if it is too little to keep the key resident.
    share: AtomicUsize,
    resident: IntGauge,
    loads: IntCounter,
    evictions: IntCounter,
}

impl Entry {
    fn read(&self) -> RwLockReadGuard<'_, Loaded> {
        self.prover.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, prover: Loaded) {
        self.held.store(prover.is_some(), Ordering::Relaxed);
        self.resident.set(prover.is_some().into());
        *self.prover.write().unwrap_or_else(PoisonError::into_inner) = prover;
    }

    /// Adds `requests` to the key's usage, and gives the sum.
    fn used(&self, requests: f64) -> f64 {
        let (mut usage, at) =
            (self.usage.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        *usage = Usage { count: usage.count_at(at) + requests, at };
        usage.count
    }
}

pub struct Worker {
    pub backend: Backend,
    options: Options,
    /// In the order of the service's keys.
    entries: Vec<Entry>,
    /// Held while keys come and go: each load plans for the memory that is free.
    loading: Mutex<()>,
    memory: IntGauge,
}

impl Worker {
    pub fn new(
        index: usize,
        backend: Backend,
        options: &Options,
        keys: &'static [ServedKey],
        metrics: &Metrics,
    ) -> Result<Self> {
        let (device, room) = (index.to_string(), available(&backend)?);
        let all: usize = keys.iter().map(|key| key.witness_bytes).sum();
        let entry = |key: &'static ServedKey| Entry {
            key,
            prover: RwLock::new(None),
            held: AtomicBool::new(false),
            usage: Mutex::new(Usage { count: 0.0, at: Instant::now() }),
            share: ((room as u128 * key.witness_bytes as u128 / all as u128) as usize).into(),
            resident: metrics.resident.with_label_values(&[&key.name, &device]),
            loads: metrics.loads.with_label_values(&[&key.name, &device]),
            evictions: metrics.evictions.with_label_values(&[&key.name, &device]),
        };
        Ok(Self {
            backend,
            options: options.clone(),
            entries: keys.iter().map(entry).collect(),
            loading: Mutex::new(()),
            memory: metrics.gpu_memory.with_label_values(&[&device]),
        })
    }

    pub fn holds(&self, key: usize) -> bool {
        self.entries[key].held.load(Ordering::Relaxed)
    }

    pub fn allocated(&self) -> usize {
        match &self.backend {
            Backend::Cpu => 0,
            Backend::Device(device) => device.allocated(),
        }
    }

    /// Proves a witness file, and loads its key first if that has given way.
    pub fn prove(&self, key: usize, wtns: &Bytes) -> Result<Answer> {
        let entry = &self.entries[key];
        entry.used(1.0);
        let mut prover = entry.read();
        if prover.is_none() {
            drop(prover);
            let _loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
            if !self.holds(key) {
                self.load(key)?;
            }
            prover = entry.read();
        }
        prover.as_ref().expect("no key is evicted without the loading lock").prove_file(wtns)
    }

    /// Loads a key. The least used of the others give way until it fits, and it streams only if it is too large alone.
    ///
    /// Once requests are served, the caller must hold the loading lock.
    pub fn load(&self, key: usize) -> Result<()> {
        loop {
            let held = self.entries.iter().filter(|entry| entry.held.load(Ordering::Relaxed));
            let usages = held.map(|entry| (entry.used(0.0), entry));
            let Some((_, least_used)) = usages.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                let started = Instant::now();
                return self.prepare(key).map(|prover| self.keep(key, prover, started));
            };
            if self.load_if_it_fits(key)? {
                return Ok(());
            }
            least_used.set(None);
            least_used.evictions.inc();
            self.memory.set(self.allocated() as i64);
            log::fact("evicted", format_args!("{}, {}", least_used.key.name, self.backend));
        }
    }

    pub fn load_if_it_fits(&self, key: usize) -> Result<bool> {
        let started = Instant::now();
        Ok(if_it_fits(self.prepare(key))?.map(|prover| self.keep(key, prover, started)).is_some())
    }

    fn prepare(&self, key: usize) -> Result<Box<dyn AnyProver>> {
        let (entry, mut options) = (&self.entries[key], self.options.clone());
        let left = available(&self.backend)?;
        loop {
            let share = entry.share.load(Ordering::Relaxed);
            if share >= left {
                return entry.key.key.load(&self.backend, &self.options);
            }
            options.gpu_memory = Some(share);
            match if_it_fits(entry.key.key.load(&self.backend, &options))? {
                Some(prover) => return Ok(prover),
                None => entry.share.store(share.saturating_add(share / 4 + 1), Ordering::Relaxed),
            }
        }
    }

    fn keep(&self, key: usize, prover: Box<dyn AnyProver>, started: Instant) {
        let (entry, time) = (&self.entries[key], log::milliseconds(started.elapsed()));
        let note = if prover.streams() { "; it does not fit, so it streams" } else { "" };
        entry.set(Some(prover));
        entry.loads.inc();
        self.memory.set(self.allocated() as i64);
        let (name, backend) = (&entry.key.name, &self.backend);
        log::fact("loaded", format_args!("{name}, {backend}, in {time:.0} ms{note}"));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::Usage;

    #[test]
    fn old_requests_count_for_less() {
        let usage = Usage { count: 1024.0, at: Instant::now() };
        assert_eq!(usage.count_at(usage.at), 1024.0);
        assert_eq!(usage.count_at(usage.at + 11 * Usage::HALF_LIFE), 0.5);
    }
}
