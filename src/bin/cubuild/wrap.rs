//! `cubuild NVCC ARGS...`: the nvcc wrapper's way in, and its way out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use cubuild::internals::detect::{FileType, Machine, System};
use cubuild::internals::wrapper::{self, Outcome};
use cubuild::{Error, Result};

use crate::process;

/// The compiler and its arguments, if `args` name one where a subcommand would be, or if the
/// command was started by a link named `nvcc`.
pub fn call_in(args: &[OsString]) -> Option<(PathBuf, &[OsString])> {
    let is_nvcc = |path: &Path| {
        path.file_stem().is_some_and(|stem| {
            stem == "nvcc" || cfg!(windows) && stem.eq_ignore_ascii_case("nvcc")
        })
    };
    if is_nvcc(args.first()?.as_ref()) {
        // On Windows, the nvcc of `exec` is a copy of this command.
        let copy = std::env::current_exe().ok().filter(|_| cfg!(windows));
        return Some((copy.unwrap_or_else(|| "nvcc".into()), &args[1..]));
    }
    let first = Path::new(args.get(1)?);
    let is_program =
        first.components().count() > 1 && System.file_type(first) == Some(FileType::Program);
    (is_nvcc(first) || is_program).then(|| (first.to_owned(), &args[2..]))
}

pub fn run(nvcc: &Path, args: &[OsString]) -> Result<ExitCode> {
    keep_freed_memory();
    match wrapper::run(nvcc, args)? {
        Outcome::Exit(code) => Ok(ExitCode::from(code as u8)),
        Outcome::Ended(status) => Ok(process::end_as(status)),
        Outcome::Become(mut command) => become_command(&mut command),
    }
}

/// Each pass's text has megabytes, and touching fresh pages for it costs more than all the searching.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for option in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it only tunes the allocator, and no other thread runs yet.
        unsafe { libc::mallopt(option, 32 << 20) };
    }
}

fn become_command(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let ended = Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let ended = command.status();
    ended
        .map(process::end_as)
        .map_err(|cause| Error::io("run", command.get_program().as_ref(), &cause))
}
