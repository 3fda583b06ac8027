//! The machine, read once through [`Machine`] into [`Facts`]. Nothing else reads the environment.

mod ancestry;
mod cargo;
mod compiler_flags;
pub mod components;
mod external;
mod facts;
#[cfg(test)]
pub(crate) mod fake;
mod gpu;
mod host;
mod jetson;
mod machine;
pub mod memory;
mod path_search;
mod reader;
#[cfg(feature = "cli")]
pub mod saved;
mod search;
mod system;
#[cfg(test)]
mod tests;
mod toolkit;
mod variables;

pub use ancestry::{LOG_VARIABLE, build_of, build_with_log};
pub use cargo::CargoFacts;
pub use compiler_flags::compiler_flags;
pub use external::External;
pub use facts::{Candidate, Facts};
pub use gpu::Gpus;
pub use host::{Family, HostCompiler};
pub use machine::{FileType, Machine, Probe, ProbeOutput};
pub use reader::Reader;
pub use search::Origin;
pub use system::{System, jobserver};
pub use toolkit::{Stage, Toolkit, examine_ptxas};
pub use variables::{GitVariables, Given, IN_STEP_VARIABLE, Variable, Variables, home};
