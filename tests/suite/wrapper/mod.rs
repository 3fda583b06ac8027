//! The nvcc wrapper and `cubuild exec`, with plain nvcc as the judge.
#![cfg(target_os = "linux")]

mod calls;
mod checkouts;
mod exec;
mod projects;

use std::path::Path;

use crate::support::{CUBUILD, Run, Sandbox, any_toolkit, matches};

/// The wrapper in front of the machine's nvcc, with the words of `line`.
fn wrapped(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.run(CUBUILD).arg(any_toolkit()).args(line.split_whitespace())
}

fn plain(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.run(any_toolkit()).args(line.split_whitespace())
}

/// The fatbin in an object. Its host code holds the names of nvcc's temporary files.
pub fn device_code(sandbox: &Sandbox, object: impl AsRef<Path>) -> Vec<u8> {
    let options = "-O binary -j .nv_fatbin -j __nv_relfatbin".split(' ');
    sandbox.run("objcopy").args(options).arg(object.as_ref()).arg("section").ok();
    let code = sandbox.read("section");
    assert!(!code.is_empty());
    code
}

/// How many steps the latest call ran.
pub fn steps_run(sandbox: &Sandbox) -> u64 {
    let log = sandbox.bare("cache why").ok().stdout;
    matches::<1>(r"steps run: (\d+)", &log).pop().unwrap()[0].parse().unwrap()
}
