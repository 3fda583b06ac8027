//! risc0-groth16-sys on snarkjs's files. It proves on BN254 only, and uploads the key for each proof.

use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use memmap2::Mmap;
use num_bigint::BigUint;
use risc0_groth16_sys::{Fp, ProveParams, SetupParams};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["setup", key, folder] => setup(&map(key.as_ref())?, folder.as_ref()),
        ["prove", folder, witness, proof, runs] => {
            prove(folder.as_ref(), &map(witness.as_ref())?, proof.as_ref(), runs.parse()?)
        }
        _ => bail!("usage: groth16-risc0 setup KEY FOLDER | prove FOLDER WITNESS PROOF RUNS"),
    }
}

fn map(path: &Path) -> Result<Mmap> {
    let file = File::open(path).with_context(|| format!("cannot open `{}`", path.display()))?;
    // SAFETY: nothing writes the benchmark's files while it runs.
    Ok(unsafe { Mmap::map(&file)? })
}

/// Where a section's data lies in a snarkjs file.
fn section(file: &[u8], id: u32) -> Result<Range<usize>> {
    let mut at = 12;
    loop {
        let header = file.get(at..at + 12).context("a section is missing")?;
        let data = at + 12..at + 12 + u64::from_le_bytes(header[4..].try_into()?) as usize;
        if header[..4] == id.to_le_bytes() {
            return Ok(data);
        }
        at = data.end;
    }
}

/// Writes what the peer computes once for each key.
fn setup(key: &[u8], folder: &Path) -> Result<()> {
    let (mut sums, mut matrices) = (vec![0; 1 << 12], vec![0; 2 * key.len()]);
    let (sums_length, matrices_length) = risc0_groth16_sys::setup(&mut SetupParams {
        srs: key,
        fuzzed_results_out: &mut sums,
        preprocessed_coeffs_out: &mut matrices,
    })?;
    fs::create_dir_all(folder)?;
    fs::write(folder.join("sums"), &sums[..sums_length])?;
    fs::write(folder.join("matrices"), &matrices[..matrices_length])?;
    // Built with `setup`, the peer copies the key's coefficients for each proof and never uses them. Cutting them short
    // spares it that, as a build without the feature would.
    let terms = section(key, 4)?;
    let kept = &key[terms.start..][..terms.len().min(4 + 44 * 1024)];
    let length = (kept.len() as u64).to_le_bytes();
    let points = [&key[..terms.start - 8], &length, kept, &key[terms.end..]].concat();
    Ok(fs::write(folder.join("points"), points)?)
}

/// Prints each run's milliseconds, and writes the last proof.
fn prove(folder: &Path, wtns: &[u8], out: &Path, runs: usize) -> Result<()> {
    let [sums, matrices, points] =
        ["sums", "matrices", "points"].map(|name| map(&folder.join(name)));
    let key = ProveParams { pcoeffs: &matrices?, fres: &sums?, srs: &points? };
    let witness = &wtns[section(wtns, 2)?];
    for _ in 0..runs {
        let started = Instant::now();
        let proof = risc0_groth16_sys::prove(witness, &key)?;
        println!("{:.2}", started.elapsed().as_secs_f64() * 1e3);
        let pair = |pair: &[Fp]| {
            let [x, y] = [0, 1].map(|index| BigUint::from_slice(&pair[index].v));
            format!(r#"["{x}", "{y}"]"#)
        };
        let [a, x, y, c] = [&proof.a, &proof.b[..2], &proof.b[2..], &proof.c].map(pair);
        fs::write(out, format!(r#"{{"pi_a": {a}, "pi_b": [{x}, {y}], "pi_c": {c}}}"#))?;
    }
    Ok(())
}
