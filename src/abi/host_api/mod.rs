//! A library's `extern "C"` functions, as a C header and as Rust declarations. Pure.
//!
//! The outline of a source says which functions there are. Their types come from the compiler:
//! [`Probe`] adds questions to the host's text, and reads the answers. What cannot cross the
//! boundary exactly is left out, with the reason.

mod confirm;
mod ffi;
mod header;
mod merge;
mod names;
mod probe;
mod read;
mod rust;

pub use confirm::unconfirmed;
pub use header::{BANNER, header};
pub use merge::merge;
pub use names::aliases;
pub use probe::Probe;
pub use read::read;
pub use rust::{cpp_name, rust};

#[cfg(test)]
mod tests;
