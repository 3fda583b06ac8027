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
// What only the command uses is unreachable without it, and so costs users no code generation.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod abi;
mod analyze;
mod arch;
mod builder;
mod cache;
mod cargo;
mod compile;
mod detect;
mod error;
mod generate;
mod hints;
mod lazy;
mod nvcc;
mod plan;
#[cfg(test)]
mod released_tests;
mod running;
mod symbols;
#[cfg(test)]
mod testing;
mod util;
#[cfg(feature = "cli")]
mod wrapper;

pub use abi::check::Check;
pub use abi::launch::Binding;
pub use arch::{Capability, Image, Version};
pub use builder::{Build, Built, Source, git_dependency};
pub use cargo::Cudart;
pub use error::{Error, ErrorKind, Result};
pub use generate::constant::Constant;
pub use plan::Plan;

/// What the `cubuild` command shares with the library. It is not part of the public interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internals {
    pub use crate::abi::signature::demangle;
    pub use crate::builder::{
        Checked, Destination, Options, Pipeline, check, check_sources, produce,
    };
    pub use crate::cargo::Libraries;
    pub use crate::compile::DriverLibrary;

    pub mod arch {
        pub use crate::arch::{Feature, Gencode, Suffix, Target, history, list};
    }
    pub mod cache {
        pub use crate::cache::{Usage, clear, folder_in, recent_misses, usage};
    }
    pub mod detect {
        pub use crate::detect::{
            Candidate, Facts, FileType, Given, Gpus, LOG_VARIABLE, Machine, Probe, ProbeOutput,
            Reader, Stage, System, Toolkit, build_with_log, components, examine_ptxas, home, saved,
        };
    }
    pub mod fatbin {
        pub use crate::nvcc::fatbin::{CUBIN, Header, MAGIC, PTX};
        pub use crate::util::bytes::number;
    }
    pub mod files {
        pub use crate::util::files::{link, publish, write};
        pub use crate::util::scratch::Scratch;
    }
    pub mod nvcc {
        pub use crate::nvcc::Compression;
    }
    pub mod plan {
        pub use crate::plan::{GET_CUBUILD, Output};
    }
    pub mod running {
        pub use crate::running::{Claim, Tally, claims, now, timings};
    }
    pub mod wrapper {
        pub use crate::wrapper::{Archs, ForToolkit, How, Outcome, Record, Setup, records, run};
    }
    pub mod text {
        pub use crate::util::text::{join, nearest, one_line, shell_word, truncate, unwrapped};
    }
}
