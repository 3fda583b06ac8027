//! Each wrapped call's line in the file that `cubuild exec` makes its summary from.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::arch::Image;

/// How a source was built.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum How {
    /// Every step came from the cache.
    Cached,
    /// At least one step ran.
    Compiled,
    /// nvcc was called as it is, for this reason.
    Plain(String),
    /// It did not compile.
    Failed,
}

/// One CUDA source of one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Its path.
    pub source: String,
    /// How it was built.
    pub how: How,
    /// Whether its architectures are the plan's, not the project's.
    pub is_planned: bool,
    /// Whether the call makes one cubin or PTX file, so that other GPUs may have calls of their own.
    pub is_for_one_arch: bool,
    images: Vec<String>,
}

impl Record {
    /// `images` is empty where the flags do not say what it was built for.
    pub fn new(source: &str, how: How, is_planned: bool, images: &[Image]) -> Self {
        let images = images.iter().map(Image::to_string).collect();
        Self { source: source.to_owned(), how, is_planned, is_for_one_arch: false, images }
    }

    /// What it was built for, if that is known.
    pub fn images(&self) -> Vec<Image> {
        self.images.iter().filter_map(|image| image.parse().ok()).collect()
    }

    /// A build does not fail for its summary's sake.
    pub fn append_to(&self, log: &Path) {
        let line = serde_json::to_string(self).unwrap_or_default() + "\n";
        let file = fs::File::options().append(true).open(log);
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }
}

/// The records in `log`.
pub fn records(log: &Path) -> Vec<Record> {
    let text = fs::read_to_string(log).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
