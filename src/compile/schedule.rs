//! Runs tasks as their inputs become ready, each on one of Cargo's job tokens.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::util::collect::CollectVec;

/// Parsers recurse, and unoptimised frames are large.
const STACK_BYTES: usize = 32 << 20;

const WHILE: Duration = Duration::from_millis(50);

/// How a task's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Done,
    /// It wants another turn when this task is done.
    After(usize),
    /// It waits for another process, and wants another turn in a while.
    Later,
}

enum Event {
    Token(std::io::Result<jobserver::Acquired>),
    Ended(usize, thread::Result<Result<Turn>>),
}

/// Runs task `i` after the tasks `needs[i]`, lowest number first and at most `jobs` at once.
/// After a failure nothing new starts, and the lowest task's error is returned.
pub fn run(
    needs: &[Vec<usize>],
    jobs: usize,
    jobserver: Option<jobserver::Client>,
    task: &(dyn Fn(usize) -> Result<Turn> + Sync),
) -> Result<()> {
    let mut graph = Graph::new(needs);
    let (sender, events) = mpsc::channel();
    let to_helper = sender.clone();
    let helper = jobserver.filter(|_| jobs > 1).and_then(|client| {
        client.into_helper_thread(move |token| drop(to_helper.send(Event::Token(token)))).ok()
    });
    let (mut tokens, mut requested, mut running) = (Vec::new(), 0, 0);
    let mut failure: Option<(usize, Error)> = None;
    let mut last_retry = Instant::now();
    thread::scope(|scope| {
        loop {
            if last_retry.elapsed() >= WHILE {
                graph.ready.extend(graph.later.drain(..).map(Reverse));
                last_retry = Instant::now();
            }
            // This process holds one token from its start.
            let slots = if helper.is_some() { jobs.min(tokens.len() + 1) } else { jobs };
            while running < slots && failure.is_none() {
                let Some(Reverse(next)) = graph.ready.pop() else { break };
                let sender = sender.clone();
                let work = move || {
                    let ended = panic::catch_unwind(AssertUnwindSafe(|| task(next)));
                    drop(sender.send(Event::Ended(next, ended)));
                };
                match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                    Ok(_) => running += 1,
                    Err(cause) => {
                        failure =
                            Some((next, Error::new(format!("cannot start a thread: {cause}"))));
                    }
                }
            }
            if running == 0 && (graph.later.is_empty() || failure.is_some()) {
                break;
            }
            tokens.truncate(running.saturating_sub(1));
            if let Some(helper) = helper.as_ref().filter(|_| failure.is_none()) {
                while requested < graph.ready.len().min(jobs - running) {
                    helper.request_token();
                    requested += 1;
                }
            }
            match events.recv_timeout(if graph.later.is_empty() { Duration::MAX } else { WHILE }) {
                Ok(Event::Token(Ok(token))) => {
                    requested -= 1;
                    tokens.push(token);
                }
                // A broken jobserver leaves this process its own token.
                Ok(Event::Token(Err(_))) => {}
                Ok(Event::Ended(ended, outcome)) => {
                    running -= 1;
                    match outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)) {
                        Ok(turn) => graph.end_turn(ended, turn),
                        Err(error) if failure.as_ref().is_none_or(|(first, _)| ended < *first) => {
                            failure = Some((ended, error));
                        }
                        Err(_) => {}
                    }
                }
                Err(_) => {}
            }
        }
    });
    match failure {
        Some((_, error)) => Err(error),
        None if graph.done.contains(&false) => {
            Err(Error::new("the compiler's steps wait for each other"))
        }
        None => Ok(()),
    }
}

struct Graph {
    unmet: Vec<usize>,
    waiting: Vec<Vec<usize>>,
    done: Vec<bool>,
    ready: BinaryHeap<Reverse<usize>>,
    later: Vec<usize>,
}

impl Graph {
    fn new(needs: &[Vec<usize>]) -> Self {
        let mut waiting = vec![Vec::new(); needs.len()];
        for (task, needed) in needs.iter().enumerate() {
            needed.iter().for_each(|other| waiting[*other].push(task));
        }
        Self {
            unmet: needs.iter().map(Vec::len).collect_vec(),
            waiting,
            later: Vec::new(),
            done: vec![false; needs.len()],
            ready: (0..needs.len()).filter(|task| needs[*task].is_empty()).map(Reverse).collect(),
        }
    }

    fn end_turn(&mut self, task: usize, turn: Turn) {
        match turn {
            Turn::After(other) if self.done[other] => self.ready.push(Reverse(task)),
            Turn::After(other) => {
                self.unmet[task] += 1;
                self.waiting[other].push(task);
            }
            Turn::Later => self.later.push(task),
            Turn::Done => {
                self.done[task] = true;
                for next in std::mem::take(&mut self.waiting[task]) {
                    self.unmet[next] -= 1;
                    if self.unmet[next] == 0 {
                        self.ready.push(Reverse(next));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Barrier, Mutex};

    use super::*;

    #[test]
    fn tasks_follow_their_needs_and_may_ask_to_wait() {
        let order = Mutex::new(Vec::new());
        let task = |task| {
            let mut order = order.lock().unwrap();
            if task == 1 && !order.contains(&3) {
                return Ok(Turn::After(3));
            }
            order.push(task);
            Ok(Turn::Done)
        };
        run(&[vec![2], vec![], vec![], vec![]], 1, None, &task).unwrap();
        assert_eq!(*order.lock().unwrap(), [2, 0, 3, 1]);
    }

    #[test]
    fn every_token_is_used_and_no_more_and_all_return() {
        let client = jobserver::Client::new(2).unwrap();
        let (now, most, meeting) = (AtomicUsize::new(0), AtomicUsize::new(0), Barrier::new(3));
        let task = |_| {
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            meeting.wait();
            now.fetch_sub(1, SeqCst);
            Ok(Turn::Done)
        };
        run(&vec![vec![]; 30], 8, Some(client.clone()), &task).unwrap();
        assert_eq!(most.load(SeqCst), 3);
        assert_eq!(client.available().unwrap(), 2);
    }

    #[test]
    fn nothing_starts_after_a_failure() {
        let started = AtomicUsize::new(0);
        let task = |task| {
            started.fetch_add(1, SeqCst);
            if task == 1 { Err(Error::new("broken")) } else { Ok(Turn::Done) }
        };
        assert_eq!(run(&vec![vec![]; 5], 1, None, &task).unwrap_err().message(), "broken");
        assert_eq!(started.load(SeqCst), 2);
    }
}
