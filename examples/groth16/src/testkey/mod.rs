//! Plainly insecure keys, for tests and benchmarks: of a [test circuit](TestCircuit) of any size, or of a circom circuit.

mod circuit;
mod r1cs;
mod random;
mod setup;

pub use circuit::{TestCircuit, Width};
pub use r1cs::insecure_key_for_r1cs;
pub use random::random_scalars;
