//! The Windows build of cubuild, under Wine, with NVIDIA's nvcc.exe. `../msvc` stands in for
//! Microsoft's compiler.
#![cfg(target_os = "linux")]

mod cache;
mod check;
mod defaults;
mod drive;
mod host_api;
mod paths;
mod random_changes;
#[path = "../../suite/support/run.rs"]
#[allow(dead_code, reason = "the main suite uses the rest")]
mod run;
mod wrapper;
