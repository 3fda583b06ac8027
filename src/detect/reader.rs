//! A [`Machine`] with the look-ups that detection needs.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::machine::{FileType, Machine, Probe, ProbeOutput};
use super::path_search;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{one_line, truncate, unwrapped};

/// A machine that remembers which variables were read, so that reading one also tracks it.
pub struct Reader<'a> {
    machine: &'a dyn Machine,
    consulted: RefCell<Vec<String>>,
    timeouts: RefCell<Vec<(PathBuf, Error)>>,
}

impl<'a> std::ops::Deref for Reader<'a> {
    type Target = dyn Machine + 'a;

    fn deref(&self) -> &Self::Target {
        self.machine
    }
}

impl<'a> Reader<'a> {
    /// One that has read nothing yet.
    pub fn new(machine: &'a dyn Machine) -> Self {
        Self { machine, consulted: RefCell::default(), timeouts: RefCell::default() }
    }

    /// The tracked variables that were read.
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

    fn typed_path(&self, text: &str) -> PathBuf {
        if self.exists(text.as_ref()) {
            return text.into();
        }
        let text = unwrapped(text);
        let in_home = text.strip_prefix("~/").zip(self.user_folder());
        in_home.map_or_else(|| text.into(), |(rest, home)| home.join(rest))
    }

    /// A variable whose change should not rerun a build: Cargo sets it, or it differs between an
    /// editor and a terminal.
    pub fn untracked(&self, name: &str) -> Option<String> {
        self.var(name)?.into_string().ok().filter(|value| !value.is_empty())
    }

    /// The user's home folder.
    pub fn user_folder(&self) -> Option<PathBuf> {
        self.untracked("HOME").or_else(|| self.untracked("USERPROFILE")).map(PathBuf::from)
    }

    /// Whether anything is at `path`.
    pub fn exists(&self, path: &Path) -> bool {
        self.file_type(path).is_some()
    }

    /// Whether it is a file, or a link to one.
    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.file_type(path), Some(FileType::File | FileType::Program))
    }

    /// Whether it is a folder, or a link to one.
    pub fn is_folder(&self, path: &Path) -> bool {
        self.file_type(path) == Some(FileType::Folder)
    }

    /// The program `name` in `folder`, if it is there.
    pub fn program_in(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let add_exe = self.is_windows() && !name.to_ascii_lowercase().ends_with(".exe");
        let path = folder.join(if add_exe { format!("{name}.exe") } else { name.to_owned() });
        (self.file_type(&path) == Some(FileType::Program)).then_some(path)
    }

    /// The folders of a list such as PATH, made absolute.
    pub fn split_path_list(&self, list: &str) -> Vec<PathBuf> {
        path_search::split(self.machine, list)
    }

    /// The folders of PATH.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.split_path_list(&self.var("PATH").unwrap_or_default().to_string_lossy())
    }

    /// The program that a shell would run for `name`, which may be a path.
    pub fn which(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.which_all(name.as_ref()).into_iter().next()
    }

    /// Every program of that name, in PATH's order.
    pub fn which_all(&self, name: &Path) -> Vec<PathBuf> {
        path_search::find(self.machine, name)
    }

    /// Runs a probe. A time-out is also kept for [`Self::take_timeouts`], so callers that can do
    /// without an answer need not tell it from other failures.
    pub fn run(&self, probe: &Probe<'_>) -> Result<ProbeOutput> {
        let mut timeouts = self.timeouts.borrow_mut();
        // A program that hung once is not waited for again.
        if let Some((_, error)) = timeouts.iter().find(|(program, _)| program == probe.program) {
            return Err(error.clone());
        }
        self.machine.run(probe).map_err(|cause| {
            let line = format!("{} {}", probe.program.display(), probe.args.join(" "));
            let error = Error::new(format!("`{}` failed: {cause}", one_line(line.trim_end())));
            if cause.kind() != io::ErrorKind::TimedOut {
                return error;
            }
            let error = error.hint("run it by hand to see what it waits for");
            timeouts.push((probe.program.to_owned(), error.clone()));
            error
        })
    }

    /// An error for each program that has hung since the last call.
    pub fn take_timeouts(&self) -> Vec<Error> {
        self.timeouts.take().into_iter().map(|(_, error)| error).collect_vec()
    }

    /// The first of [`Self::take_timeouts`]. What was detected without that answer may be wrong.
    pub fn check_timeouts(&self) -> Result<()> {
        self.take_timeouts().into_iter().next().map_or(Ok(()), Err)
    }
}
