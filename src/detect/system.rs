//! The real machine.
#![allow(clippy::disallowed_methods, reason = "this is the one place that reads the environment")]

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use super::machine::{FileType, Machine, Probe, ProbeOutput};
use crate::util::collect::CollectVec;
use crate::util::files::is_plain_path;
use crate::util::scratch::Scratch;
use crate::util::sort;
use crate::util::text;
use crate::util::{paths, process};

/// The most that is read from one file.
const MAX_BYTES: u64 = 4 << 20;

/// The machine that this process runs on.
#[derive(Clone, Copy, Debug)]
pub struct System;

/// The job limit that Cargo or make shares with this process.
pub fn jobserver() -> Option<jobserver::Client> {
    static CLIENT: OnceLock<Option<jobserver::Client>> = OnceLock::new();
    // SAFETY: the descriptors named in the environment are the parent's to give. They are checked
    // to be pipes, taken once, and never closed, since the client lives as long as the process.
    CLIENT.get_or_init(|| unsafe { jobserver::Client::from_env_ext(true) }.client.ok()).clone()
}

impl Machine for System {
    fn var(&self, name: &str) -> Option<OsString> {
        env::var_os(name)
    }

    fn file_type(&self, path: &Path) -> Option<FileType> {
        let metadata = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let runs = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
        #[cfg(not(unix))]
        let runs = true;
        Some(match (metadata.is_dir(), runs) {
            (true, _) => FileType::Folder,
            (false, true) => FileType::Program,
            (false, false) => FileType::File,
        })
    }

    fn read(&self, path: &Path) -> Option<String> {
        Some(read_text(&mut fs::File::open(path).ok()?))
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect_vec();
        sort::all(&mut paths);
        paths
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        Some(paths::for_tools(&paths::real(path)?))
    }

    fn run(&self, probe: &Probe<'_>) -> io::Result<ProbeOutput> {
        let mut command = Command::new(probe.program);
        command.args(probe.args).envs(probe.env.iter().cloned());
        command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
        // nvcc's device query would hide GPUs that the build should cover.
        command.env_remove("CUDA_VISIBLE_DEVICES");
        process::set_temp_dir(command.env("LC_ALL", "C"), &self.temp_dir());
        let Some(file) = probe.writes else {
            return run_for(command, probe.timeout);
        };
        let folder = Scratch::new(&self.temp_dir()).map_err(io::Error::other)?;
        fs::write(folder.path().join("empty.ii"), "")?;
        command.current_dir(folder.path());
        let output = run_for(command, probe.timeout)?;
        Ok(ProbeOutput {
            stdout: self.read(&folder.path().join(file)).unwrap_or_default(),
            ..output
        })
    }

    fn msvc(&self, target: &str) -> Option<(PathBuf, Vec<(String, String)>)> {
        let tool = cc::windows_registry::find_tool(target, "cl.exe")?;
        let text = |value: &std::ffi::OsStr| value.to_string_lossy().into_owned();
        let env = tool.get_envs().map(|(name, value)| (text(name), text(value))).collect_vec();
        Some((tool.path().to_owned(), env))
    }

    fn triple(&self) -> String {
        let system = match env::consts::OS {
            "windows" => "pc-windows-msvc",
            "macos" => "apple-darwin",
            _ => "unknown-linux-gnu",
        };
        format!("{}-{system}", env::consts::ARCH)
    }

    fn current_dir(&self) -> PathBuf {
        paths::plain(env::current_dir().unwrap_or_default())
    }

    fn temp_dir(&self) -> PathBuf {
        let usual = env::temp_dir();
        #[cfg(windows)]
        {
            // Every user can make a private folder in the last.
            let of_system = env::var_os("SystemRoot").map(|root| Path::new(&root).join("Temp"));
            let all = [Some(usual.clone()), crate::util::windows::short_path(&usual), of_system];
            let fits =
                |it: &PathBuf| is_plain_path(it) && it.as_os_str().len() < 100 && it.is_dir();
            let fit = all.into_iter().flatten().find(fits).unwrap_or(usual);
            fit.components().collect()
        }
        #[cfg(not(windows))]
        {
            // nvcc hands its temporary paths to a shell, and the compilers report real ones.
            let real = |path: &Path| path.canonicalize().ok().filter(|real| is_plain_path(real));
            let fit = real(&usual).filter(|real| usual.is_absolute() && real.is_dir());
            fit.or_else(|| real("/tmp".as_ref())).unwrap_or_else(|| "/tmp".into())
        }
    }

    fn cores(&self) -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }
}

fn read_text(source: &mut dyn Read) -> String {
    let mut bytes = Vec::new();
    // Whatever arrived before an error is still the best answer.
    let _ = source.take(MAX_BYTES).read_to_end(&mut bytes);
    text::from_bytes(bytes)
}

fn run_for(mut command: Command, timeout: Duration) -> io::Result<ProbeOutput> {
    let ran = process::output_within(&mut command, timeout)?;
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(text::from_tool);
    Ok(ProbeOutput { success: ran.status.success(), stdout, stderr })
}

#[cfg(all(test, unix))]
#[test]
fn a_program_that_hangs_is_given_up() {
    for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
        let args = ["-c", script];
        let probe =
            Probe { timeout: Duration::from_millis(50), ..Probe::new("sh".as_ref(), &args) };
        assert_eq!(System.run(&probe).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
    let output =
        System.run(&Probe::new("sh".as_ref(), &["-c", "echo a; echo b >&2; exit 1"])).unwrap();
    assert_eq!((output.success, output.text().as_str()), (false, "a\nb\n"));
}
