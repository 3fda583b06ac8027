//! Ours beside risc0-groth16-sys, on the same key and witness.

use std::fs;

use anyhow::Result;

use crate::programs::{Prover, command, median, median_run, output};
use crate::service::Service;

pub fn compare(prover: &Prover) -> Result<()> {
    for circuit in ["--log-size 16", "--log-size 20", "--log-size 20 --sparse"] {
        let key = prover.key(&format!("--curve bn254 {circuit}"))?;
        let witness = format!("{key}/witness.wtns");
        let our_process = prover.whole_prove(&key, &witness)?;
        let our_request = Service::start(prover, &[&key], "")?.load(0, &witness, 1, 1)?.median_ms;

        // Its set-up is done once for each key, and is not timed.
        output(&mut command("groth16-risc0", &format!("setup {key}/insecure.zkey risc0")))?;
        let prove =
            |runs| command("groth16-risc0", &format!("prove risc0 {witness} risc0.json {runs}"));
        let their_process = median_run(&mut prove(1))?;
        let calls = output(&mut prove(6))?;
        let their_call = median(calls.lines().skip(1).map(str::parse).collect::<Result<_, _>>()?);
        prover.verify(&key, "public.json", "risc0.json")?;
        fs::remove_dir_all("risc0")?;
        println!(
            "peer, {circuit}: whole process {our_process:.0} ms, risc0's {their_process:.0} ms; \
             a request to `serve` {our_request:.1} ms, a further call of risc0's {their_call:.1} ms"
        );
    }
    Ok(())
}
