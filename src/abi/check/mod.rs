//! Finds what differs between nvcc's passes over one source, and the `#if` behind it. Pure.
//!
//! Errors come from what the compiler made of each pass: see [`mismatch`]. The sources are read
//! only to say where a difference comes from, and whether it is the architecture's.

mod allow;
mod blame;
mod condition;
mod difference;
mod draft;
mod examine;
mod finding;
mod guards;
mod hidden;
mod host_branch;
mod layout;
mod level;
mod mismatch;
mod overloads;
mod spelling;
mod stored;
#[cfg(test)]
pub mod tests;
mod users;
mod values;

pub use allow::Allowances;
pub use examine::{
    Pass, agree, compare_compilers, examine, lacks_launches, launched_elsewhere, may_disagree,
};
pub use finding::{Finding, FindingKind};
pub use guards::Project;
pub use hidden::{hidden_names, may_be_hidden};
pub use level::Check;
pub use spelling::Spellings;
pub use stored::Outcome;
