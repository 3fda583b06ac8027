//! The parts of nvcc's command line that every use of it shares.

use std::process::Command;

use super::job::{Job, Unit};
use crate::arch::Gencode;
use crate::nvcc::intermediates;
use crate::plan::Output;
use crate::util::paths;

/// nvcc with its host compiler, to be run in the checkout.
pub fn nvcc(job: &Job<'_>) -> Command {
    let mut command = Command::new(&job.toolkit.nvcc.path);
    command.current_dir(paths::for_tools(job.checkout())).envs(job.host.env.iter().cloned());
    // Their flags are already among the job's, where the plan has seen them.
    command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
    command.arg("-ccbin").arg(&job.host.program);
    // Otherwise nvcc runs `vcvars64.bat`, which takes seconds and may choose other headers.
    let has_headers = job.host.include_list().is_some() && job.wrapped.is_none();
    command.args(has_headers.then_some("--use-local-env"));
    command.args(job.wrapped.is_none().then_some("-Wno-deprecated-gpu-targets"));
    command
        .args(job.toolkit.borrowed_target.iter().map(|name| format!("--target-directory={name}")));
    command
}

/// The file that nvcc makes from one source.
pub fn product(job: &Job<'_>) -> &'static str {
    match job.wrapped {
        Some(wrapped) => wrapped.product,
        None if job.output == Output::Library => intermediates::OBJECT,
        None => intermediates::FATBIN,
    }
}

/// The flags that make nvcc build that file with `pairs`. The user's are not among them.
pub fn unit_flags(job: &Job<'_>, unit: &Unit, pairs: &[Gencode]) -> Vec<String> {
    let mut flags = vec![if job.output == Output::Library { "-c" } else { "-fatbin" }.to_owned()];
    if unit.language.is_device() {
        flags.extend(job.rdc.then(|| "-rdc=true".to_owned()));
        for pair in pairs {
            let intermediate = format!("-gencode=arch=compute_{0},code=lto_{0}", pair.arch);
            let flag = if job.lto { intermediate } else { pair.to_string() };
            if !flags.contains(&flag) {
                flags.push(flag);
            }
        }
    }
    flags
}
