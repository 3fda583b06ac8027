//! What all connections share: the keys, the queue, the workers, and whether the service still takes work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use cubuild_groth16::{Backend, Error, ErrorKind, Options};
use hyper::body::Bytes;
use tokio::sync::{Semaphore, watch};

use super::access::Token;
use super::keys::ServedKey;
use super::metrics::Metrics;
use super::queue::{Body, Queue};
use super::refusal::Refusal;
use super::worker::{self, Worker};

pub struct Limits {
    pub queue: usize,
    /// Proofs that each worker runs at once.
    pub threads: usize,
    pub timeout: Duration,
}

pub enum State {
    Serving,
    /// The requests that were accepted are still finished.
    Stopping,
    Failed(Error),
}

/// A worker, and the requests that were sent its way.
struct Lane {
    worker: Worker,
    threads: Semaphore,
    assigned: AtomicUsize,
}

/// Counts a request in its lane until it is dropped.
struct Assignment(&'static Lane);

impl Drop for Assignment {
    fn drop(&mut self) {
        self.0.assigned.fetch_sub(1, Ordering::Relaxed);
    }
}

pub struct Service {
    pub keys: &'static [ServedKey],
    pub token: Option<Token>,
    pub timeout: Duration,
    pub queue: Queue,
    pub metrics: Metrics,
    pub state: watch::Sender<State>,
    /// Each accepted request holds a receiver.
    accepted: watch::Sender<()>,
    lanes: Vec<Lane>,
}

impl Service {
    /// Loads every key once, so that one which can never fit is an error now.
    pub fn start(
        keys: Vec<ServedKey>,
        backends: Vec<Backend>,
        options: &Options,
        limits: Limits,
        token: Option<Token>,
    ) -> anyhow::Result<Self> {
        let (keys, metrics): (&[ServedKey], _) = (keys.leak(), Metrics::new()?);
        let lane = |(index, backend)| {
            Ok(Lane {
                worker: Worker::new(index, backend, options, keys, &metrics)?,
                threads: Semaphore::new(limits.threads),
                assigned: AtomicUsize::new(0),
            })
        };
        let lanes: Vec<Lane> =
            backends.into_iter().enumerate().map(lane).collect::<Result<_, Error>>()?;
        let workers = || lanes.iter().map(|lane| &lane.worker);
        // Every key gets one place before any gets a second.
        for (key, ServedKey { name, .. }) in keys.iter().enumerate() {
            let emptiest = workers().min_by_key(|worker| worker.allocated()).context("no GPU")?;
            emptiest.load(key).with_context(|| format!("cannot load `{name}`"))?;
        }
        for worker in workers() {
            for key in (0..keys.len()).filter(|&key| !worker.holds(key)) {
                worker.load_if_it_fits(key)?;
            }
        }
        metrics.queue_limit.set(limits.queue as i64);
        let largest_body = keys.iter().map(|key| key.witness_bytes).max().unwrap_or(0);
        Ok(Self {
            keys,
            token,
            timeout: limits.timeout,
            queue: Queue::new(limits.queue, largest_body),
            metrics,
            state: watch::Sender::new(State::Serving),
            accepted: watch::Sender::new(()),
            lanes,
        })
    }

    pub fn health(&self) -> Result<(), Refusal> {
        match &*self.state.borrow() {
            State::Serving => Ok(()),
            State::Stopping => Err(Refusal::unavailable("the service is stopping")),
            State::Failed(error) => Err(Refusal::unavailable(error)),
        }
    }

    /// Accepts a request. The service does not stop while the result is held.
    pub fn accept(&self) -> Result<watch::Receiver<()>, Refusal> {
        // In this order, a request is either refused or waited for.
        let accepted = self.accepted.subscribe();
        self.health().map(|()| accepted)
    }

    pub async fn drained(&self) {
        self.accepted.closed().await;
    }

    pub fn stop(&self) {
        self.state.send_modify(|state| {
            if matches!(state, State::Serving) {
                *state = State::Stopping;
            }
        });
    }

    /// Finds the fault of a GPU that no request is using.
    pub fn check_devices(&self) {
        let errors =
            self.lanes.iter().filter_map(|lane| worker::available(&lane.worker.backend).err());
        errors.for_each(|error| self.fail_on_fault(&error));
    }

    /// After a fault CUDA refuses every call of the process, so only a new process can prove again.
    fn fail_on_fault(&self, error: &Error) {
        if error.kind() == ErrorKind::Gpu {
            self.state.send_modify(|state| {
                if !matches!(state, State::Failed(_)) {
                    *state = State::Failed(error.clone());
                }
            });
            self.lanes.iter().for_each(|lane| lane.threads.close());
        }
    }

    /// Queues a whole body, and gives the JSON of its proof. Dropping the future gives up the place in the queue.
    pub async fn prove(&'static self, key: usize, body: Body<'static>) -> Result<String, Refusal> {
        let (queued, name) = (Instant::now(), &self.keys[key].name);
        let place = self.queue.take_place()?;
        let assignment = self.assign(key);
        let lane = assignment.0;
        let thread =
            lane.threads.acquire().await.map_err(|_| Refusal::unavailable("a GPU has failed"))?;
        self.metrics.observe(name, "queue", queued.elapsed());
        let proving = tokio::task::spawn_blocking(move || {
            // A proof cannot be interrupted, so it keeps these even if its client leaves.
            let _held = (place, assignment, thread);
            lane.worker
                .prove(key, &Bytes::from_owner(body))
                .inspect_err(|error| self.fail_on_fault(error))
        });
        let answer = proving.await.map_err(|_| Refusal::internal("the prover panicked"))??;
        answer.phases.iter().for_each(|&(phase, time)| self.metrics.observe(name, phase, time));
        Ok(answer.json)
    }

    /// The least busy of the workers that hold the key, or of all if none does.
    fn assign(&'static self, key: usize) -> Assignment {
        let rank = |lane: &&Lane| {
            (
                !lane.worker.holds(key),
                lane.assigned.load(Ordering::Relaxed),
                lane.worker.allocated(),
            )
        };
        let lane = self.lanes.iter().min_by_key(rank).expect("there is always a backend");
        lane.assigned.fetch_add(1, Ordering::Relaxed);
        Assignment(lane)
    }
}
