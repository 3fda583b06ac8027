//! Stands in for a shared library at the link, so that the program starts without it.
//!
//! Each of the library's functions becomes a stub that jumps through a pointer. The first call
//! loads the library and sets that pointer. The stubs are weak, so any number of crates can bring
//! them, and hidden, so other shared libraries never take them for the real functions.

mod build;
mod codes;
mod elf;
mod returns;

pub use build::{Lazy, check, not_shared};
