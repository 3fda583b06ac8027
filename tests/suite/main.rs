//! Tests that drive the `cubuild` command and real Cargo builds.
//!
//! Those that need a toolkit are ignored under plain `cargo test`. `full_*` tests need more than
//! one, or downloads: `cargo xtask test --all` runs them. Those that need a shell or links are
//! not built for Windows, which has `tests/windows`.

#[cfg(unix)]
mod cache;
mod cargo_manners;
mod cc_variables;
mod check;
mod compress;
mod device_link;
mod fallback;
#[cfg(unix)]
mod faults;
mod flags;
mod git;
#[cfg(unix)]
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
#[cfg(unix)]
mod random_changes;
#[cfg(unix)]
mod released;
#[cfg(unix)]
mod saved_meanwhile;
mod sccache;
#[cfg(unix)]
mod scheduling;
#[cfg(unix)]
mod staying_current;
mod support;
mod tables;
mod target_header;
#[path = "../../src/testing.rs"]
mod testing;
mod toolkit;
mod wrapper;
