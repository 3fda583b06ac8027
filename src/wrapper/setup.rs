//! What `cubuild exec` leaves in its toolkit folder for the calls of that folder's nvcc.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::archs::Archs;
use crate::error::{Error, Result};
use crate::util::files;

const FILE: &str = "cubuild-exec.json";
const FORMAT: u64 = 1;

/// It is a file, not a variable, so that a build folder configured under `exec` works without it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The real nvcc.
    pub nvcc: PathBuf,
    /// The plan's architectures.
    pub archs: Archs,
}

impl Setup {
    /// The folder with the same libraries as `lib64`, for linkers to search by default. CMake gives
    /// a program no run path to such a folder, nor to a `lib` beside it, which gcc searches too.
    pub const FOR_LINKERS: &str = "link/all";

    /// Writes it into `root`.
    pub fn save(&self, root: &Path) -> Result<()> {
        let setup = serde_json::to_value(self).map_err(|cause| Error::new(cause.to_string()))?;
        let file = serde_json::json!({ "format": FORMAT, "setup": setup });
        files::publish(&root.join(FILE), format!("{file:#}\n"))
    }

    /// The one in the folder whose `bin` holds `nvcc`, with that folder.
    pub fn beside(nvcc: &Path) -> Result<Option<(Self, PathBuf)>> {
        let Some(root) = nvcc.ancestors().nth(2).filter(|root| root.join(FILE).is_file()) else {
            return Ok(None);
        };
        let path = root.join(FILE);
        let file = serde_json::from_slice::<serde_json::Value>(&files::read(&path)?).ok();
        let setup = file.filter(|file| file["format"] == FORMAT);
        let setup =
            setup.and_then(|file| Self::deserialize(&file["setup"]).ok()).ok_or_else(|| {
                Error::new(format!("`{}` is damaged, or from a later cubuild", path.display()))
                    .hint("run the build under `cubuild exec` again, which writes it anew")
            })?;
        Ok(Some((setup, root.to_owned())))
    }
}
