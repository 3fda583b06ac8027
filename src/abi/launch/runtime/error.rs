//! The error of loading and launching.

use std::fmt;

/// The cause of an [`Error`], for programs that fall back or skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program was built without compiling its CUDA.
    Skipped,
    /// The machine has no working NVIDIA driver.
    NoDriver,
    /// The driver sees no such GPU.
    NoGpu,
    /// None of the built images runs on the GPU.
    NoImage,
    /// The code needs a newer driver.
    DriverTooOld,
    /// The code that the GPU runs lacks the kernel or variable.
    Missing,
    /// A launch or a copy is past a limit of the GPU, the kernel or the variable.
    Limit,
    /// The stream belongs to another context than the module.
    WrongContext,
    /// Any other failure of the driver.
    Driver,
}

/// Why a module cannot load or a kernel cannot launch, and how to fix it.
///
/// `Debug` prints the same text as `Display`, so `unwrap` gives advice too.
#[derive(Clone)]
pub struct Error(Box<Report>);

#[derive(Clone)]
struct Report {
    kind: ErrorKind,
    code: Option<u32>,
    message: String,
    details: Vec<(&'static str, String)>,
    hints: Vec<String>,
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the machine has no GPU to use, with or without a driver.
    pub fn is_no_gpu(&self) -> bool {
        matches!(self.0.kind, ErrorKind::NoDriver | ErrorKind::NoGpu)
    }

    /// The driver's `CUresult`, if it was the driver that refused.
    pub fn code(&self) -> Option<u32> {
        self.0.code
    }

    pub(super) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Report { kind, code: None, message, details: Vec::new(), hints: Vec::new() }))
    }

    pub(super) fn with_code(mut self, code: u32) -> Self {
        self.0.code = Some(code);
        self
    }

    pub(super) fn detail(mut self, label: &'static str, value: impl fmt::Display) -> Self {
        self.0.details.push((label, value.to_string()));
        self
    }

    pub(super) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        let width = self.0.details.iter().map(|(label, _)| label.len() + 1).max().unwrap_or(0);
        for (label, value) in &self.0.details {
            write!(f, "\n  {:width$} {value}", format!("{label}:"))?;
        }
        self.0.hints.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
