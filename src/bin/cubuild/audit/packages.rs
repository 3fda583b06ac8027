//! Which ptxas Triton, PyTorch and JAX would run, by each one's own rules.

use std::ops::Range;
use std::path::{Path, PathBuf};

use cubuild::internals::arch::Target;
use cubuild::internals::detect::{Reader, Stage, examine_ptxas};
use cubuild::{Capability, Version};

use super::python::{self, Python};
use crate::pattern::groups;

const EVERY_GPU: Range<u32> = 0..u32::MAX;

/// One ptxas, as one package uses it.
pub struct Assembler {
    pub package: &'static str,
    pub package_version: Option<String>,
    pub stage: Stage,
    pub targets: Vec<Target>,
    /// How it was chosen.
    pub origin: String,
    /// The variable that replaces it.
    pub variable: &'static str,
    /// The capabilities for which the package runs this one.
    pub serves: Range<u32>,
    /// The newest CUDA major that the package can work with.
    pub newest_major: u16,
    /// A value of the variable that names no ptxas, which the package passes over in silence.
    pub ignored: Option<PathBuf>,
}

impl Assembler {
    pub fn is_used_for(&self, gpu: Capability) -> bool {
        self.serves.contains(&gpu.number())
    }

    pub fn knows(&self, gpu: Capability) -> bool {
        self.targets.contains(&Target::plain(gpu))
    }
}

pub fn assemblers(reader: &Reader<'_>, python: &Python) -> Vec<Assembler> {
    let package = |name, module| {
        let folder = python.folders(module).next()?;
        Some(Package { reader, name, version: python::version(reader, &folder), folder })
    };
    let mut found = Vec::new();
    if let Some(triton) = package("Triton", "triton") {
        let rules = TritonRules::read(reader, &triton.folder);
        found.extend(triton.triton(&rules));
        // PyTorch uses its own only by handing it to Triton.
        found.extend(package("PyTorch", "torch").and_then(|torch| torch.torch(&rules)));
    }
    found.extend(package("JAX", "jax").and_then(|jax| jax.jax(python)));
    found
}

/// What differs between Triton's releases is read from the installed one.
#[derive(Debug, PartialEq, Eq)]
struct TritonRules {
    /// The first capability that goes to `ptxas-blackwell`: 100 in 3.6, and 90 in 3.9.
    second_from: u32,
    newest_major: u16,
}

impl TritonRules {
    fn read(reader: &Reader<'_>, folder: &Path) -> Self {
        Self::parse(&reader.read(&folder.join("backends/nvidia/compiler.py")).unwrap_or_default())
    }

    fn parse(source: &str) -> Self {
        let function = |pattern| groups(pattern, source).map_or("", |[body]| body);
        let chooser = function(r"(?s)def get_ptxas\((.*?)(?:\ndef |$)");
        let limit = groups(r"arch (?:>=|<) (\d+)", chooser).and_then(|[first]| first.parse().ok());
        let releases = function(r"(?s)def ptx_get_version\((.*?)(?:\ndef |$)");
        let stops_at_12 = releases.contains("major == 12") && !releases.contains(" 13");
        Self {
            second_from: limit.filter(|_| chooser.contains("blackwell")).unwrap_or(u32::MAX),
            newest_major: if stops_at_12 { 12 } else { u16::MAX },
        }
    }
}

struct Package<'a> {
    reader: &'a Reader<'a>,
    name: &'static str,
    version: Option<String>,
    folder: PathBuf,
}

