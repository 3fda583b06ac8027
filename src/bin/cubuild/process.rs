//! Standing in for a child process: its signals and its way of ending are this one's.

use std::io;
use std::process::{Child, ExitCode, ExitStatus};

/// Waits for `child`, and hands on each signal that another process sends to this one. The
/// terminal's own signals reach the child by themselves.
#[cfg(unix)]
pub fn wait_with_signals(child: &mut Child) -> io::Result<ExitStatus> {
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    let wanted = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(wanted)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // Only what the kernel sends has a positive code.
        for signal in signals.wait().filter(|signal| signal.si_code <= 0) {
            // SAFETY: `kill` touches no memory, and the child's id is its own until it is waited for.
            unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
        }
    }
}

#[cfg(not(unix))]
pub fn wait_with_signals(child: &mut Child) -> io::Result<ExitStatus> {
    child.wait()
}

/// Dies by the signal that ended a child, or else returns its exit code.
pub fn end_as(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
