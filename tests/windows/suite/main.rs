//! The Windows build of cubuild, under Wine, with NVIDIA's nvcc.exe. `../msvc` stands in for
//! Microsoft's compiler. On Windows itself, they run from a developer prompt.

// Tests start in the order of their names, and this one takes longest.
mod any_change;
mod cache;
mod check;
mod defaults;
mod drive;
mod host_api;
mod paths;
#[path = "../../suite/support/run.rs"]
#[allow(dead_code, reason = "the main suite uses the rest")]
mod run;
mod wrapper;
