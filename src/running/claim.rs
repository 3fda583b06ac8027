//! One step's claim to run, as a line of text.

use std::time::{SystemTime, UNIX_EPOCH};

use super::progress::Tally;
use crate::util::text::one_line;

/// Milliseconds on the clock that all processes share.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

/// A step that runs, or waits to. Sizes are bytes, times are milliseconds, and 0 stands for none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// The job that made it.
    pub owner: String,
    /// The build that the job is part of.
    pub build: String,
    /// The package or the folder, for people.
    pub project: String,
    /// The source.
    pub source: String,
    /// The step's label.
    pub step: String,
    /// For a step that was never measured, what it shares with those that should be like it.
    pub kind: String,
    /// Which of its owner's claims it is.
    pub number: u64,
    /// Its owner's process.
    pub process: u64,
    /// When it started.
    pub started: u64,
    /// When its owner last showed signs of life.
    pub seen: u64,
    /// How long it should take.
    pub expected: u64,
    /// The peak that it should reach.
    pub need: u64,
    /// What it holds now.
    pub used: u64,
    /// The most that all steps may hold while this one runs.
    pub memory_cap: u64,
    /// The most steps that may run while this one does, itself included.
    pub jobs_cap: u64,
    /// How far its job is.
    pub tally: Tally,
}

impl Claim {
    /// Whether it has started.
    pub fn is_running(&self) -> bool {
        self.started != 0
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.number == other.number && self.owner == other.owner
    }

    fn fields(&mut self) -> ([&mut String; 6], [&mut u64; 12]) {
        let Self { owner, build, project, source, step, kind, .. } = self;
        let Self { number, process, started, seen, expected, need, used, .. } = self;
        let Self { memory_cap, jobs_cap, tally: Tally { done, total, left }, .. } = self;
        (
            [owner, build, project, source, step, kind],
            [
                number, process, started, seen, expected, need, used, memory_cap, jobs_cap, done,
                total, left,
            ],
        )
    }

    pub(super) fn into_line(mut self) -> String {
        let (texts, numbers) = self.fields();
        let mut line = String::new();
        texts.iter().for_each(|text| line += &(one_line(text).replace('\t', " ") + "\t"));
        numbers.iter().for_each(|number| line += &format!("{number}\t"));
        line + "\n"
    }

    /// A line that a crash cut short gives none. Later releases may add fields.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let (mut claim, mut words) = (Self::default(), line.split('\t'));
        let (texts, numbers) = claim.fields();
        for text in texts {
            *text = words.next()?.to_owned();
        }
        for number in numbers {
            *number = words.next()?.parse().ok()?;
        }
        words.next().map(|_| claim)
    }
}
