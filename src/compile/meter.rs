//! Predicts what a tool's run will cost, has the gate run it, and remembers what it did cost.

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use crate::cache::{Cache, History, Spent};
use crate::hints;
use crate::running::timings::{self, Timing};
use crate::running::{Claim, Cost, Gate, now};
use crate::util::memo::lock;
use crate::util::process::{self, Failure};

/// The peak of a step unlike any seen so far. cicc takes about a hundred bytes for each of its input.
fn first_guess(input_bytes: u64) -> u64 {
    input_bytes.saturating_mul(100).clamp(64 << 20, 1536 << 20)
}

/// Only Linux tells a tool's memory. There, one that ends before the first sample took next to none.
fn is_measured(peak: &u64) -> bool {
    *peak > 0 || cfg!(target_os = "linux")
}

/// What a tool is run for.
#[derive(Clone, Copy, Debug)]
pub struct Purpose<'a> {
    /// The source, or the output for a step that joins sources.
    pub source: &'a str,
    pub step: &'a str,
    /// The size of the intermediate files that it reads, if that is known.
    pub input_bytes: u64,
}

impl<'a> Purpose<'a> {
    pub fn new(source: &'a str, step: &'a str) -> Self {
        Self { source, step, input_bytes: 0 }
    }
}

#[derive(Debug)]
pub struct Meter {
    pub gate: Gate,
    timings: Mutex<Vec<Timing>>,
}

impl Meter {
    pub fn new(gate: Gate) -> Self {
        Self { gate, timings: Mutex::default() }
    }

    pub fn run(
        &self,
        history: &History,
        cache: &Cache,
        Purpose { source, step, input_bytes }: Purpose<'_>,
        command: &mut Command,
    ) -> Result<String, Failure> {
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default();
        let kind = format!("{} {}", tool.to_string_lossy(), input_bytes.max(1).ilog2());
        let (mut claim, earlier) =
            (self.gate.claim(source, step), history.spent(cache, source, step));
        claim.expected = earlier.map(|it| it.time).or(self.gate.progress.usual(step)).unwrap_or(0);
        // Many steps wait at once, so what the first of a kind shows must reach the others.
        let own_peak = earlier.map(|it| it.peak).filter(is_measured);
        let need = || {
            let of_kind = || History::peak_of_kind(cache, &kind).filter(is_measured);
            own_peak.or_else(of_kind).unwrap_or(first_guess(input_bytes))
        };
        if own_peak.is_none() {
            claim.kind.clone_from(&kind);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut attempt = |claim: Claim| {
            let (output, cost) = self.gate.run(claim, command, Some(&need));
            let ran = process::judge(command, output);
            self.record(source, step, cost, false);
            if ran.is_ok() {
                history.keep_spent(cache, source, step, Spent { time: cost.time, peak: cost.peak });
                History::keep_peak_of_kind(cache, &kind, cost.peak);
                self.gate.progress.ran(step, cost.time);
            }
            ran
        };
        match attempt(claim.clone()) {
            Err(failure) if hints::lacked_memory(&failure) => {
                attempt(Claim { jobs_cap: 1, ..claim })
            }
            ran => ran,
        }
    }

    /// Notes that a step came from the cache.
    pub fn hit(&self, source: &str, step: &str) {
        self.record(source, step, Cost { started: now(), ..Cost::default() }, true);
    }

    fn record(&self, source: &str, step: &str, cost: Cost, cached: bool) {
        lock(&self.timings).push(Timing {
            source: source.to_owned(),
            step: step.to_owned(),
            cost,
            cached,
        });
    }

    /// Adds the steps to the build's timings. `mine` is any file of this user's.
    pub fn save(&self, home: &Path, mine: &Path) {
        let mut all = lock(&self.timings);
        // A pass that the cache knew still runs when a later step needs its text.
        let name = |it: &Timing| format!("{} {}", it.source, it.step);
        let ran: HashSet<String> = all.iter().filter(|it| !it.cached).map(name).collect();
        all.retain(|it| !it.cached || !ran.contains(&name(it)));
        // A build that only waited for another must not hide that one's timings.
        if !ran.is_empty() || !self.gate.has_waited() {
            timings::save(home, mine, self.gate.build(), &all);
        }
    }
}
