//! [`Build`]: a crate's settings, and the way from them to its products.

mod build;
mod checking;
mod choice;
mod compile_commands;
mod destination;
mod experiments;
mod flags;
mod git;
mod host_api;
mod interface;
mod ledger;
mod linking;
#[cfg(feature = "config")]
mod manifest;
mod msvc_flags;
mod outputs;
mod pattern;
mod pipeline;
mod prebuilt;
mod publish;
mod request;
mod settings;
mod shared_inputs;
mod signatures_file;
mod source;
mod units;

pub use build::Build;
pub use checking::{Checked, check};
pub use destination::Destination;
pub use git::git_dependency;
pub use outputs::Built;
pub use pipeline::{Options, Pipeline};
pub use publish::produce;
pub use source::Source;
pub use units::check_sources;
