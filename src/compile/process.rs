//! Runs one tool to its end.

use std::process::{Command, Stdio};

use crate::error::Error;
use crate::util::text::{join, shell_word};

/// A tool that did not succeed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The command, as a shell would take it.
    pub command: String,
    /// How it ended, unless that is a plain exit with something said.
    pub ending: Option<String>,
    /// All that it printed.
    pub output: String,
}

impl Failure {
    /// `error` with the tool's own words.
    pub fn add_to(&self, error: Error) -> Error {
        match &self.ending {
            Some(ending) => error.detail("command", &self.command).detail("ending", ending),
            None => error,
        }
        .output(&self.output)
    }

    /// Whether the system killed it, as it does when memory runs out.
    pub fn was_killed(&self) -> bool {
        let killed = |text: &str| text.contains("SIGKILL") || text.contains("Killed signal");
        self.ending.as_deref().is_some_and(killed) || killed(&self.output)
    }
}

/// Returns all that the tool printed.
pub fn run(command: &mut Command) -> Result<String, Failure> {
    let (ending, output) = match command.stdin(Stdio::null()).output() {
        Ok(ran) => {
            let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            if ran.status.success() {
                return Ok(output);
            }
            let explained = ran.status.code().is_some() && !output.trim().is_empty();
            ((!explained).then(|| ran.status.to_string()), output)
        }
        Err(cause) => (Some(format!("it did not start: {cause}")), String::new()),
    };
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let command = join(words.map(|word| shell_word(&word.to_string_lossy())), " ");
    Err(Failure { command, ending, output })
}
