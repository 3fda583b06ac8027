//! Runs what `abi` needs, as an observer of `compile`.

mod examine;
mod extra_steps;
mod interface;
mod observer;

pub use observer::{Analysis, Analyzer};
