//! Plumbing that knows nothing of CUDA.

pub mod bytes;
pub mod files;
pub mod json;
pub mod markers;
pub mod packaged;
pub mod text;
pub mod words;
