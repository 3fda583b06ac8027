//! Compiles the kernels twice: for the host, as a library, and for GPUs, as modules with typed launchers.

use cubuild::{Binding, Build, Check};

const KERNELS: &str = "../../kernels";
const MODULES: [&str; 7] =
    ["sort", "bn254_fr", "bn254_g1", "bn254_g2", "bls12_381_fr", "bls12_381_g1", "bls12_381_g2"];

/// Numbers that the kernels and the Rust which launches them must agree on.
const CONSTANTS: [(&str, u32); 9] = [
    // Threads in a block that works on scalars, and in one that works on points.
    ("BLOCK_THREADS", 256),
    ("POINT_THREADS", 128),
    // Blocks of the MSM's main kernel on a multiprocessor, for 8-limb and for 12-limb coordinates.
    ("NARROW_BLOCKS", 4),
    ("WIDE_BLOCKS", 3),
    // A shorter run of entries would cost more to merge than to sum.
    ("MIN_SEGMENT", 8),
    // Counters that a block scans.
    ("SCAN_TILE", 2048),
    // Digits that a block sorts in shared memory, which with its counters fills 48 KiB.
    ("SORT_TILE", 3840),
    // Log of the values that a block transforms in shared memory.
    ("NTT_TILE_BITS", 10),
    // Points that share an inversion.
    ("NORMALIZE_BATCH", 32),
];

fn common() -> Build {
    let mut build = Build::new();
    build
        .std("c++17")
        .min_arch(70)
        .check(Check::Deny)
        .signatures(format!("{KERNELS}/signatures.txt"));
    for (name, value) in CONSTANTS {
        build.constant(name, value);
    }
    build
}

fn main() {
    // Only tests run this library, so a release build need not optimise it further.
    common().file(format!("{KERNELS}/host.cu")).host_flag("-O2").static_lib("host");
    common()
        .files(MODULES.map(|module| format!("{KERNELS}/modules/{module}.cu")))
        .launchers(Binding::Cudarc)
        .rust_type("Windows", "crate::device::Windows")
        .fatbin("kernels");
}
