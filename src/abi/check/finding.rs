//! What the check found, as people and programs read it.

use std::fmt;

use crate::error::Error;

/// Fixes that fit better than their kind's.
pub const LIST_CAPTURES: &str = "list the lambda's captures, as in `[a, b]`: `[=]` captures what each \
    pass's body names, in the order in which it names them";
pub const ONE_ABI: &str = "the two compilers lay out the same text differently: take flags such as \
    `-fshort-enums`, `-fpack-struct` and `/Zp` off the host compiler, or state each size, as in `enum E : int`";
pub const ONE_VALUE: &str = "give it one value in every pass: host code gets the host pass's, and \
    device code the other";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Layout,
    Parameters,
    Symbol,
    MissingKernel,
    HiddenName,
    HostBranch,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    /// The `#if` that causes it, or failing that the declaration.
    pub place: Place,
    /// What each pass saw.
    pub message: String,
    pub details: Vec<(String, String)>,
    pub hints: Vec<String>,
    /// It counts only if another source launches this kernel.
    pub if_launched: Option<String>,
}

impl FindingKind {
    pub const ALL: [Self; 6] = [
        Self::Layout,
        Self::Parameters,
        Self::Symbol,
        Self::MissingKernel,
        Self::HiddenName,
        Self::HostBranch,
    ];

    /// As `cubuild: allow(...)` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Layout => "layout",
            Self::Parameters => "parameters",
            Self::Symbol => "symbol",
            Self::MissingKernel => "missing-kernel",
            Self::HiddenName => "hidden-name",
            Self::HostBranch => "host-branch",
        }
    }

    /// Proven, rather than suspicious.
    pub fn is_proven(self) -> bool {
        self != Self::HostBranch
    }

    pub(super) fn fix(self) -> &'static str {
        match self {
            Self::Layout => {
                "give the type the same members in every pass; keep `__CUDA_ARCH__` inside the \
                 bodies of device functions"
            }
            Self::Parameters => {
                "give the kernel the same parameters in every pass, and convert inside its body"
            }
            Self::Symbol => {
                "declare the variable alike in every pass, at the largest size that any needs"
            }
            Self::MissingKernel => {
                "define and launch the kernel in every pass, with the same template arguments, and \
                 move the `#if` into its body; or build the file only for GPUs that have what it \
                 needs, with `requires` or `min_arch`"
            }
            Self::HiddenName => {
                "remove the guard: every pass parses host and device functions alike, and needs \
                 every name in them; host code never reaches the GPU unless device code calls it"
            }
            Self::HostBranch => {
                "host code is compiled once, with `__CUDA_ARCH__` undefined; decide at run time with \
                 `cubuild::compiled_arch_for(capability)` from <cubuild/target.h>"
            }
        }
    }
}

impl Place {
    pub fn new((file, line): (&str, u32)) -> Self {
        Self { file: file.to_owned(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::util::text::one_line(&self.file), self.line)
    }
}

impl Finding {
    /// `error`, which is a compiler's, with this as its cause.
    pub fn add_to(&self, error: Error) -> Error {
        let guard = self.details.first().filter(|(label, _)| label == "guard");
        let guard = guard.map_or("this line".to_owned(), |(_, text)| format!("`{text}`"));
        error
            .hint(format!("{}: because of {guard}, {}", self.place, self.message))
            .hint(self.hints.first().map_or(self.kind.fix(), String::as_str))
    }

    /// In the form of every other message, to follow `error: ` or `warning: `.
    pub fn report(&self) -> Error {
        let report = Error::new(format!("{}: {}", self.place, self.message));
        let report =
            self.details.iter().fold(report, |report, (label, value)| report.detail(label, value));
        self.hints.iter().fold(report, Error::hint)
    }
}
