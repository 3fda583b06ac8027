//! Running a package manager.

use std::io;
use std::path::Path;
use std::process::Command;

use cubuild::internals::detect::{Probe, Reader, System};
use cubuild::internals::text::{join, shell_word};
use cubuild::{Error, Result};

use super::store::Locked;

/// Whether the program is there and accepts these arguments.
pub fn answers(program: impl AsRef<Path>, arguments: &[&str]) -> Result<bool> {
    let reader = Reader::new(&System);
    let output = reader.run(&Probe::new(program.as_ref(), arguments));
    reader.check_timeouts()?;
    Ok(output.is_ok_and(|output| output.success))
}

/// Runs an installer. Its progress and its errors go to our standard error as they come.
pub fn run(mut command: Command, lock: &Locked) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = join(words.map(|word| shell_word(&word.to_string_lossy())), " ");
    let status = lock.share().and_then(|held| command.stdin(held).stdout(io::stderr()).status());
    let outcome = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("{status}; its own message is above"),
        Err(cause) => cause.to_string(),
    };
    Err(Error::new(format!("cannot install CUDA {}", lock.slot.version))
        .detail("command", line)
        .detail("outcome", outcome))
}
