//! Runs a tool once its claim fits, and watches its memory.

use std::io;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use super::admission;
use super::claim::{Claim, now};
use super::hold::Hold;
use super::progress::Progress;
use super::table::{FOLDER, Table};
use crate::detect::{self, IN_STEP_VARIABLE, System, Variables, memory};
use crate::util::{files, process};

/// How often a tool's memory is read. A compiler grows by some megabytes in this time.
const SAMPLE: Duration = Duration::from_millis(100);
/// Without a cap, a tool that holds less is read a quarter as often, since each reading costs a millisecond.
const SMALL: u64 = 512 << 20;

/// What a run took: milliseconds and bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub started: u64,
    pub time: u64,
    pub peak: u64,
}

/// One job's way to the machine.
#[derive(Debug)]
pub struct Gate {
    table: Table,
    /// What all its claims have in common.
    common: Claim,
    /// A tool that a step started has that step's share, and would wait for it for ever.
    is_in_step: bool,
    alive: OnceLock<Option<Hold>>,
    numbers: AtomicU64,
    waited: AtomicBool,
    pub progress: Progress,
}

impl Gate {
    /// Without a home of this user's, the job shares its caps with nobody.
    pub fn new(variables: &Variables, project: &str, scratch: &Path) -> Self {
        let shared = variables.home.as_ref().map(|home| home.join(FOLDER));
        let shared = shared.filter(|folder| files::claim_private_folder(folder, scratch).is_ok());
        let common = Claim {
            owner: files::unique_name(),
            build: detect::build_of(&System, std::process::id()),
            project: project.to_owned(),
            process: std::process::id().into(),
            memory_cap: variables.memory.unwrap_or(0),
            jobs_cap: variables.jobs.unwrap_or(0) as u64,
            ..Claim::default()
        };
        Self {
            table: Table::new(shared.unwrap_or_else(|| scratch.to_owned())),
            common,
            is_in_step: variables.is_in_step,
            alive: OnceLock::new(),
            numbers: AtomicU64::new(0),
            waited: AtomicBool::new(false),
            progress: Progress::default(),
        }
    }

    /// The build that the job is part of.
    pub fn build(&self) -> &str {
        &self.common.build
    }

    /// A claim of this job's, for the caller to add its predictions to.
    pub fn claim(&self, source: &str, step: &str) -> Claim {
        let number = self.numbers.fetch_add(1, Ordering::Relaxed);
        Claim { number, source: source.to_owned(), step: step.to_owned(), ..self.common.clone() }
    }

    /// `None` while another job, or another thread, has `name`.
    pub fn try_hold(&self, name: &str) -> Option<Hold> {
        if self.is_in_step {
            return Some(Hold::default());
        }
        let hold = Hold::take(&self.table, name, &self.common.owner);
        self.waited.fetch_or(hold.is_none(), Ordering::Relaxed);
        hold
    }

    /// Whether a hold was ever another's.
    pub fn has_waited(&self) -> bool {
        self.waited.load(Ordering::Relaxed)
    }

    pub fn hold(&self, name: &str) -> Hold {
        loop {
            match self.try_hold(name) {
                Some(hold) => return hold,
                None => thread::sleep(Duration::from_millis(25)),
            }
        }
    }

    /// Runs `command` to its end. With `need`, which is asked for as long as the claim waits, the
    /// tool is also stopped when memory runs short, and starts again later.
    pub fn run(
        &self,
        mut claim: Claim,
        command: &mut Command,
        need: Option<&dyn Fn() -> u64>,
    ) -> (io::Result<Output>, Cost) {
        self.alive.get_or_init(|| {
            self.table.sweep();
            Hold::take(&self.table, &self.common.owner, &self.common.owner)
        });
        command.env(IN_STEP_VARIABLE, "1");
        let mut least = claim.need;
        let ended = loop {
            self.wait_for_turn(&mut claim, &|| need.map_or(0, |need| need()).max(least));
            if let Some(ended) = self.watch(&mut claim, command, need.is_some()) {
                break ended;
            }
            // It keeps its place, and was still growing.
            (claim.started, least, claim.used) = (0, least.max(claim.used * 3 / 2), 0);
        };
        self.table.edit(&mut |all| all.retain(|other| !other.is(&claim)));
        ended
    }

    /// Writes the claim to the table, and asks `question` about its place there.
    fn publish(&self, claim: &mut Claim, question: &mut dyn FnMut(&mut [Claim], usize)) {
        if self.is_in_step {
            return;
        }
        self.alive.get().into_iter().flatten().for_each(Hold::refresh);
        // Rounded, so that a claim that waits seldom changes the file.
        (claim.seen, claim.tally) = (now() / 500 * 500, self.progress.tally());
        self.table.edit(&mut |all| {
            let place = all.iter().position(|other| other.is(claim)).unwrap_or(all.len());
            all.splice(place..all.len().min(place + 1), [claim.clone()]);
            question(all, place);
        });
    }

    fn wait_for_turn(&self, claim: &mut Claim, need: &dyn Fn() -> u64) {
        loop {
            claim.need = need();
            let (mut starts, mut ahead) = (true, 0);
            self.publish(claim, &mut |all, place| {
                starts = admission::may_start(all, place, &|| memory::free(&System));
                ahead = all[..place].iter().filter(|other| !other.is_running()).count() as u64;
                all[place].started = if starts { now() } else { 0 };
            });
            if starts {
                claim.started = now();
                return;
            }
            thread::sleep(Duration::from_millis((10 + 10 * ahead).min(400)));
        }
    }

    /// `None` if the tool had to give way.
    fn watch(
        &self,
        claim: &mut Claim,
        command: &mut Command,
        can_restart: bool,
    ) -> Option<(io::Result<Output>, Cost)> {
        let mut cost = Cost { started: claim.started, ..Cost::default() };
        let child = match command.spawn() {
            Ok(child) => child,
            Err(cause) => return Some((Err(cause), cost)),
        };
        let (id, (sender, receiver)) = (child.id(), mpsc::channel());
        let waiter = move || drop(sender.send(child.wait_with_output()));
        if let Err(cause) = thread::Builder::new().spawn(waiter) {
            return Some((Err(cause), cost));
        }
        let (mut pause, mut yields) = (SAMPLE / 4, false);
        let output = loop {
            match receiver.recv_timeout(pause) {
                Ok(output) => break output,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(cause) => break Err(io::Error::other(cause)),
            }
            let tree = memory::tree(&System, id);
            cost.peak = cost.peak.max(tree.resident).max(tree.highest);
            let is_harmless = claim.memory_cap == 0 && cost.peak < SMALL;
            pause = (pause * 2).min(if is_harmless { SAMPLE * 4 } else { SAMPLE });
            if !yields {
                (claim.used, claim.need) = (tree.resident, claim.need.max(cost.peak));
            }
            self.publish(claim, &mut |all, place| {
                yields |=
                    can_restart && admission::must_yield(all, place, &|| memory::free(&System));
            });
            if yields {
                process::kill(&tree.ids);
            }
        };
        cost.time = now().saturating_sub(cost.started);
        let succeeded = output.as_ref().is_ok_and(|output| output.status.success());
        (!yields || succeeded).then_some((output, cost))
    }
}