impl Package<'_> {
    fn named_by(&self, variable: &str) -> Option<PathBuf> {
        self.reader.var(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    fn examine(&self, path: &Path, origin: &str, variable: &'static str) -> Option<Assembler> {
        let (stage, targets) = examine_ptxas(self.reader, path).ok()?;
        Some(Assembler {
            package: self.name,
            package_version: self.version.clone(),
            stage,
            targets,
            origin: origin.to_owned(),
            variable,
            serves: EVERY_GPU,
            newest_major: u16::MAX,
            ignored: None,
        })
    }

    fn triton(&self, rules: &TritonRules) -> Vec<Assembler> {
        let slots = [
            ("ptxas", "TRITON_PTXAS_PATH", 0..rules.second_from),
            ("ptxas-blackwell", "TRITON_PTXAS_BLACKWELL_PATH", rules.second_from..u32::MAX),
        ];
        let fill = |(name, variable, serves): (&str, &'static str, Range<u32>)| {
            // Triton 2 kept it in the second folder.
            let own = ["backends/nvidia/bin", "third_party/cuda/bin"]
                .map(|folder| self.folder.join(folder).join(name));
            let named = self.named_by(variable);
            let origin = format!("from {variable}");
            let given = named.as_ref().and_then(|path| self.examine(path, &origin, variable));
            let ignored = named.filter(|_| given.is_none());
            let found =
                given.or_else(|| own.iter().find_map(|p| self.examine(p, "its own", variable)))?;
            Some(Assembler { serves, newest_major: rules.newest_major, ignored, ..found })
        };
        slots.into_iter().filter(|(.., serves)| !serves.is_empty()).filter_map(fill).collect()
    }

    /// `torch.compile` sets Triton's first variable to its own ptxas, unless it is set already.
    fn torch(&self, rules: &TritonRules) -> Option<Assembler> {
        let variable = "TRITON_PTXAS_PATH";
        let own = self.folder.join("bin/ptxas");
        let found = self.examine(&own, "its own, for torch.compile", variable)?;
        let serves = if self.reader.var(variable).is_some() { 0..0 } else { 0..rules.second_from };
        Some(Assembler { serves, newest_major: rules.newest_major, ..found })
    }

    /// JAX names one root to XLA, which then tries PATH and a few usual folders.
    fn jax(&self, python: &Python) -> Option<Assembler> {
        const OLDEST: Version = Version::new(11, 8);
        let variable = "CUDA_ROOT";
        let is_plugin = |entry: &PathBuf| {
            entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with("jax_cuda"))
        };
        self.reader.list(self.folder.parent()?).into_iter().find(is_plugin)?;

        let wheels = |name: &str| -> Vec<PathBuf> {
            let roots = python.folders("nvidia").map(|folder| folder.join(name));
            roots.filter(|root| self.reader.exists(root)).collect()
        };
        let (named, origin) = match self.named_by(variable) {
            Some(root) => (vec![root], "from CUDA_ROOT"),
            None => {
                let first = ["cu13", "cuda_nvcc"].map(wheels).into_iter().find(|r| !r.is_empty());
                (first.unwrap_or_default(), "from NVIDIA's wheel")
            }
        };
        let usual = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from);
        let named = named.into_iter().map(|root| (root.join("bin"), origin));
        let on_path = self.reader.search_path().into_iter().map(|bin| (bin, "from PATH"));
        let usual = usual.into_iter().chain(wheels("cuda_nvcc"));
        named
            .chain(on_path)
            .chain(usual.map(|root| (root.join("bin"), "in a usual folder")))
            .filter_map(|(bin, origin)| self.examine(&bin.join("ptxas"), origin, variable))
            .find(|found| found.stage.version >= OLDEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tritons_rules_are_read_from_either_form() {
        let rules = |source: &str| {
            let TritonRules { second_from, newest_major } = TritonRules::parse(source);
            (second_from, newest_major)
        };
        let new = "def get_ptxas(arch):\n  if arch < 90: return a\n  return ptxas_blackwell";
        assert_eq!(rules(new), (90, u16::MAX));
        assert_eq!(rules("def get_ptxas(arch):\n  ptxas_blackwell if arch >= 100 else a").0, 100);
        let old =
            "def get_ptxas():\n  a\ndef ptx_get_version(v):\n  if major == 12: b\ndef c(): 13";
        assert_eq!(rules(old), (u32::MAX, 12));
        assert_eq!(rules(""), (u32::MAX, u16::MAX));
    }
}
