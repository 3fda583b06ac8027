//! What the compiler says of kernels and types: signatures, the check, launchers and the host API.

pub mod check;
pub mod cxx;
pub mod host_api;
pub mod launch;
#[allow(missing_docs)]
pub mod signature;
