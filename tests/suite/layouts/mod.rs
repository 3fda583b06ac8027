//! Generated types have the compiler's layout or are opaque, and the check says what it cannot compare.

mod cases;
mod generated;
mod rust_types;
mod settings;
mod structs;

use std::path::Path;

use crate::support::{Ran, Sandbox};

/// Compiles `a.cu` with launchers. Its Rust is `out/kernels.rs`.
fn launchers(sandbox: &Sandbox, nvcc: &Path, flags: &str) -> Ran {
    let manifest =
        "[package]\nname = 's'\n[package.metadata.cubuild]\nfiles = ['a.cu']\nlaunchers = 'cudarc'";
    sandbox.write("Cargo.toml", manifest);
    sandbox
        .bare(&format!("compile --emit ptx --archs 80 --manifest Cargo.toml -o out -- {flags}"))
        .nvcc(nvcc)
        .ok()
}
