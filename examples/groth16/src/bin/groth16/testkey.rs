//! `groth16 testkey`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cubuild_groth16::circom::{self, json};
use cubuild_groth16::testkey::{self, TestCircuit, Width};
use cubuild_groth16::{Backend, Curve, CurveId, Error, Key, Options, Witness};

use crate::files::{self, Contents, Input};
use crate::machine::Machine;
use crate::{log, on_curve, prove};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for insecure.zkey, witness.wtns and verification_key.json
    folder: PathBuf,
    /// Make the key for this circom circuit, and no witness
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["log_size", "constraints", "sparse", "seed"])]
    r1cs: Option<PathBuf>,
    /// bn254 or bls12-381 [default: bls12-381, or the circom circuit's]
    #[arg(long)]
    curve: Option<CurveId>,
    /// The circuit has 2^N constraints
    #[arg(long, value_name = "N", default_value_t = 16)]
    log_size: u32,
    /// The circuit has N constraints, to compare with a real one
    #[arg(long, value_name = "N", conflicts_with = "log_size")]
    constraints: Option<u32>,
    /// Make the witness 98% zeros and ones
    #[arg(long)]
    sparse: bool,
    /// Chooses the witness. The key is always the same
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: &Args) -> Result<()> {
    // `verify` trusts a file of that name, so a real key must never give way to this one.
    let names = ["verification_key.json"].into_iter();
    let names = names.chain(args.r1cs.is_none().then_some("witness.wtns"));
    let mut existing = names.map(|name| args.folder.join(name));
    if let Some(real) = existing.find(|file| file.exists() && !holds_test_key(&args.folder)) {
        return Err(Error::input("an insecure test key's files would overwrite this one")
            .in_file(&real)
            .hint("name an empty folder")
            .into());
    }
    let Some(path) = &args.r1cs else {
        return on_curve!(args.curve.unwrap_or(CurveId::Bls12_381), for_test_circuit(args));
    };
    let r1cs = Input::open(path)?;
    let curve = r1cs.read(circom::r1cs_curve)?;
    if let Some(asked) = args.curve {
        ensure!(asked == curve, "`{}`: the circuit is for {curve}, not {asked}", path.display());
    }
    on_curve!(curve, for_circom(args, &r1cs))
}

/// Whether an earlier run wrote the folder's keys. Every test key of one curve has the same secrets.
fn holds_test_key(folder: &Path) -> bool {
    fn is_own<E: Curve>(file: &[u8]) -> Result<bool> {
        let own =
            TestCircuit::new::<E>(3)?.insecure_key::<E>(&Backend::Cpu, &Options::default())?;
        Ok(json::read_verifying_key::<E>(file)?.alpha_g1 == own.verifying_key().alpha_g1)
    }
    let is_any_own = |file: Vec<u8>| {
        let curves = [CurveId::Bn254, CurveId::Bls12_381];
        curves.into_iter().any(|curve| on_curve!(curve, is_own(&file)).unwrap_or(false))
    };
    folder.join("insecure.zkey").exists()
        && std::fs::read(folder.join("verification_key.json")).map_or(true, is_any_own)
}

fn for_test_circuit<E: Curve>(args: &Args) -> Result<()> {
    let circuit = match args.constraints {
        Some(count) => TestCircuit::with_constraints::<E>(count)?,
        None => TestCircuit::new::<E>(args.log_size)?,
    };
    let (backend, options) = (args.machine.open()?, args.machine.options(1));
    files::create_folder(&args.folder)?;
    let key = log::phase("generate", || circuit.insecure_key::<E>(&backend, &options))?;
    let width = if args.sparse { Width::Sparse } else { Width::Full };
    write(args, &key, Some(&Witness::new(&circuit.values(width, args.seed))))
}

fn for_circom<E: Curve>(args: &Args, r1cs: &Input<'_>) -> Result<()> {
    let (backend, options) = (args.machine.open()?, args.machine.options(1));
    let key = log::phase("generate", || {
        r1cs.read(|bytes| testkey::insecure_key_for_r1cs::<E>(bytes, &backend, &options))
    })?;
    files::create_folder(&args.folder)?;
    write(args, &key, None)
}

fn write<E: Curve>(args: &Args, key: &Key<E>, witness: Option<&Witness<E>>) -> Result<()> {
    prove::describe(key);
    log::line("warning: this key's secrets are public, so anyone can forge its proofs");
    let verifying = json::write_verifying_key(key.verifying_key());
    let [zkey_path, verifying_path, wtns_path] =
        ["insecure.zkey", "verification_key.json", "witness.wtns"]
            .map(|name| args.folder.join(name));
    let (zkey, verifying) =
        (|out: &mut dyn Write| circom::write_zkey(key, out), files::text(&verifying));
    let wtns = witness.map(|witness| |out: &mut dyn Write| circom::write_wtns(witness, out));
    let mut outputs: Vec<(&Path, Contents<'_>)> =
        vec![(&zkey_path, &zkey), (&verifying_path, &verifying)];
    if let Some(wtns) = &wtns {
        outputs.push((&wtns_path, wtns));
    }
    Ok(log::phase("write", || files::write_together(&outputs))?)
}
