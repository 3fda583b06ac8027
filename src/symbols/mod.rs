//! Audits what an output's sources define and use, for faults that a linker passes over in silence
//! or reports without their cause. Each is a warning: the program may never use the code at fault.

mod audit;
mod definitions;
mod libraries;
mod nm;
mod runtimes;
pub mod variables;

pub use audit::{Archive, Audit};
