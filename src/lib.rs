//! Compile CUDA from `build.rs`. A build that succeeds holds the right, current code for the GPUs
//! it names; otherwise it stops and says how to fix it.
//!
//! ```no_run
//! // build.rs
//! cubuild::Build::new().file("kernels/saxpy.cu").fatbin("kernels");
//! ```
//!
//! The program then includes `concat!(env!("OUT_DIR"), "/kernels.rs")`, which holds the module as
//! `SAXPY: &[u8]`, and needs no run-time dependency on this crate.
//!
//! Start at [`Build`]. The manual is in the package's `docs` folder.
#![deny(clippy::disallowed_methods)]

mod abi;
mod arch;
mod builder;
mod cargo;
mod compile;
mod detect;
mod error;
mod flags;
mod generate;
mod plan;
#[cfg(test)]
mod released_tests;
#[cfg(test)]
mod testing;
mod util;

pub use abi::check::Check;
pub use abi::launch::Binding;
pub use arch::{Capability, Image, Version};
pub use builder::{Build, Built, Source};
pub use cargo::Cudart;
pub use error::{Error, Result};
pub use generate::constant::Constant;
pub use plan::Plan;

/// What the `cubuild` command shares with the library. It is not part of the public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::builder::{Checked, Destination, Options, Pipeline};
    pub use crate::cargo::Libraries;
    pub use crate::compile::DriverLibrary;

    pub mod arch {
        pub use crate::arch::*;
    }
    pub mod cache {
        pub use crate::compile::cache::{Usage, clear, folder_in, recent_misses, usage};
    }
    pub mod detect {
        pub use crate::detect::*;
    }
    pub mod files {
        pub use crate::util::files::*;
    }
    pub mod plan {
        pub use crate::plan::*;
    }
    pub mod text {
        pub use crate::util::text::*;
    }
}
