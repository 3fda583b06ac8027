//! Plumbing that knows nothing of CUDA.

pub mod files;
pub mod text;
pub mod words;
