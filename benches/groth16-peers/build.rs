//! Compiles the shims against sppark's headers, which come from the registry.

use std::path::PathBuf;

use cubuild::Build;

fn main() {
    let folder = |variable| {
        PathBuf::from(std::env::var_os(variable).expect("the dependency exports its folder"))
    };
    let sppark = folder("DEP_SPPARK_ROOT");
    Build::new()
        .files(["shims/bls12_381.cu", "shims/bn254.cu", "shims/ntt.cu"])
        .file(sppark.join("util/all_gpus.cpp"))
        .include(&sppark)
        .include(folder("DEP_BLST_C_SRC"))
        .host_flag("-O3")
        .static_lib("shims");
}
