//! A Groth16 prover for BN254 and BLS12-381 on NVIDIA GPUs.
//!
//! Make a [`Prover`] once from a key, then prove as often as you like:
//!
//! ```no_run
//! use ark_bn254::{Bn254, Fr};
//! use ark_groth16::{Proof, ProvingKey};
//! use ark_relations::r1cs::ConstraintSynthesizer;
//! use cubuild_groth16::{Backend, Key, Options, Prover, Result};
//!
//! fn prove_all(key: &ProvingKey<Bn254>, circuits: Vec<impl ConstraintSynthesizer<Fr>>) -> Result<Vec<Proof<Bn254>>> {
//!     let prover = Prover::new(&Key::from_arkworks(key)?, &Backend::auto()?, &Options::default())?;
//!     circuits.into_iter().map(|circuit| prover.prove(circuit)).collect()
//! }
//! ```
//!
//! [`circom`] reads and writes snarkjs's files. [`Msm`] and [`Ntt`] offer the kernels on their own.

mod arkworks;
#[cfg(feature = "bellperson")]
pub mod bellperson;
pub mod circom;
mod cpu;
mod curve;
mod device;
#[doc(hidden)]
pub mod emulated;
mod error;
mod key;
mod matrix;
mod msm;
mod ntt;
mod options;
mod pipeline;
mod points;
mod prover;
mod scalars;
mod shared;
pub mod testkey;
mod verifier;
mod witness;

pub use curve::{Curve, CurveId, Group, GroupId, Words};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use key::Key;
pub use msm::{Msm, Table};
pub use ntt::Ntt;
pub use options::{Backend, Options};
pub use points::Points;
pub use prover::{Blinding, Pending, Proved, Prover, Timings};
pub use scalars::Scalars;
pub use verifier::Verifier;
pub use witness::Witness;
