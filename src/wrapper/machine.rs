//! The machine as the wrapper must see it, which is not as a build script does.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::setup::Setup;
use crate::detect::{FileType, IN_STEP_VARIABLE, Machine, Probe, ProbeOutput, Reader, System};

/// Implements the rest of [`Machine`] by asking the real one.
macro_rules! as_the_system {
    () => {
        fn read(&self, path: &Path) -> Option<String> {
            System.read(path)
        }

        fn list(&self, folder: &Path) -> Vec<PathBuf> {
            System.list(folder)
        }

        fn real_path(&self, path: &Path) -> Option<PathBuf> {
            System.real_path(path)
        }

        fn msvc(&self, target: &str) -> Option<(PathBuf, Vec<(String, String)>)> {
            System.msvc(target)
        }

        fn triple(&self) -> String {
            System.triple()
        }

        fn current_dir(&self) -> PathBuf {
            System.current_dir()
        }

        fn temp_dir(&self) -> PathBuf {
            System.temp_dir()
        }

        fn cores(&self) -> usize {
            System.cores()
        }
    };
}

/// Whether `program` is a link to the `cubuild` command, as a masquerading `nvcc` is. On Windows
/// that is a copy.
pub fn is_cubuild(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else { return false };
    let is_copy = || {
        let own = std::env::current_exe().and_then(|own| own.canonicalize());
        own.is_ok_and(|own| own == real) && matches!(Setup::beside(program), Ok(None))
    };
    real.file_stem() == Some(OsStr::new("cubuild")) || cfg!(windows) && is_copy()
}

fn is_named(program: &Path, name: &str) -> bool {
    program.ends_with(name) || cfg!(windows) && program.ends_with(format!("{name}.exe"))
}

/// For choosing a toolkit, where the wrapper itself must not be taken for one.
#[derive(Clone, Copy, Debug)]
pub struct ForToolkit;

impl Machine for ForToolkit {
    fn var(&self, name: &str) -> Option<OsString> {
        // `make NVCC="cubuild nvcc"` exports that.
        let is_wrapper = |value: &OsString| {
            let text = value.to_string_lossy();
            let first = Path::new(text.split(' ').next().unwrap_or_default());
            first.file_stem() == Some(OsStr::new("cubuild"))
                || is_cubuild(value.as_ref())
                // Under `exec`, the bare name leads to the wrapper.
                || text == "nvcc" && Reader::new(self).which("nvcc").is_none()
        };
        System.var(name).filter(|value| !matches!(name, "NVCC" | "CUDACXX") || !is_wrapper(value))
    }

    fn file_type(&self, path: &Path) -> Option<FileType> {
        System.file_type(path).filter(|_| !is_named(path, "nvcc") || !is_cubuild(path))
    }

    fn run(&self, probe: &Probe<'_>) -> io::Result<ProbeOutput> {
        System.run(probe)
    }

    as_the_system!();
}

/// For one call, which has chosen its nvcc and its host compiler. Of the variables, only those
/// that nvcc reads and those of the cache and the scheduler count.
pub struct ForCall<'a> {
    pub nvcc: &'a Path,
    /// The value of `-ccbin`.
    pub host_compiler: Option<&'a str>,
    /// Whether the facts are for a plan.
    pub plans: bool,
}

impl Machine for ForCall<'_> {
    fn var(&self, name: &str) -> Option<OsString> {
        match name {
            "CUBUILD_NVCC" => Some(self.nvcc.into()),
            "NVCC_CCBIN" => {
                let named = self.host_compiler.map(OsString::from).or_else(|| System.var(name));
                named
                    .filter(|name| !name.is_empty())
                    .or_else(|| Some(if cfg!(windows) { "cl.exe" } else { "gcc" }.into()))
            }
            "CUBUILD_ARCHS" | "CUBUILD_HOME" | "CUBUILD_CACHE" | "CUBUILD_CACHE_SIZE"
            | "CUBUILD_STEPS" | "CUBUILD_MEMORY" | "CUBUILD_JOBS" | "CUBUILD_FAST"
            | IN_STEP_VARIABLE => System.var(name),
            // Without OPT_LEVEL, none of Cargo's settings is read. The flags are in the call by now.
            "OPT_LEVEL" | "NVCC_PREPEND_FLAGS" | "NVCC_APPEND_FLAGS" => None,
            _ if name.starts_with("CUBUILD_") => None,
            _ => System.var(name),
        }
    }

    fn file_type(&self, path: &Path) -> Option<FileType> {
        System.file_type(path)
    }

    /// Each call pays for detection, so what only serves a plan or Cargo is not asked. A tool's
    /// release is in its content, which keys hold, unless the tool is a script.
    fn run(&self, probe: &Probe<'_>) -> io::Result<ProbeOutput> {
        let is_stage = is_named(probe.program, "cicc") || is_named(probe.program, "ptxas");
        let is_no_script = || probe.program.metadata().is_ok_and(|file| file.len() > 1 << 20);
        let asks_folder = probe.args.iter().any(|arg| arg.starts_with("-print-"));
        match !self.plans && (asks_folder || is_stage && is_no_script()) {
            true => Ok(ProbeOutput::default()),
            false => System.run(probe),
        }
    }

    as_the_system!();
}
