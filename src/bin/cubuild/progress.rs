//! Shows a build's wait on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cubuild::internals::detect::{Machine, System};
use cubuild::internals::running::{self, Claim, now};

use crate::status::Summary;

const REDRAW: Duration = Duration::from_millis(200);
const BETWEEN_LINES: Duration = Duration::from_secs(30);
const BAR: u64 = 20;

/// Whose steps are shown.
pub enum Of {
    /// This process's. It prints nothing meanwhile, so the bar has the cursor's line.
    ThisProcess,
    /// Those of the build with this word. Its own output scrolls above a bar in the last row.
    Build(String),
}

/// The display ends when this is dropped.
pub struct Display(Option<(Sender<()>, JoinHandle<()>)>);

impl Display {
    pub fn start(home: Option<PathBuf>, of: Of) -> Self {
        let (stop, stopped) = mpsc::channel();
        let can_draw =
            io::stderr().is_terminal() && System.var("TERM").is_none_or(|it| it != "dumb");
        let Some(home) = home else { return Self(None) };
        let show = move || {
            let (mut screen, mut last) = (Screen::default(), Instant::now());
            while stopped.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                if !can_draw && last.elapsed() < BETWEEN_LINES {
                    continue;
                }
                let mut claims = running::claims(&home);
                claims.retain(|claim| match &of {
                    Of::ThisProcess => claim.process == u64::from(std::process::id()),
                    Of::Build(build) => claim.build == *build,
                });
                if can_draw {
                    print(&screen.draw(&of, &claims, terminal_size()));
                } else if !claims.is_empty() {
                    print(&format!("cubuild: {}\n", line(&claims, false)));
                    last = Instant::now();
                }
            }
            print(&screen.clear());
        };
        Self(thread::Builder::new().spawn(show).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// One write, so that the command's output cannot cut into an escape sequence.
fn print(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn line(claims: &[Claim], with_bar: bool) -> String {
    let summary = Summary::of(claims, now());
    let filled = (summary.done * BAR / summary.total.max(1)).min(BAR) as usize;
    let bar = format!("[{:<width$}] ", "=".repeat(filled), width = BAR as usize);
    let mut sources: Vec<&str> = Vec::new();
    for claim in claims.iter().filter(|claim| claim.is_running()) {
        let name = claim.source.rsplit(['/', '\\']).next().unwrap_or_default();
        sources.extend((!sources.contains(&name)).then_some(name));
    }
    let waiting = match claims.iter().filter(|claim| !claim.is_running()).count() {
        0 => String::new(),
        count => format!(", {count} held back by memory or CUBUILD_JOBS"),
    };
    let sources =
        if sources.is_empty() { String::new() } else { format!(": {}", sources.join(", ")) };
    format!("{}{}{waiting}{sources}", if with_bar { &bar } else { "" }, summary.text())
}

/// What has been done to the terminal.
#[derive(Default)]
struct Screen {
    has_line: bool,
    /// The row that is kept out of scrolling.
    footer: Option<u16>,
}

impl Screen {
    fn draw(&mut self, of: &Of, claims: &[Claim], (rows, columns): (u16, u16)) -> String {
        let text = if claims.is_empty() { String::new() } else { line(claims, true) };
        // A wide character takes two columns, and a line that wraps cannot be redrawn.
        let mut width = 0;
        let fits = |c: &char| {
            width += if c.is_ascii() { 1 } else { 2 };
            width < columns
        };
        let text: String = text.chars().take_while(fits).collect();
        match of {
            _ if text.is_empty() && self.footer.is_none() => String::new(),
            Of::ThisProcess => {
                self.has_line = true;
                format!("\r{text}\x1b[K")
            }
            Of::Build(_) if rows < 3 => self.clear(),
            Of::Build(_) => {
                // An index makes room and keeps the column. Setting the region moves the cursor.
                let region = match self.footer.replace(rows) == Some(rows) {
                    true => String::new(),
                    false => format!("\x1b7\x1b[r\x1b8\x1bD\x1b[A\x1b7\x1b[1;{}r\x1b8", rows - 1),
                };
                format!("{region}\x1b7\x1b[{rows};1H\x1b[0m{text}\x1b[K\x1b8")
            }
        }
    }

    fn clear(&mut self) -> String {
        match self.footer.take() {
            Some(row) => format!("\x1b7\x1b[r\x1b[{row};1H\x1b[K\x1b8"),
            None if self.has_line => "\r\x1b[K".to_owned(),
            None => String::new(),
        }
    }
}

/// Rows and columns. With no answer there are no rows, so no row is set aside.
fn terminal_size() -> (u16, u16) {
    #[cfg(unix)]
    {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: this request writes one `winsize`.
        if unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &mut size) } == 0
            && size.ws_col > 0
        {
            return (size.ws_row, size.ws_col);
        }
    }
    (0, 80)
}
