//! What the compiler says of kernels and types: signatures, the check, launchers and the host API.

pub mod check;
pub mod cxx;
pub mod host_api;
pub mod host_view;
pub mod identifiers;
pub mod launch;
pub mod rust_types;
mod shape;
pub mod signature;
#[cfg(test)]
mod tests;
