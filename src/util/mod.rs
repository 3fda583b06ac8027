//! Plumbing that knows nothing of CUDA.

pub mod bytes;
pub mod collect;
pub mod files;
pub mod glob;
pub mod json;
pub mod markers;
pub mod memo;
pub mod packaged;
pub mod paths;
pub mod process;
pub mod scratch;
pub mod sort;
pub mod text;
pub mod watchdog;
#[cfg(windows)]
pub mod windows;
pub mod words;
