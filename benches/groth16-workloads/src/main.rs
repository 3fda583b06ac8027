//! Times the `groth16` command as people run it, and checks its proofs. It needs Linux and wrk.

mod circuits;
mod load;
mod peer;
mod programs;
mod service;
mod soak;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::programs::Prover;

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    /// `serve` with one client, at 2^20
    Latency,
    /// `serve` with many clients, at 2^16
    Throughput,
    /// 10,000 requests for two keys, a tenth of them bad
    Soak,
    /// Three keys under a cap that holds two
    Eviction,
    /// circomlib's circuits beside synthetic ones. Those missing from FOLDER are compiled first, which needs npm
    Circuits,
    /// `prove` beside `groth16-risc0`, which must be on PATH
    Peer,
}

#[derive(Parser)]
struct Args {
    /// The `groth16` command, built with the feature `serve`
    program: PathBuf,
    /// For keys, witnesses and sample proofs; several GB
    folder: PathBuf,
    #[arg(required = true)]
    work: Vec<Work>,
    /// Tiny sizes and no GPU, to try the benchmark itself
    #[arg(long)]
    small: bool,
    /// Further options for `serve`, such as `--serve=--workers=8`
    #[arg(long, value_name = "OPTION")]
    serve: Vec<String>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let prover =
        Prover { program: args.program.canonicalize()?, small: args.small, serve: args.serve };
    std::fs::create_dir_all(args.folder.join("samples"))?;
    std::env::set_current_dir(&args.folder)?;
    args.work.iter().try_for_each(|work| match work {
        Work::Latency => load::latency(&prover),
        Work::Throughput => load::throughput(&prover),
        Work::Soak => soak::run(&prover),
        Work::Eviction => load::eviction(&prover),
        Work::Circuits => circuits::compare(&prover),
        Work::Peer => peer::compare(&prover),
    })
}
