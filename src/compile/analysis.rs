//! What is learnt from a source's intermediate files once its steps are done.

use std::sync::Mutex;

use super::examine::Examined;
use super::interface;
use super::memo::lock;
use super::unit::UnitBuild;
use crate::abi::check::{Check, Finding};
use crate::abi::signature::Signatures;
use crate::arch::Target;
use crate::error::{Error, Result};

/// What a job wants to know.
#[derive(Debug, Default)]
pub struct Wanted {
    /// Each device pass's kernels and variables.
    pub signatures: bool,
    pub check: Check,
    /// Whether nothing else is wanted, so that the sources need not link.
    pub alone: bool,
    /// Takes the findings that explain why a source did not compile, with that source.
    pub explained: Mutex<Vec<(String, Finding)>>,
}

/// What one source showed.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub signatures: Vec<(Target, Signatures)>,
    pub examined: Examined,
}

/// Runs on a job token, beside other sources' steps.
pub fn analyse(build: &UnitBuild<'_>) -> Result<Analysis> {
    let wanted = &build.context.job.analysis;
    let signatures = if wanted.signatures { interface::signatures(build)? } else { Vec::new() };
    Ok(Analysis { signatures, examined: build.examine()? })
}

/// Adds what the passes show about the step called `label`, which failed with `output`.
pub fn explain_failure(build: &UnitBuild<'_>, label: &str, output: &str, error: Error) -> Error {
    let findings = build.causes_of_failure(label, output).unwrap_or_default();
    let error = findings.iter().fold(error, |error, finding| finding.add_to(error));
    let findings = findings.into_iter().map(|finding| (build.unit.source.clone(), finding));
    lock(&build.context.job.analysis.explained).extend(findings);
    error
}
