//! Tests that drive the `cubuild` command and real Cargo builds.
//!
//! Those that need a toolkit are ignored under plain `cargo test`. `full_*` tests need more than
//! one, or downloads: `cargo xtask test --all` runs them.

mod cache;
mod cargo_manners;
mod cc_variables;
mod check;
mod compress;
mod device_link;
mod fallback;
mod faults;
mod flags;
mod git;
mod hints;
mod host_api;
mod hosts;
mod inputs;
mod inspect;
mod launchers;
mod layout;
mod layouts;
mod lazy;
mod like_nvcc;
mod linking;
mod manual;
mod nvcc_options;
mod other_tools;
mod outputs;
mod package;
mod plans;
mod porting;
mod prebuilt;
mod prover;
mod random_changes;
mod released;
mod saved_meanwhile;
mod sccache;
mod scheduling;
mod staying_current;
mod support;
mod tables;
mod target_header;
#[path = "../../src/testing.rs"]
mod testing;
mod toolkit;
mod wrapper;
