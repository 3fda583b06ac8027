//! Ends a build's tools when the build is killed.
//!
//! No handler runs on SIGKILL, and a library should install none. So the tools join the process
//! group of a shell that waits on a pipe from this process, and kills the group if it breaks.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// SIGTERM comes first, so that each tool can remove its half-written output.
const SCRIPT: &str = r#"trap '' TERM HUP INT; read -r _ || { kill -TERM 0; sleep 0.2; rm -rf -- "$1"; kill -KILL 0; }"#;

#[derive(Debug)]
pub struct Watchdog(Option<Child>);

impl Watchdog {
    /// If this process dies before the value is dropped, `scratch` is removed too.
    pub fn start(scratch: &Path) -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "cubuild-watchdog"]).arg(scratch);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        join_group(&mut shell, 0);
        Self(cfg!(unix).then(|| shell.spawn().ok()).flatten())
    }

    /// Puts `command`, and all that it starts, under watch.
    pub fn adopt(&self, command: &mut Command) {
        if let Some(shell) = &self.0 {
            join_group(command, shell.id());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
            let _ = shell.wait();
        }
    }
}

/// Group 0 is a new one.
fn join_group(command: &mut Command, group: u32) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, group as i32);
    #[cfg(not(unix))]
    let _ = (command, group);
}
