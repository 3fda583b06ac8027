//! The files of circom and snarkjs: `.zkey`, `.wtns`, `.r1cs` and JSON.
//!
//! Readers take bytes and trust none of them. [`Error::in_file`](crate::Error::in_file) adds the file's name.

pub(crate) mod container;
pub mod json;
pub(crate) mod r1cs;
mod wtns;
mod zkey;

pub use r1cs::r1cs_curve;
pub use wtns::{read_wtns, read_wtns_in_place, write_wtns};
pub use zkey::{read_zkey, read_zkey_in_place, write_zkey, zkey_curve};
