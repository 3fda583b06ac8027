//! A compile that nvcc does in one call still waits for its share of the machine.

use std::path::Path;
use std::process::{Command, ExitStatus};

use super::call::Call;
use super::machine::ForCall;
use crate::detect::Facts;
use crate::error::{Error, Result};
use crate::running::timings::{self, Timing};
use crate::running::{Claim, Gate};
use crate::util::scratch::Scratch;

const STEP: &str = "nvcc";
const NEED: u64 = 512 << 20;

/// Its output is the caller's at once, so it is never stopped and run again.
pub fn run(nvcc: &Path, call: &Call, command: &mut Command) -> Result<ExitStatus> {
    let cannot_run = |cause| Error::io("run", nvcc, &cause);
    let facts = Facts::begin(&ForCall { nvcc, host_compiler: None, plans: false })?;
    let Ok(scratch) = Scratch::new(&facts.cargo.temp_dir) else {
        return command.status().map_err(cannot_run);
    };
    let gate =
        Gate::new(&facts.variables, &facts.cargo.current_dir.to_string_lossy(), scratch.path());
    let source = call.sources().first().map_or("", |(source, _)| source).to_owned();
    gate.progress.add(STEP, None, true);
    let claim = Claim { need: NEED, kind: STEP.to_owned(), ..gate.claim(&source, STEP) };
    let (output, cost) = gate.run(claim, command, None);
    if let Some(home) = &facts.variables.home {
        let timing = Timing { source, step: STEP.to_owned(), cost, cached: false };
        timings::save(home, scratch.path(), gate.build(), &[timing]);
    }
    output.map(|output| output.status).map_err(cannot_run)
}
