//! Typed launchers: Rust that loads each source's code and launches its kernels through cudarc or cust.

mod generate;
mod kernels;
mod names;
mod records;
mod settings;
#[cfg(test)]
mod tests;
mod types;
// Never compiled here; named so that rustfmt finds it.
#[cfg(any())]
mod runtime;

pub use generate::generate;
pub use settings::{Binding, Launchers, SourceModule};
