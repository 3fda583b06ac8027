//! Notices the CUDA runtime's headers of another release. Its structs change size between majors,
//! so such code links and then corrupts memory.

use std::fs;
use std::path::Path;

use super::workdir::Workdir;
use crate::arch::Version;
use crate::error::{Error, Result};

const HEADER: &str = "cuda_runtime_api.h";

/// Refuses another major's header among the files that were `read`, and warns of another minor's.
pub fn check(dir: &Workdir<'_>, read: &[String]) -> Result<()> {
    let job = dir.context.job;
    let (own, nvcc) = (job.toolkit.version(), job.toolkit.nvcc.path.display());
    for path in read.iter().filter(|path| path.ends_with(HEADER)) {
        let Ok(file) = job.checkout().join(path).canonicalize() else { continue };
        let is_own =
            |folder: &Path| folder.join(HEADER).canonicalize().is_ok_and(|own| own == file);
        let is_foreign = !job.toolkit.include.iter().any(|folder| is_own(folder));
        let text = is_foreign.then(|| fs::read_to_string(&file).ok()).flatten();
        let Some(other) = text.and_then(|text| release_of(&text)) else { continue };
        let mixed =
            format!("reads the runtime's headers of CUDA {other}, and is built with CUDA {own}");
        let fix = "take that header's folder out of the include folders, CPATH and CXXFLAGS: the toolkit's own is always searched";
        if other.major() != own.major() {
            let error = Error::new(format!("`{}` {mixed}", dir.unit.source));
            let error = error.detail("header", path).detail("toolkit", &nvcc).hint(fix);
            return Err(error.hint(format!("or set CUBUILD_NVCC to the nvcc of CUDA {other}")));
        }
        if other != own {
            dir.say(
                HEADER,
                format!("warning: this build {mixed}\n  header: {path}\n  hint: {fix}"),
            );
        }
    }
    Ok(())
}

/// Reads `#define CUDART_VERSION 12090`.
fn release_of(header: &str) -> Option<Version> {
    let number = header.lines().find_map(|line| {
        let rest = line.strip_prefix("#define")?.trim_start().strip_prefix("CUDART_VERSION")?;
        rest.split_whitespace().next()?.parse::<u16>().ok()
    })?;
    Some(Version::new(number / 1000, number % 1000 / 10))
}
