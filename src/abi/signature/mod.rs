//! What a compiled source offers to Rust: kernels, device symbols and the structs they use.
//!
//! nvcc's device pass leaves plain C with templates already instantiated, so no C++ parser is
//! needed. That file is undocumented: every size in it is held against the PTX, and what
//! disagrees becomes opaque bytes.

mod builtin;
mod declaration;
mod demangle;
mod layout;
mod lowered;
mod merge;
mod ptx;
mod read;
mod store;
mod stub;
mod text;
mod types;
mod wide;

#[cfg(test)]
mod store_tests;
#[cfg(test)]
mod tests;

pub use builtin::is_toolkit_type;
pub use demangle::{ANONYMOUS, base_name, demangle};
pub use merge::merge;
pub use read::{DevicePass, enumerators, read, read_host};
pub use store::Store;
pub use types::{
    Enumeration, Field, Function, Kernel, Layout, Parameter, Record, Records, Scalar, Signatures,
    Space, Symbol, Type, argument_offsets,
};
pub use wide::widen;
