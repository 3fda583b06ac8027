//! A second try for a C or C++ source, without nvcc's macros.
//!
//! nvcc defines `__NVCC__` for these sources too. Some need it, as sppark's do. Others fail with it
//! though the host compiler builds them, as those with CUDA 13.0's Thrust do.

use std::sync::atomic::Ordering::Relaxed;

use super::workdir::Workdir;
use crate::error::{Error, Result};

/// The step called `label` failed with `error`. `again` runs it and the steps before it.
pub fn retry(
    dir: &Workdir<'_>,
    label: &str,
    error: Error,
    again: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let applies = !dir.unit.language.is_device() && dir.context.job.wrapped.is_none();
    // A compiler that crashed or was killed has not judged the source.
    let refusal = dir.failure_of(label).filter(|failure| applies && failure.ending.is_none());
    let Some(first) = refusal.filter(|_| !dir.hides_nvcc.swap(true, Relaxed)) else {
        return Err(error);
    };
    let Err(second) = again() else {
        dir.context.note(format!(
            "`{}` does not compile with `__NVCC__` defined, so it was compiled without; \
             the flag `-U__NVCC__` for it skips the first try",
            dir.unit.source
        ));
        return Ok(());
    };
    // The source's own mistake shows both times, and the wrong choice adds more.
    if dir.failure_of(label).is_some_and(|failure| failure.output.len() < first.output.len()) {
        return Err(second);
    }
    dir.hides_nvcc.store(false, Relaxed);
    Err(dir.fail(label, &first))
}
