//! The `groth16` command. Data goes to stdout or files, messages to stderr.

mod batch;
mod bench;
mod files;
mod log;
mod machine;
mod prove;
#[cfg(feature = "serve")]
mod serve;
mod testkey;
mod verify;

use std::process::ExitCode;

use clap::Parser;

/// Calls a function that is generic over the curve.
macro_rules! on_curve {
    ($curve:expr, $function:ident($($argument:expr),*)) => {
        match $curve {
            cubuild_groth16::CurveId::Bn254 => $function::<ark_bn254::Bn254>($($argument),*),
            cubuild_groth16::CurveId::Bls12_381 => $function::<ark_bls12_381::Bls12_381>($($argument),*),
        }
    };
}
use on_curve;

/// Groth16 proofs for BN254 and BLS12-381 on NVIDIA GPUs, in snarkjs's formats
#[derive(Parser)]
#[command(name = "groth16", version)]
enum Command {
    /// Prove one witness
    Prove(prove::Args),
    /// Check a proof; exit 1 unless it is valid
    Verify(verify::Args),
    /// Prove many witnesses under one key, on one or several GPUs
    Batch(batch::Args),
    /// Keep keys resident, and prove witnesses that come over HTTP
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    #[cfg(not(feature = "serve"))]
    #[command(hide = true, disable_help_flag = true)]
    Serve {
        #[arg(allow_hyphen_values = true)]
        _arguments: Vec<std::ffi::OsString>,
    },
    /// Time MSMs, NTTs and whole proofs, and check each result
    Bench(bench::Args),
    /// Write an INSECURE key, for a test circuit of any size or for a circom circuit
    Testkey(testkey::Args),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Prove(args) => prove::run(&args)?,
        Command::Verify(args) => verify::run(&args)?,
        Command::Batch(args) => batch::run(&args)?,
        #[cfg(feature = "serve")]
        Command::Serve(args) => serve::run(&args)?,
        #[cfg(not(feature = "serve"))]
        Command::Serve { .. } => Err(cubuild_groth16::Error::input("this build has no `serve`")
            .hint("install it with `--features serve`"))?,
        Command::Bench(args) => bench::run(&args)?,
        Command::Testkey(args) => testkey::run(&args)?,
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::line(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
