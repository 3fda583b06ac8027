//! Plumbing that knows nothing of CUDA.

pub mod bytes;
pub mod files;
pub mod markers;
pub mod text;
pub mod words;
