//! A temporary folder with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};

use super::{CUBUILD, Run, any_toolkit};

pub struct Sandbox {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("cubuild-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("work")).unwrap();
        Self { root, _folder: folder }
    }

    /// The folder that commands run in.
    pub fn dir(&self) -> PathBuf {
        self.root.join("work")
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir().join(relative)
    }

    /// `CUBUILD_HOME`, which starts empty.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Writes a shell script, and returns its path.
    #[cfg(unix)]
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        // A child writes it: a file that this process holds open while another thread forks cannot be run.
        self.write(format!("{relative}.text"), format!("#!/bin/sh\n{body}\n"));
        self.run("install").args(["-m755", &format!("{relative}.text"), relative]).ok();
        self.path(relative)
    }

    /// The machine's nvcc behind a wrapper that garbles its dry run, which forces single-call mode.
    #[cfg(unix)]
    pub fn garbled_nvcc(&self) -> PathBuf {
        let garble = "case \"$*\" in *--dryrun*--keep*) echo '#$ new-tool x' >&2;; esac";
        self.script("whole/nvcc", &format!("{garble}\nexec '{}' \"$@\"", any_toolkit().display()))
    }

    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(relative);
        fs::read(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()))
    }

    #[track_caller]
    pub fn text(&self, relative: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&self.read(relative)).into_owned()
    }

    /// Any program, in this folder and with this home.
    pub fn run(&self, program: impl AsRef<std::ffi::OsStr>) -> Run {
        Run::new(program).dir(self.dir()).env("CUBUILD_HOME", self.home())
    }

    /// `cubuild` with the words of `line`, and no toolkit chosen.
    pub fn bare(&self, line: &str) -> Run {
        self.run(CUBUILD).args(line.split_whitespace())
    }

    /// `cubuild` with the words of `line`, and the machine's toolkit.
    pub fn cubuild(&self, line: &str) -> Run {
        self.bare(line).nvcc(any_toolkit())
    }
}
