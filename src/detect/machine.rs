//! The one view of variables, files and processes.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What detection can see. Tests inject their own.
pub trait Machine {
    /// An environment variable.
    fn var(&self, name: &str) -> Option<OsString>;
    /// What is at `path`, following links.
    fn file_type(&self, path: &Path) -> Option<FileType>;
    /// A small file's text.
    fn read(&self, path: &Path) -> Option<String>;
    /// The paths in a folder, sorted.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;
    /// The absolute path with every link resolved.
    fn real_path(&self, path: &Path) -> Option<PathBuf>;
    /// Runs a program. One that overruns its time limit gives [`io::ErrorKind::TimedOut`].
    fn run(&self, probe: &Probe<'_>) -> io::Result<ProbeOutput>;
    /// Visual Studio's `cl.exe` for a Rust target, and the variables that it needs.
    fn msvc(&self, target: &str) -> Option<(PathBuf, Vec<(String, String)>)>;
    /// The Rust target that names this machine.
    fn triple(&self) -> String;
    /// The folder that relative paths start from.
    fn current_dir(&self) -> PathBuf;
    /// The folder for temporary files.
    fn temp_dir(&self) -> PathBuf;
    /// How many processes can run at once.
    fn cores(&self) -> usize;

    /// Whether programs end in `.exe`, and `;` separates the folders of PATH.
    fn is_windows(&self) -> bool {
        self.triple().contains("windows")
    }
}

/// What a path holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// A file that cannot be run.
    File,
    /// A file that can.
    Program,
    /// A folder.
    Folder,
}

/// A short run of a program, to learn something from its output.
#[derive(Clone, Debug)]
pub struct Probe<'a> {
    /// The program.
    pub program: &'a Path,
    /// Its arguments.
    pub args: &'a [&'a str],
    /// Variables to set for it.
    pub env: &'a [(String, String)],
    /// How long it may take.
    pub timeout: Duration,
    /// Run it in a new folder that holds an empty `empty.ii`, and take this file as its stdout.
    pub writes: Option<&'a str>,
}

impl<'a> Probe<'a> {
    /// A compiler's first start from a network disk can be slow.
    pub fn new(program: &'a Path, args: &'a [&'a str]) -> Self {
        Self { program, args, env: &[], timeout: Duration::from_secs(30), writes: None }
    }
}

/// What a [`Probe`] gave.
#[derive(Clone, Debug, Default)]
pub struct ProbeOutput {
    /// Whether it exited with 0.
    pub success: bool,
    /// What it printed.
    pub stdout: String,
    /// What it printed as errors.
    pub stderr: String,
}

impl ProbeOutput {
    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
