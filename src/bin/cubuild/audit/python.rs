//! The active Python, and where its packages are.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cubuild::internals::detect::{Probe, Reader};
use serde_json::Value;

use crate::pattern;

/// Asks where packages would be imported from without importing any, which takes seconds and can
/// crash. The current folder is dropped first, so that nothing in it is run.
const LOCATE: &str = "
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.util, json
specs = {name: importlib.util.find_spec(name) for name in sys.argv[1:]}
print(json.dumps({name: list(spec and spec.submodule_search_locations or []) for name, spec in specs.items()}))
";

pub struct Python {
    pub program: PathBuf,
    folders: Value,
}

impl Python {
    pub fn find(reader: &Reader<'_>) -> Option<Self> {
        let environment = reader.var("VIRTUAL_ENV").filter(|root| !root.is_empty());
        let own = environment
            .iter()
            .flat_map(|root| ["bin", "Scripts"].map(|bin| Path::new(root).join(bin)));
        let program = own.chain(reader.search_path()).find_map(|folder| {
            ["python3", "python"].iter().find_map(|name| reader.program_in(&folder, name))
        })?;
        let args = ["-c", LOCATE, "triton", "torch", "jax", "nvidia"];
        let probe = Probe { timeout: Duration::from_secs(10), ..Probe::new(&program, &args) };
        let answer = reader.run(&probe).ok()?.stdout;
        // Start-up hooks may print first.
        let folders = serde_json::from_str(answer.lines().last()?).ok()?;
        Some(Self { program, folders })
    }

    /// A package's folders. Only a namespace such as `nvidia` has several.
    pub fn folders(&self, package: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.folders[package].as_array().into_iter().flatten();
        folders.filter_map(Value::as_str).map(PathBuf::from)
    }
}

/// The version of the package in `folder`, from the record that its installer left beside it.
/// PyTorch's nightly builds install Triton as `pytorch_triton`.
pub fn version(reader: &Reader<'_>, folder: &Path) -> Option<String> {
    let package = folder.file_name()?.to_str()?;
    let record = pattern::compile(r"^(?:pytorch_)?([^-]+)-(.+)\.dist-info$");
    reader.list(folder.parent()?).iter().find_map(|entry| {
        let [name, version] = record.captures(entry.file_name()?.to_str()?)?.extract().1;
        (name == package).then(|| version.to_owned())
    })
}
