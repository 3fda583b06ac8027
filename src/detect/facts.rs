//! All that detection finds, and the order in which it looks.

use std::path::PathBuf;

use super::cargo::CargoFacts;
use super::components::Component;
use super::external::{self, Beside};
use super::gpu::Gpus;
use super::host;
use super::machine::{Machine, Probe};
use super::reader::Reader;
use super::search::{self, Origin};
use super::toolkit::{self, Toolkit};
use super::variables::{Given, Variables};
use crate::error::Result;
use crate::util::text::unwrapped;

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
    /// The `cubuild` command, if a build script finds one that can wrap nvcc.
    pub wrapper: Option<PathBuf>,
    /// The variables whose change could change these facts.
    pub consulted: Vec<String>,
}

/// An nvcc that the search found, or that a variable names.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct Candidate {
    /// The path as it was found.
    pub nvcc: PathBuf,
    /// How it was found.
    pub origin: Origin,
    /// What it is, or why it does not work.
    pub toolkit: Result<Toolkit>,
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

    /// Reads a crate's own variable for the list.
    pub fn add_list(&mut self, machine: &dyn Machine, name: &str) -> Result<()> {
        let reader = Reader::new(machine);
        self.variables.add_list(&reader, name)?;
        self.consulted.extend(reader.consulted());
        Ok(())
    }

    /// Finds, for each toolkit, those of `libraries` that come apart from it.
    pub fn find_externals(&mut self, machine: &dyn Machine, libraries: &[String]) -> Result<()> {
        let reader = Reader::new(machine);
        let is_linked = |part: &&Component| {
            libraries
                .iter()
                .any(|name| Component::external_with_file(unwrapped(name)) == Some(part))
        };
        for component in Component::externals().filter(is_linked) {
            for toolkit in self.candidates.iter_mut().flat_map(|it| &mut it.toolkit) {
                let Toolkit { root, include, lib, .. } = &*toolkit;
                let found = external::find(
                    &reader,
                    component,
                    &Beside { major: toolkit.version().major(), root, include, lib },
                    &self.cargo,
                )?;
                let header = component.header().unwrap_or_default();
                toolkit.watch.extend(found.iter().map(|found| found.include.join(header)));
                toolkit.externals.extend(found);
            }
        }
        self.consulted.extend(reader.consulted());
        Ok(())
    }

    /// Finds the GPUs, then examines one toolkit after another until the facts are `enough`.
    pub fn complete(
        &mut self,
        machine: &dyn Machine,
        given: &Given,
        enough: &dyn Fn(&Self) -> bool,
    ) -> Result<()> {
        let reader = Reader::new(machine);
        self.gpus = Gpus::detect(machine, given);
        let in_script = self.cargo.package != "-";
        // The first release's command is no wrapper, and has no `exec` either.
        let wraps = |command: &PathBuf| {
            machine.run(&Probe::new(command, &["help", "exec"])).is_ok_and(|ran| ran.success)
        };
        self.wrapper = reader.which("cubuild").filter(|it| in_script && wraps(it));
        let compilers = host::Search::new(&reader, &self.cargo, &self.variables, given)?;
        // The preferred compiler keeps its own error.
        reader.take_timeouts();
        for (nvcc, origin) in search::places(&reader, self.variables.home.as_deref())? {
            let real = machine.real_path(&nvcc);
            let seen = |other: &Candidate| machine.real_path(&other.nvcc) == real;
            if real.is_some() && self.candidates.iter().any(seen) {
                continue;
            }
            let toolkit =
                toolkit::examine(&reader, &nvcc, &self.cargo, &self.variables, &compilers);
            let toolkit = reader.check_timeouts().and(toolkit);
            if let Ok(toolkit) = &toolkit {
                self.gpus.ask_toolkit(&reader, &toolkit.bin);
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
