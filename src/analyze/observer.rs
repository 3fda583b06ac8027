//! What is learnt from each source's intermediate files once its steps are done.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::examine::{Examined, Examiner};
use super::interface;
use crate::abi::check::{Check, Finding};
use crate::abi::signature::Signatures;
use crate::arch::Target;
use crate::compile::{Compilation, Observer};
use crate::error::{Error, Result};
use crate::nvcc::dryrun::Phase;
use crate::util::memo::lock;

/// What one source showed.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub signatures: Vec<(Target, Signatures)>,
    pub examined: Examined,
}

#[derive(Debug, Default)]
pub struct Analyzer {
    /// Whether each device pass's kernels and variables are wanted.
    signatures: bool,
    check: Check,
    analyses: Mutex<BTreeMap<usize, Analysis>>,
    explained: Mutex<Vec<(String, Finding)>>,
}

impl Analyzer {
    pub fn new(signatures: bool, check: Check) -> Self {
        Self { signatures, check, ..Self::default() }
    }

    /// One for each source of a job that succeeded, in order.
    pub fn take_analyses(&self) -> Vec<Analysis> {
        std::mem::take(&mut *lock(&self.analyses)).into_values().collect()
    }

    /// The findings that explain why a source did not compile, each with that source.
    pub fn take_explained(&self) -> Vec<(String, Finding)> {
        std::mem::take(&mut lock(&self.explained))
    }
}

impl Observer for Analyzer {
    fn begin(&self) {
        drop((self.take_analyses(), self.take_explained()));
    }

    fn built(&self, index: usize, source: &Compilation<'_>) -> Result<()> {
        let signatures = if self.signatures { interface::signatures(source)? } else { Vec::new() };
        let examined = Examiner { source, check: self.check }.examine()?;
        lock(&self.analyses).insert(index, Analysis { signatures, examined });
        Ok(())
    }

    fn failed(
        &self,
        source: &Compilation<'_>,
        phase: Option<Phase>,
        output: &str,
        error: Error,
    ) -> Error {
        let examiner = Examiner { source, check: self.check };
        let findings =
            phase.and_then(|phase| examiner.causes_of_failure(phase, output)).unwrap_or_default();
        let error = findings.iter().fold(error, |error, finding| finding.add_to(error));
        let findings =
            findings.into_iter().map(|finding| (source.dir.unit.source.clone(), finding));
        lock(&self.explained).extend(findings);
        error
    }
}
