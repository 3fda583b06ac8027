//! `cargo xtask lint`. CUDA is skipped, so it needs no toolkit and tests what docs.rs does.

use crate::shell::{self, Result};

pub fn run() -> Result {
    shell::run(&mut shell::cargo("fmt --all --check"))?;
    // cust's build script insists on such a folder, though nothing is linked here.
    let no_toolkit = shell::target_dir().join("xtask/no-toolkit");
    std::fs::create_dir_all(no_toolkit.join("lib64"))?;
    for line in [
        "clippy -- -D warnings",
        "clippy --workspace --all-targets --features cubuild/cli,cubuild-groth16/bellperson,cubuild-groth16/serve -- -D warnings",
        "doc --workspace --no-deps --features cubuild/cli,cubuild-groth16/bellperson,cubuild-groth16/serve",
    ] {
        let mut cargo = shell::cargo(line);
        cargo.env("CUDA_LIBRARY_PATH", &no_toolkit);
        shell::run(cargo.env("CUBUILD_SKIP", "1").env("RUSTDOCFLAGS", "-D warnings"))?;
    }
    Ok(())
}
