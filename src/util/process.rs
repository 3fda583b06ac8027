//! Runs one tool to its end.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::text::{from_tool, join, shell_word};
use crate::error::Error;

/// The most that is kept of each stream of a probe.
const MAX_PROBE_BYTES: u64 = 16 << 20;

/// A tool that did not succeed.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// The command, as a shell would take it.
    pub command: String,
    /// How it ended, unless that is a plain exit with something said.
    pub ending: Option<String>,
    /// All that it printed.
    pub output: String,
    /// Its exit code, if it exited.
    pub code: Option<i32>,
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
}

/// Has a tool keep its temporary files in `folder`.
pub fn set_temp_dir<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let names: &[&str] = if cfg!(windows) { &["TMP", "TEMP"] } else { &["TMPDIR"] };
    command.envs(names.iter().map(|name| (name, folder)))
}

/// Returns all that the tool printed.
pub fn run(command: &mut Command) -> Result<String, Failure> {
    let ran = command.stdin(Stdio::null()).output();
    judge(command, ran)
}

/// [`run`] for a question, which must be answered within `limit`.
pub fn probe(command: &mut Command, limit: Duration) -> Result<String, Failure> {
    let ran = output_within(command, limit);
    judge(command, ran)
}

/// [`Command::output`], with a time limit.
pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let start = Instant::now();
    let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
    let spawned = command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr).spawn();
    // The command holds the pipes' other ends open.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let readers = [stdout, stderr].map(|pipe| {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            // Whatever arrived before an error is still the best answer.
            let _ = pipe.take(MAX_PROBE_BYTES).read_to_end(&mut bytes);
            bytes
        })
    });
    while start.elapsed() < limit {
        if readers.iter().all(thread::JoinHandle::is_finished)
            && let Some(status) = child.try_wait()?
        {
            let [stdout, stderr] = readers.map(|reader| reader.join().unwrap_or_default());
            return Ok(Output { status, stdout, stderr });
        }
        thread::sleep((start.elapsed() / 50).max(Duration::from_micros(200)));
    }
    // A process that is stuck in the driver may never die, so it is not waited for.
    let _ = child.kill();
    let message = format!("it gave no answer in {} seconds", limit.as_secs());
    Err(io::Error::new(io::ErrorKind::TimedOut, message))
}

/// Kills processes at once.
pub fn kill(ids: &[u32]) {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"kill -KILL "$@""#, "sh"]).args(ids.iter().map(u32::to_string));
    // Some may have ended by themselves.
    let _ = run(&mut shell);
}

/// All that a tool printed, or how it failed.
pub fn judge(command: &Command, ran: io::Result<Output>) -> Result<String, Failure> {
    let code = ran.as_ref().ok().and_then(|ran| ran.status.code());
    let (ending, output) = match ran {
        Ok(ran) => {
            let output = from_tool([ran.stdout, ran.stderr].concat());
            if ran.status.success() {
                return Ok(output);
            }
            // A shell, and so nvcc, reports a child's signal as 128 plus its number.
            let by_signal = ran.status.code().is_none_or(|code| (129..160).contains(&code));
            let explained = !by_signal && !output.trim().is_empty();
            ((!explained).then(|| ran.status.to_string()), output)
        }
        Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
            (Some(cause.to_string()), String::new())
        }
        Err(cause) => (Some(format!("it did not start: {cause}")), String::new()),
    };
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let command = join(words.map(|word| shell_word(&word.to_string_lossy())), " ");
    Err(Failure { command, ending, output, code })
}
