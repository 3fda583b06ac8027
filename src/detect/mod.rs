//! The machine, read once through [`Machine`] into [`Facts`]. Nothing else reads the environment.

mod cargo;
pub mod components;
#[cfg(test)]
pub(crate) mod fake;
mod gpu;
mod host;
mod jetson;
mod machine;
#[cfg(feature = "cli")]
pub mod saved;
mod search;
mod system;
#[cfg(test)]
mod tests;
mod toolkit;
mod variables;

pub use cargo::CargoFacts;
pub use gpu::{Gpu, Gpus};
pub use host::{Family, HostCompiler};
pub use machine::{Kind, Machine, Output, Probe};
pub use search::{Origin, installed_toolkits};
pub use system::{System, jobserver};
pub use toolkit::{Stage, Toolkit, examine_ptxas};
pub use variables::{Variable, Variables, home};

use std::path::PathBuf;

use crate::arch::{Capability, Version};
use crate::error::Result;
use machine::Reader;

/// Everything that planning and compiling know about the machine.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// What the environment asks for.
    pub variables: Variables,
    /// What Cargo says of the build, or the defaults outside Cargo.
    pub cargo: CargoFacts,
    /// The GPUs and their driver.
    pub gpus: Gpus,
    /// Toolkits in order of preference, as far as the search went.
    pub candidates: Vec<Candidate>,
    /// The variables whose change could change these facts.
    pub consulted: Vec<String>,
}

/// An nvcc that the search found, or that a variable names.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "config", derive(serde::Serialize, serde::Deserialize))]
pub struct Candidate {
    /// The path as it was found.
    pub nvcc: PathBuf,
    /// How it was found.
    pub origin: Origin,
    /// What it is, or why it does not work.
    pub toolkit: Result<Toolkit>,
}

/// Values that the caller supplies instead of detection.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The GPUs. With these, the real driver is not asked either.
    pub gpus: Option<Vec<Capability>>,
    /// The newest CUDA release that the driver supports.
    pub driver: Option<Version>,
    /// The host compiler that a `-ccbin` flag names.
    pub host_compiler: Option<String>,
}

/// The GPUs and their driver, as far as they can be found with no toolkit.
pub fn gpus(machine: &dyn Machine, given: &Given) -> Gpus {
    gpu::detect(&Reader::new(machine), given)
}

impl Facts {
    /// Reads the variables alone, which is all that a skipped build needs.
    pub fn begin(machine: &dyn Machine) -> Result<Self> {
        let reader = Reader::new(machine);
        Ok(Self {
            variables: Variables::read(&reader)?,
            cargo: CargoFacts::read(&reader)?,
            consulted: reader.consulted(),
            ..Self::default()
        })
    }

    /// Finds the GPUs, then examines one toolkit after another until the facts are `enough`.
    pub fn complete(
        &mut self,
        machine: &dyn Machine,
        given: &Given,
        enough: &dyn Fn(&Self) -> bool,
    ) -> Result<()> {
        let reader = Reader::new(machine);
        self.gpus = gpu::detect(&reader, given);
        let compilers = host::Search::new(&reader, &self.cargo, &self.variables, given)?;
        for (nvcc, origin) in search::places(&reader, self.variables.home.as_deref())? {
            let real = machine.real_path(&nvcc);
            let seen = |other: &Candidate| machine.real_path(&other.nvcc) == real;
            if real.is_some() && self.candidates.iter().any(seen) {
                continue;
            }
            let toolkit = toolkit::examine(&reader, &nvcc, self, &compilers);
            if let Ok(toolkit) = &toolkit {
                self.gpus.ask_toolkit(&reader, toolkit);
            }
            self.candidates.push(Candidate { nvcc, origin, toolkit });
            if enough(self) {
                break;
            }
        }
        self.consulted.extend(reader.consulted());
        Ok(())
    }
}
