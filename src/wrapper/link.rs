//! A link whose architectures, or some of whose objects', are the plan's.
//! nvlink only warns of an object that lacks its architecture, and leaves that object's kernels out.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::util::bytes::contains;

/// Runs `link`, or if that loses kernels the project's `own` call. Returns the exit code.
pub fn run(link: &mut Command, own: Option<Command>, is_forced: bool) -> Result<i32> {
    let mut ran = output_of(link)?;
    if let Some(mut own) = own.filter(|_| !is_forced && loses_kernels(&ran)) {
        ran = Some(output_of(&mut own)?).filter(|own| !loses_kernels(own)).unwrap_or(ran);
    }
    let _ = std::io::stderr().write_all(&ran.stderr);
    if !loses_kernels(&ran) {
        return Ok(ran.status.code().unwrap_or(1));
    }
    // Make would take the file for finished.
    let args: Vec<_> = link.get_args().collect();
    let output = args.windows(2).rfind(|pair| pair[0] == "-o" || pair[0] == "--output-file");
    output.iter().for_each(|pair| _ = std::fs::remove_file(pair[1]));
    let error = Error::new(
        "this link is for other architectures than its objects, so kernels would be missing",
    );
    let error = error.hint("if an earlier build made the objects named above, delete them");
    Err(match is_forced {
        true => error.hint("or, if they came ready-made, give `--archs` only what they have"),
        false => error.hint("if the project's calls differ, add `--force-archs` to `cubuild exec`"),
    })
}

fn output_of(link: &mut Command) -> Result<Output> {
    let ran = link.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output();
    ran.map_err(|cause| Error::io("run", link.get_program().as_ref(), &cause))
}

fn loses_kernels(ran: &Output) -> bool {
    ran.status.success() && contains(&ran.stderr, b": SM Arch (")
}
