//! The prover's tests. Plain ones run the kernels on the emulator; `gpu_*` run the same checks, and larger, on a GPU.

mod arithmetic;
mod bad_input;
#[cfg(feature = "bellperson")]
mod bellperson;
mod commands;
mod fuzz;
mod json;
mod memory;
mod msm;
mod ntt;
mod proofs;
mod quirks;
mod r1cs;
mod released;
mod sanitizers;
#[cfg(all(feature = "serve", target_os = "linux"))]
mod serve;
mod snarkjs;
mod support;
