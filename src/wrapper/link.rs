//! A link in a build where some calls got the plan's architectures and others kept their own.
//! nvlink only warns of an object that lacks its architecture, and leaves that object's kernels out.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::util::bytes::contains;

/// Runs `link`, or if that loses kernels the project's `own` call. Returns the exit code.
pub fn run(link: &mut Command, own: Option<Command>) -> Result<i32> {
    let ran = link.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output();
    let ran = ran.map_err(|cause| Error::io("run", link.get_program().as_ref(), &cause))?;
    let loses_kernels = ran.status.success() && contains(&ran.stderr, b": SM Arch (");
    if let Some(mut own) = own.filter(|_| loses_kernels) {
        return run(&mut own, None);
    }
    let _ = std::io::stderr().write_all(&ran.stderr);
    if !loses_kernels {
        return Ok(ran.status.code().unwrap_or(1));
    }
    // Make would take the file for finished.
    let args: Vec<_> = link.get_args().collect();
    let output = args.windows(2).rfind(|pair| pair[0] == "-o" || pair[0] == "--output-file");
    output.iter().for_each(|pair| _ = std::fs::remove_file(pair[1]));
    Err(Error::new(
        "this link is for other architectures than its objects, so kernels would be missing",
    )
    .hint("add `--force-archs` to `cubuild exec`, so that every call has the same ones"))
}
