//! `cubuild status`: what runs now under one `CUBUILD_HOME`.

use std::collections::BTreeMap;
use std::fmt::Write;

use cubuild::Result;
use cubuild::internals::detect::{self, System};
use cubuild::internals::running::{self, Claim, now};
use serde_json::json;

use crate::output::json_text;
use crate::units::{seconds, size, time};

/// How far the jobs behind some claims are.
pub struct Summary {
    pub done: u64,
    pub total: u64,
    /// In milliseconds, once every job can tell.
    pub left: Option<u64>,
}

impl Summary {
    pub fn of(claims: &[Claim], now: u64) -> Self {
        let mut jobs = BTreeMap::new();
        for claim in claims {
            let latest = jobs.entry(&claim.owner).or_insert(claim.tally);
            *latest = if claim.tally.done > latest.done { claim.tally } else { *latest };
        }
        let running: Vec<&Claim> = claims.iter().filter(|claim| claim.is_running()).collect();
        let spent = |claim: &&Claim| now.saturating_sub(claim.started).min(claim.expected);
        let work = jobs.values().map(|tally| tally.left).sum::<u64>();
        let shared =
            work.saturating_sub(running.iter().map(spent).sum()) / running.len().max(1) as u64;
        let longest = running.iter().map(|claim| claim.expected - spent(claim)).max();
        Self {
            done: jobs.values().map(|tally| tally.done).sum(),
            total: jobs.values().map(|tally| tally.total).sum(),
            left: longest
                .filter(|_| jobs.values().all(|tally| tally.left > 0))
                .map(|it| it.max(shared)),
        }
    }

    /// Such as `12/70 steps, about 3 min 05 s left`.
    pub fn text(&self) -> String {
        let left =
            self.left.map(|left| format!(", about {} left", time(left.div_ceil(1000) * 1000)));
        format!(
            "{}/{} steps{}",
            self.done,
            self.total,
            left.unwrap_or_default().replace(".0 s", " s")
        )
    }
}

pub fn run(json: bool) -> Result<String> {
    let (mut projects, now) = (BTreeMap::<String, Vec<Claim>>::new(), now());
    for claim in running::claims(&detect::home(&System)?) {
        projects.entry(claim.project.clone()).or_default().push(claim);
    }
    let elapsed = |claim: &Claim| claim.is_running().then(|| now.saturating_sub(claim.started));
    if json {
        let step = |claim: &Claim| {
            json!({
                "source": claim.source, "step": claim.step, "running": claim.is_running(), "process": claim.process,
                "seconds": elapsed(claim).map(seconds), "bytes": claim.used, "predicted_bytes": claim.need,
            })
        };
        let build = |(project, claims): (&String, &Vec<Claim>)| {
            let Summary { done, total, left } = Summary::of(claims, now);
            let steps: Vec<_> = claims.iter().map(step).collect();
            json!({ "project": project, "done": done, "total": total, "seconds_left": left.map(seconds), "steps": steps })
        };
        return Ok(json_text(&json!({ "builds": Vec::from_iter(projects.iter().map(build)) })));
    }
    let mut text = String::new();
    for (project, claims) in &projects {
        let _ = writeln!(text, "{project}: {}", Summary::of(claims, now).text());
        for claim in claims {
            let (time, bytes) =
                elapsed(claim).map_or(("waits".into(), claim.need), |it| (time(it), claim.used));
            let _ =
                writeln!(text, "  {time:>11} {:>8}  {}: {}", size(bytes), claim.source, claim.step);
        }
    }
    Ok(if text.is_empty() { "No step is running\n".to_owned() } else { text })
}

#[cfg(test)]
#[test]
fn the_time_left_is_the_work_shared_out_or_the_longest_step() {
    let left = |work: u64, expected: [u64; 2]| {
        let tally = running::Tally { done: 1, total: 9, left: work };
        Summary::of(
            &expected.map(|expected| Claim { started: 1, expected, tally, ..Claim::default() }),
            11,
        )
        .left
    };
    assert_eq!(left(220, [30, 40]), Some(100));
    assert_eq!(left(70, [5, 65]), Some(55));
    assert_eq!(left(0, [5, 65]), None);
}
