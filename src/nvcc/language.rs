//! What a source is written in.

use std::path::Path;

/// What a source is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Cuda,
    Cxx,
    C,
    Ptx,
}

impl Language {
    /// The language that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        match &*extension.to_ascii_lowercase() {
            "cu" => Some(Self::Cuda),
            "cpp" | "cc" | "cxx" | "c++" => Some(Self::Cxx),
            "c" => Some(if extension == "C" { Self::Cxx } else { Self::C }),
            "ptx" => Some(Self::Ptx),
            _ => None,
        }
    }

    /// The extension that tells nvcc so.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::Cxx => "cpp",
            Self::C => "c",
            Self::Ptx => "ptx",
        }
    }

    /// Whether such a source holds device code.
    pub fn is_device(self) -> bool {
        matches!(self, Self::Cuda | Self::Ptx)
    }
}
