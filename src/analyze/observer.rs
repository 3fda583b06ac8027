//! What is learnt from each source's intermediate files once its steps are done.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::examine::{Examined, Examiner};
use super::passes;
use super::tools::Tools;
use crate::abi::check::{Allowances, Finding};
use crate::abi::signature::Signatures;
use crate::arch::Target;
use crate::compile::{Compilation, Observer};
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::dryrun::Phase;
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::sort;

/// What one source showed.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub signatures: Vec<(Target, Signatures)>,
    pub examined: Examined,
}

/// What a build wants to know. No other work is done.
#[derive(Debug, Default)]
pub struct Wanted {
    /// Each device pass's kernels and variables.
    pub signatures: bool,
    pub check: bool,
    pub allowances: Allowances,
    /// The stems of the sources whose `extern "C"` functions are wanted.
    pub host_api: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Analyzer {
    wanted: Wanted,
    analyses: Mutex<Vec<(usize, Analysis)>>,
    explained: Mutex<Vec<(String, Finding)>>,
}

impl Analyzer {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    fn examiner<'a>(&'a self, source: &'a Compilation<'a>) -> Examiner<'a> {
        let unit = source.dir.unit;
        let is_checked = self.wanted.check && unit.language == Language::Cuda;
        Examiner {
            tools: Tools::new(source),
            archs: if is_checked { unit.archs() } else { Vec::new() },
            wants_host_api: self.wanted.host_api.contains(&unit.stem),
            allowances: &self.wanted.allowances,
        }
    }

    /// One for each source of a job that succeeded, in order.
    pub fn take_analyses(&self) -> Vec<Analysis> {
        let mut analyses = std::mem::take(&mut *lock(&self.analyses));
        sort::by_key(&mut analyses, |(index, _)| *index);
        analyses.into_iter().map(|(_, analysis)| analysis).collect_vec()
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
        let (examiner, unit) = (self.examiner(source), source.dir.unit);
        let mut signatures = Vec::new();
        for arch in unit.archs().into_iter().filter(|_| self.wanted.signatures) {
            let of_pass = passes::of_launchers(&examiner.tools, arch);
            signatures.push((arch, of_pass.map_err(|error| error.detail("source", &unit.source))?));
        }
        let examined = examiner.examine()?;
        lock(&self.analyses).push((index, Analysis { signatures, examined }));
        Ok(())
    }

    fn failed(
        &self,
        source: &Compilation<'_>,
        phase: Option<Phase>,
        output: &str,
        error: Error,
    ) -> Error {
        let examiner = self.examiner(source);
        let findings =
            phase.and_then(|phase| examiner.causes_of_failure(phase, output)).unwrap_or_default();
        let error = findings.iter().fold(error, |error, finding| finding.add_to(error));
        let findings =
            findings.into_iter().map(|finding| (source.dir.unit.source.clone(), finding));
        lock(&self.explained).extend(findings);
        error
    }
}
