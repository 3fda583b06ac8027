//! What a compiled source offers to Rust: kernels, device symbols and the structs they use.
//!
//! nvcc's device pass leaves plain C with templates already instantiated, which gives the names
//! and the types. Sizes and offsets are then asked of a compiler, and held against the PTX.
//! What cannot be asked, or disagrees, becomes opaque bytes.

mod builtin;
mod declaration;
mod demangle;

mod lowered;
mod merge;
mod ptx;
mod questions;
mod read;
mod replica;
mod resolve;
mod store;
mod stub;
mod text;
mod types;

#[cfg(test)]
mod store_tests;

pub use builtin::is_toolkit_type;
pub use demangle::{ANONYMOUS, base_name, demangle};
pub use merge::merge;
pub use questions::{Compiler, first_error};
pub use read::{PassFiles, enumerators, kernel_names, read};
pub use store::Store;
pub use types::{
    Enumeration, Field, Function, Kernel, Layout, Parameter, Record, Records, Scalar, Side,
    Signatures, Space, Symbol, Type, argument_offsets,
};
