//! How others learn of a job's sources while their intermediate files exist.

use super::compilation::Compilation;
use crate::error::{Error, Result};
use crate::nvcc::dryrun::Phase;

/// Its methods run on a job token, beside other sources' steps.
pub trait Observer: Sync {
    /// The job starts, or starts again because a file was saved. All earlier reports are void.
    fn begin(&self);

    /// All the steps of the source with this number are done.
    fn built(&self, index: usize, source: &Compilation<'_>) -> Result<()>;

    /// A step printed `output` and failed. In single-call mode its phase is not known.
    fn failed(
        &self,
        source: &Compilation<'_>,
        phase: Option<Phase>,
        output: &str,
        error: Error,
    ) -> Error;
}
