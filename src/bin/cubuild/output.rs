//! What the commands print.

use std::io::{self, Write};
use std::process::ExitCode;

use cubuild::internals::plan::GET_CUBUILD;
use cubuild::{Error, Result};

/// What a command has to print, and whether all is well.
pub struct Answer {
    pub text: String,
    pub success: bool,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, success: true }
    }
}

pub fn print(answer: Answer) -> Result<ExitCode> {
    match io::stdout().write_all(answer.text.as_bytes()) {
        // A reader such as `head` has seen enough.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print: {cause}")))
        }
        _ => Ok(if answer.success { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

/// A JSON value as a command's whole output.
pub fn json_text(value: &serde_json::Value) -> String {
    format!("{value:#}\n")
}

/// An error without the hint on how to get this very command.
pub fn error_text(error: &Error) -> String {
    error.to_string().replace(&format!("\n  hint: {GET_CUBUILD}"), "")
}
