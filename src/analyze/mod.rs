//! Runs what `abi` needs, as an observer of `compile`.

mod dialect;
mod examine;
mod observer;
mod passes;
mod tools;

pub use observer::{Analysis, Analyzer, Wanted};
