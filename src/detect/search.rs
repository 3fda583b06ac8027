//! Where toolkits are looked for, in order of preference.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};

use super::reader::Reader;
use crate::error::Result;
use crate::util::collect::CollectVec;
use crate::util::sort;

const NVCC_VARIABLES: [&str; 3] = ["CUBUILD_NVCC", "NVCC", "CUDACXX"];
const ROOT_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];
pub(super) const ENVIRONMENT_VARIABLES: [&str; 2] = ["CONDA_PREFIX", "VIRTUAL_ENV"];

/// Toolkit roots. A `*` stands for the rest of a folder's name.
const USUAL_ROOTS: [&str; 7] = [
    "/usr/local/cuda*",
    "/opt/cuda*",
    "/opt/nvidia/hpc_sdk/Linux_*/*/cuda/*",
    "/usr/lib/cuda",
    "/usr",
    "/run/current-system/sw",
    "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v*",
];

/// Toolkit roots inside a conda or Python environment.
const ENVIRONMENT_ROOTS: [&str; 4] =
    ["", "Library", "lib/python*/site-packages/nvidia/cu*", "Lib/site-packages/nvidia/cu*"];

/// How a toolkit was found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "cli", serde(rename_all = "snake_case"))]
pub enum Origin {
    /// This variable names it, so no other toolkit is used.
    Variable(String),
    /// It is on PATH.
    Path,
    /// It is in the conda or Python environment that this variable names.
    Environment(String),
    /// It is where installers put it.
    UsualFolder,
    /// `cubuild toolkit install` put it there.
    Installed,
}

impl Origin {
    /// The variables that led to this choice, beyond those that are always tracked.
    /// PATH differs between an editor and a terminal, so it counts only when it chose.
    pub fn deciding_variables(&self) -> &'static [&'static str] {
        match self {
            Self::Variable(_) => &[],
            Self::Path => &["PATH"],
            _ => &ENVIRONMENT_VARIABLES,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) | Self::Environment(name) => write!(f, "from {name}"),
            Self::Path => f.write_str("from PATH"),
            Self::UsualFolder => f.write_str("in a usual folder"),
            Self::Installed => f.write_str("installed by cubuild"),
        }
    }
}

/// Every nvcc worth examining. The one that a variable names is listed even if it is missing.
pub(super) fn places(reader: &Reader<'_>, home: Option<&Path>) -> Result<Vec<(PathBuf, Origin)>> {
    let mut places: Vec<(PathBuf, Origin)> = named(reader)?.into_iter().collect_vec();
    let mut add = |roots: Vec<PathBuf>, origin: Origin| {
        let found = roots.iter().filter_map(|root| reader.program_in(&root.join("bin"), "nvcc"));
        places.extend(found.map(|nvcc| (nvcc, origin.clone())));
    };
    for name in ENVIRONMENT_VARIABLES {
        if let Some(prefix) = reader.untracked(name) {
            let roots = ENVIRONMENT_ROOTS.iter().flat_map(|root| expand(reader, &prefix, root));
            add(roots.collect_vec(), Origin::Environment(name.to_owned()));
        }
    }
    let mut usual: Vec<PathBuf> =
        USUAL_ROOTS.iter().flat_map(|root| expand(reader, "", root)).collect_vec();
    // Among links to one toolkit the first stays first, so `/usr/local/cuda` is the one tracked.
    sort::by_key(&mut usual, |root| {
        Reverse(numbers_in(&reader.real_path(root).unwrap_or_default()))
    });
    add(usual, Origin::UsualFolder);
    add(home.map(|home| installed_toolkits(reader, home)).unwrap_or_default(), Origin::Installed);

    let on_path = reader.which_all("nvcc".as_ref()).into_iter();
    let after_named = places.iter().take_while(|(_, o)| matches!(o, Origin::Variable(_))).count();
    places.splice(after_named..after_named, on_path.map(|nvcc| (nvcc, Origin::Path)));
    Ok(places)
}

/// The roots of the fully installed toolkits in `home`, newest first.
fn installed_toolkits(reader: &Reader<'_>, home: &Path) -> Vec<PathBuf> {
    let mut roots = reader.list(&home.join("toolkits"));
    // The installer writes this file last.
    roots.retain(|root| reader.exists(&root.join("cubuild-toolkit")));
    sort::by_key(&mut roots, |root| Reverse(numbers_in(root)));
    roots
}

fn named(reader: &Reader<'_>) -> Result<Option<(PathBuf, Origin)>> {
    for name in NVCC_VARIABLES.into_iter().chain(ROOT_VARIABLES) {
        let Some(path) = reader.path(name)? else { continue };
        let folder = reader.current_dir().join(&path);
        let nvcc = if ROOT_VARIABLES.contains(&name) || reader.is_folder(&folder) {
            let bin = folder.join("bin");
            // conda's activation points these variables at `targets/x86_64-linux`.
            let in_root = reader.program_in(&bin, "nvcc");
            in_root.or_else(|| reader.program_in(&folder, "nvcc")).unwrap_or(bin.join("nvcc"))
        } else {
            if path.components().count() == 1 {
                reader.text("PATH")?;
            }
            reader.which(&path).unwrap_or(path)
        };
        return Ok(Some((nvcc, Origin::Variable(name.to_owned()))));
    }
    Ok(None)
}

pub(super) fn expand(reader: &Reader<'_>, base: &str, pattern: &str) -> Vec<PathBuf> {
    let start = if pattern.starts_with('/') { "/" } else { base };
    let mut paths = vec![PathBuf::from(start)];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        paths = match part.strip_suffix('*') {
            // `C:` alone would mean that drive's current folder.
            None if part.ends_with(':') => vec![PathBuf::from(format!("{part}/"))],
            None => paths.into_iter().map(|path| path.join(part)).collect_vec(),
            Some(prefix) => {
                let starts = |path: &PathBuf| {
                    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
                };
                paths.iter().flat_map(|path| reader.list(path)).filter(starts).collect_vec()
            }
        };
    }
    paths
}

/// The version in a folder's name, so that `v13.0` sorts above `v9.2`.
fn numbers_in(root: &Path) -> Vec<u32> {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect_vec()
}
