//! `groth16 prove`

use std::path::{Path, PathBuf};
use std::time::Instant;

use cubuild_groth16::circom::{self, json};
use cubuild_groth16::{Curve, Error, ErrorKind, Key, Proved, Prover, Result};

use crate::files::{self, Input};
use crate::machine::Machine;
use crate::{log, on_curve};

#[derive(clap::Args)]
pub struct Args {
    /// The proving key (.zkey)
    key: PathBuf,
    /// The witness (.wtns)
    witness: PathBuf,
    /// Where the proof goes
    #[arg(default_value = "proof.json")]
    proof: PathBuf,
    /// Where the public values go
    #[arg(default_value = "public.json")]
    public: PathBuf,
    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: &Args) -> Result<()> {
    let (key, witness) = (Input::open(&args.key)?, Input::open(&args.witness)?);
    let curve = key.read(circom::zkey_curve)?;
    files::check_outputs(&[&args.proof, &args.public], &[&args.key, &args.witness])?;
    on_curve!(curve, prove(args, &key, &witness))
}

fn prove<E: Curve>(args: &Args, key: &Input<'_>, witness: &Input<'_>) -> Result<()> {
    let (started, options) = (Instant::now(), args.machine.options(1));
    // The driver takes about as long to start as a large key takes to read.
    let (inputs, backend) = std::thread::scope(|scope| {
        let backend = scope.spawn(|| log::phase("start", || args.machine.open()));
        let inputs = log::phase("read", || {
            Ok((
                witness.read_in_place(circom::read_wtns_in_place::<E>)?,
                key.read_in_place(circom::read_zkey_in_place::<E>)?,
            ))
        });
        (inputs, backend.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let (key_file, ((witness, key), backend)) = (key, (inputs?, backend?));
    describe(&key);
    // The prover checks the key's points as it takes them. Reading the key in full names the one at fault.
    let blame = |error: Error| match error.kind() {
        ErrorKind::Input => key_file.read(circom::read_zkey::<E>).err().unwrap_or(error),
        _ => error,
    };
    let prover = log::phase("load", || Prover::new(&key, &backend, &options)).map_err(blame)?;
    if prover.tables().iter().any(|(_, table)| table.streamed_chunks.is_some()) {
        log::line(
            "note: the key does not fit in GPU memory, so it streams in chunks, which is slower",
        );
    }
    let proved =
        prover.prove_witness(&witness).map_err(|error| blame(error).in_file(&args.witness))?;
    let timings = proved.timings;
    log::time("submit", timings.submit);
    log::time("compute", timings.compute);
    log::time("assemble", timings.assemble);
    log::time("verify", timings.verify);
    write(&proved, &args.proof, &args.public)?;
    log::time("total", started.elapsed());
    // The process is about to end, which frees gigabytes faster than their destructors would.
    std::mem::forget((prover, key, witness, backend));
    Ok(())
}

pub fn describe<E: Curve>(key: &Key<E>) {
    let (variables, size) = (key.variables(), key.domain_size().ilog2());
    log::fact("key", format_args!("{}, {variables} variables, a domain of 2^{size}", E::ID));
}

pub fn write<E: Curve>(proved: &Proved<E>, proof: &Path, public: &Path) -> Result<()> {
    let (proof_text, public_text) =
        (json::write_proof(&proved.proof), json::write_public(&proved.public));
    files::write_together(&[
        (proof, &files::text(&proof_text)),
        (public, &files::text(&public_text)),
    ])
}
