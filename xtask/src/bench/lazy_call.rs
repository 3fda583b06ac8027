//! What a call costs through `link_lazily`, beside the same call through `link`.

use std::fs;
use std::process::Command;

use super::script::Bench;
use crate::shell::{self, Result};

const ROUNDS: usize = 9;

const HEADER: &str = "typedef enum { ncclSystemError = 2, ncclInvalidUsage = 5 } ncclResult_t;";

const PROGRAM: &str = r#"
unsafe extern "C" { safe fn ncclNext(value: u64) -> u64; }
fn main() {
    const CALLS: u64 = 100_000_000;
    ncclNext(0);
    let start = std::time::Instant::now();
    assert_eq!((0..CALLS).fold(0, |value, _| ncclNext(value)), CALLS);
    print!("{}", start.elapsed().as_secs_f64() * 1e9 / CALLS as f64);
}
"#;

pub fn run() -> Result {
    let bench = Bench::new()?;
    let package = bench.package("lazy-call", &[])?;
    // A library of one instruction, so that only the call is timed.
    let library = package.join("nccl");
    fs::create_dir_all(library.join("include"))?;
    fs::create_dir_all(library.join("lib"))?;
    fs::write(library.join("include/nccl.h"), HEADER)?;
    fs::write(library.join("next.c"), "long ncclNext(long value) { return value + 1; }")?;
    let flags = "-O2 -shared -fPIC next.c -Wl,-soname,libnccl.so.2 -o lib/libnccl.so.2";
    shell::run(Command::new("cc").args(flags.split(' ')).current_dir(&library))?;
    fs::remove_file(package.join("src/lib.rs"))?;
    fs::write(package.join("src/main.rs"), PROGRAM)?;
    fs::write(package.join("empty.cpp"), "")?;

    let ways = ["link", "link_lazily"];
    for way in ways {
        let build = format!(r#"cubuild::Build::new().file("empty.cpp").{way}("nccl")"#);
        fs::write(package.join("build.rs"), format!("fn main() {{ {build}.static_lib(\"k\"); }}"))?;
        let mut cargo = bench.cargo("rustc --quiet -- -Copt-level=3", &package);
        shell::run(cargo.env("NCCL_ROOT", &library))?;
        fs::copy(bench.folder.join("target/debug/kernels"), package.join(way))?;
    }
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        for (way, best) in ways.iter().zip(&mut best) {
            let mut program = Command::new(package.join(way));
            let printed = shell::read(program.env("LD_LIBRARY_PATH", library.join("lib")))?;
            *best = best.min(printed.parse()?);
        }
    }
    println!("\nNanoseconds for a call from Rust, the best of {ROUNDS} runs");
    ways.iter().zip(best).for_each(|(way, time)| println!("{way:<12} {time:>6.2}"));
    println!("The budget for the difference is 5 ns.");
    Ok(())
}
