//! What the check's findings mean for a build.

use super::destination::Produced;
use super::pipeline::Pipeline;
use super::{experiments, units};
use crate::abi::check::{Check, Finding, Outcome};
use crate::analyze::{Analysis, Analyzer, Wanted};
use crate::compile::{self, Job};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::join;

/// What `cubuild check` reports.
#[derive(Debug, Default)]
pub struct Checked {
    /// Each finding, and whether it would stop a build.
    pub findings: Vec<(Finding, bool)>,
    /// What could not be checked, and why.
    pub notes: Vec<String>,
}

impl Checked {
    fn of(analyses: &[Analysis], level: Check) -> Self {
        let outcomes = analyses.iter().map(|analysis| &analysis.examined.outcome);
        let mut notes: Vec<String> =
            outcomes.clone().flat_map(|outcome| outcome.notes.clone()).collect_vec();
        notes.dedup();
        let judged = |finding: Finding| {
            let stops = level.stops_at(finding.kind);
            (finding, stops)
        };
        Self { findings: Outcome::join(outcomes).into_iter().map(judged).collect_vec(), notes }
    }

    /// Each finding as a message of several lines.
    pub fn reports(&self) -> impl Iterator<Item = String> {
        let level = |stops: bool| if stops { "error" } else { "warning" };
        self.findings
            .iter()
            .map(move |(finding, stops)| format!("{}: {}", level(*stops), finding.report()))
    }

    /// How many findings would stop a build.
    pub fn errors(&self) -> usize {
        self.findings.iter().filter(|(_, stops)| *stops).count()
    }
}

/// Fails if a finding stops the build, and else passes the findings on as messages.
pub(super) fn judge(
    pipeline: &Pipeline<'_>,
    job: &Job<'_>,
    analyses: &[Analysis],
    produced: &mut Produced,
) -> Result<()> {
    let level = pipeline.check_level()?;
    let checked = Checked::of(analyses, level);
    let weight = if level == Check::Deny { "warning" } else { "note" };
    produced.messages.extend(checked.notes.iter().map(|note| format!("{weight}: {note}")));
    let places = match checked.errors() {
        0 => {
            produced.messages.extend(checked.reports());
            return Ok(());
        }
        1 => "one place".to_owned(),
        count => format!("{count} places"),
    };
    Err(Error::new(format!("the code of `{}` differs between nvcc's passes in {places}", job.name))
        .output(join(checked.reports(), "\n\n"))
        .hint("to build it as it is, set CUBUILD_CHECK=warn"))
}

/// Compiles the sources and keeps nothing but what the check found, even where it is turned off.
pub fn check(pipeline: &Pipeline<'_>, plan: &Plan) -> Result<Checked> {
    let mut job = units::job(pipeline, plan, "check", None)?;
    job.observe_only = true;
    let level =
        Some(pipeline.check_level()?).filter(|level| *level != Check::Off).unwrap_or_default();
    let analyzer = Analyzer::new(Wanted { check: true, ..pipeline.wanted()? });
    // A source that a guard keeps from compiling is set aside, so that the rest are checked too.
    let mut explained: Vec<(String, Finding)> = Vec::new();
    let mut checked = Checked::default();
    while !job.units.is_empty() {
        let error = match compile::compile(&job, &analyzer) {
            Ok(_) => {
                checked = Checked::of(&analyzer.take_analyses(), level);
                break;
            }
            Err(error) => error,
        };
        let found = analyzer.take_explained();
        if found.is_empty() {
            return Err(experiments::diagnose(pipeline, plan, &job, error));
        }
        job.units.retain(|unit| found.iter().all(|(source, _)| *source != unit.source));
        explained.extend(found);
    }
    checked.findings.extend(explained.into_iter().map(|(_, finding)| (finding, true)));
    sort::by_key(&mut checked.findings, |(finding, stops)| {
        (finding.place.clone(), !stops, finding.message.clone())
    });
    checked.findings.dedup_by(|later, first| later.0.place == first.0.place);
    Ok(checked)
}
