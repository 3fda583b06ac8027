//! The one view of variables, files and processes.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::util::text::{truncate, unwrapped};

/// What detection can see. Tests inject their own.
pub trait Machine {
    /// An environment variable.
    fn var(&self, name: &str) -> Option<OsString>;
    /// What is at `path`, following links.
    fn kind(&self, path: &Path) -> Option<Kind>;
    /// A small file's text.
    fn read(&self, path: &Path) -> Option<String>;
    /// The paths in a folder, sorted.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;
    /// Where a link points, if `path` is one.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// The absolute path with every link resolved.
    fn real_path(&self, path: &Path) -> Option<PathBuf>;
    /// Runs a program. The error says why it did not start or finish.
    fn run(&self, probe: &Probe<'_>) -> Result<Output, String>;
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
}

/// What a path holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file that cannot be run.
    File,
    /// A file that can.
    Program,
    /// A folder.
    Folder,
}

/// A question to a program.
#[derive(Clone, Debug)]
pub struct Probe<'a> {
    /// The program.
    pub program: &'a Path,
    /// Its arguments.
    pub args: &'a [&'a str],
    /// Variables to set for it.
    pub env: &'a [(String, String)],
    /// How long it may take.
    pub patience: Duration,
    /// Run it in a new folder that holds an empty `empty.ii`, and take this file as its stdout.
    pub writes: Option<&'a str>,
}

impl<'a> Probe<'a> {
    /// A compiler's first start from a network disk can be slow.
    pub fn new(program: &'a Path, args: &'a [&'a str]) -> Self {
        Self { program, args, env: &[], patience: Duration::from_secs(60), writes: None }
    }
}

/// A program's answer.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Whether it exited with 0.
    pub success: bool,
    /// What it printed.
    pub stdout: String,
    /// What it printed as errors.
    pub stderr: String,
}

impl Output {
    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// A machine that remembers which variables were read, so that reading one also tracks it.
pub(super) struct Reader<'a> {
    machine: &'a dyn Machine,
    consulted: RefCell<Vec<String>>,
}

impl<'a> std::ops::Deref for Reader<'a> {
    type Target = dyn Machine + 'a;

    fn deref(&self) -> &Self::Target {
        self.machine
    }
}

impl<'a> Reader<'a> {
    pub fn new(machine: &'a dyn Machine) -> Self {
        Self { machine, consulted: RefCell::default() }
    }

    pub fn consulted(&self) -> Vec<String> {
        self.consulted.borrow().clone()
    }

    /// A tracked variable. An empty one is unset.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.consulted.borrow_mut().push(name.to_owned());
        let value = self.var(name).map(OsString::into_string).transpose().map_err(|value| {
            Error::new(format!("{name} is not valid UTF-8"))
                .detail("value", truncate(&value.to_string_lossy()))
        })?;
        Ok(value.filter(|value| !unwrapped(value).is_empty()))
    }

    /// A tracked variable that names a path, perhaps in quotes or from `~`.
    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.text(name)?.map(|text| self.typed_path(&text)))
    }

    pub fn typed_path(&self, text: &str) -> PathBuf {
        if self.kind(Path::new(text)).is_some() {
            return text.into();
        }
        let text = unwrapped(text);
        let in_home = text.strip_prefix("~/").zip(self.user_folder());
        in_home.map_or_else(|| text.into(), |(rest, home)| home.join(rest))
    }

    /// A variable that Cargo sets or that differs between an editor and a terminal.
    pub fn untracked(&self, name: &str) -> Option<String> {
        self.var(name)?.into_string().ok().filter(|value| !value.is_empty())
    }

    pub fn user_folder(&self) -> Option<PathBuf> {
        self.untracked("HOME").or_else(|| self.untracked("USERPROFILE")).map(PathBuf::from)
    }

    pub fn is_windows(&self) -> bool {
        self.triple().contains("windows")
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.kind(path), Some(Kind::File | Kind::Program))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::Folder)
    }

    /// The program `name` in `folder`, if it is there.
    pub fn program_in(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let add_exe = self.is_windows() && !name.to_ascii_lowercase().ends_with(".exe");
        let path = folder.join(if add_exe { format!("{name}.exe") } else { name.to_owned() });
        (self.kind(&path) == Some(Kind::Program)).then_some(path)
    }

    pub fn split_path_list(&self, list: &str) -> Vec<PathBuf> {
        let separator = if self.is_windows() { ';' } else { ':' };
        let folders = list.split(separator).map(|folder| folder.trim_matches('"'));
        folders.filter(|folder| !folder.is_empty()).map(|f| self.current_dir().join(f)).collect()
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        self.split_path_list(&self.var("PATH").unwrap_or_default().to_string_lossy())
    }

    /// The program that a shell would run for `name`, which may be a path.
    pub fn which(&self, name: &Path) -> Option<PathBuf> {
        let text = name.to_str()?;
        if text.contains(['/', '\\']) {
            return self.program_in(&self.current_dir(), text);
        }
        self.search_path().iter().find_map(|folder| self.program_in(folder, text))
    }

    /// What Cargo must watch to see `program` replaced. Package managers keep old time stamps,
    /// so that is the folder that holds it, and each link on the way there.
    pub fn watch_list(&self, program: &Path) -> Vec<PathBuf> {
        const MOST_LINKS: usize = 40;
        let mut watched = Vec::new();
        let mut path = program.to_owned();
        for _ in 0..MOST_LINKS {
            let mut ancestors: Vec<&Path> = path.ancestors().collect();
            ancestors.reverse();
            let first_link = ancestors.into_iter().find_map(|ancestor| {
                let target = ancestor.parent()?.join(self.link_target(ancestor)?);
                Some((ancestor.to_owned(), target))
            });
            let Some((link, target)) = first_link else { break };
            match path.strip_prefix(&link).ok().filter(|rest| !rest.as_os_str().is_empty()) {
                Some(rest) => {
                    path = target.join(rest);
                    // Cargo reads a folder link's own time stamp, but also walks all behind it.
                    if !self.is_too_wide_to_watch(&link) {
                        watched.push(link);
                    }
                }
                None => {
                    watched.extend(link.parent().map(Path::to_owned));
                    path = target;
                }
            }
        }
        watched.extend(self.real_path(&path).as_deref().and_then(Path::parent).map(Path::to_owned));
        watched
    }

    /// Links such as `/home` lead to far more than a tool, and to files that change all day.
    fn is_too_wide_to_watch(&self, link: &Path) -> bool {
        let in_bin = link.ends_with("bin");
        !(in_bin || self.is_folder(&link.join("bin")))
            || self.user_folder().as_deref() == Some(link)
    }
}
