//! The nvcc wrapper: another build system's call of nvcc, run through cubuild's steps and cache.
//! What it gives is what nvcc would give. Start at `run`.

mod archs;
mod call;
mod depfile;
mod file_names;
mod hints;
mod link;
mod log;
mod machine;
mod observer;
mod paths;
mod plain;
mod run;
mod setup;
mod steps;

pub use archs::Archs;
pub use log::{How, Record, records};
pub use machine::ForToolkit;
pub use run::{Outcome, run};
pub use setup::Setup;
