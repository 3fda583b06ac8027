//! `groth16 verify`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cubuild_groth16::circom::json;
use cubuild_groth16::{Curve, Verifier};

use crate::files::{self, Input};
use crate::on_curve;

#[derive(clap::Args)]
pub struct Args {
    /// The verification key
    #[arg(default_value = "verification_key.json")]
    key: PathBuf,
    /// The public values
    #[arg(default_value = "public.json")]
    public: PathBuf,
    /// The proof
    #[arg(default_value = "proof.json")]
    proof: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let key = Input::open(&args.key)?;
    on_curve!(key.read(json::key_curve)?, verify(args, &key))
}

fn verify<E: Curve>(args: &Args, key: &Input<'_>) -> Result<()> {
    let key = key.read(json::read_verifying_key::<E>)?;
    let public = Input::open(&args.public)?.read(json::read_public)?;
    let proof = Input::open(&args.proof)?.read(json::read_proof)?;
    ensure!(
        Verifier::new(&key).accepts(&public, &proof).map_err(|error| error.in_file(&args.public))?,
        "`{}`: invalid proof: it does not hold for this key and these public values",
        args.proof.display()
    );
    Ok(files::print("OK")?)
}
