//! Circuits built from circomlib, each beside the synthetic circuit of its size and kind.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::programs::{Prover, command, output};
use crate::service::Service;

struct Circuit {
    name: &'static str,
    source: &'static str,
    main: &'static str,
    /// The argument of `main`, and the constraints that it gives.
    repeats: usize,
    constraints: usize,
    /// `--O2` folds the linear constraints into the others, which makes long rows. On Poseidon it makes too many terms.
    simplify: &'static str,
    input: fn(usize) -> Value,
    /// The options of `testkey` for a witness of the same kind.
    kind: &'static str,
}

const CIRCUITS: [Circuit; 2] = [
    Circuit {
        name: "sha256",
        source: include_str!("../circuits/sha256_chain.circom"),
        main: "Sha256Chain",
        repeats: 37,
        constraints: 1_087_060,
        simplify: "--O2",
        input: |_| json!({"preimage": (0..256).map(bit).collect::<Vec<_>>()}),
        kind: "--sparse",
    },
    Circuit {
        name: "poseidon",
        source: include_str!("../circuits/poseidon_paths.circom"),
        main: "PoseidonPaths",
        repeats: 64,
        constraints: 1_067_009,
        simplify: "--O1",
        input: |paths| {
            json!({
                "leaves": (0..paths).map(|path| wide(1 << 20 | path)).collect::<Vec<_>>(),
                "siblings": (0..32 * paths).map(wide).collect::<Vec<_>>(),
                "right": (0..32 * paths).map(bit).collect::<Vec<_>>(),
            })
        },
        kind: "",
    },
];

fn bit(index: usize) -> u32 {
    index.count_ones() % 2
}

/// A distinct number of 75 digits.
fn wide(index: usize) -> String {
    format!("{:015}", 999_999_999_999_999 - 123_456_789 * index).repeat(5)
}

/// Makes `NAME.r1cs` and `NAME.wtns`. At full size that takes ten minutes and 4 GB.
fn compile(circuit: &Circuit, repeats: usize) -> Result<()> {
    let Circuit { name, source, main, simplify, .. } = circuit;
    if !Path::new("node_modules/.package-lock.json").exists() {
        let line = "install --ignore-scripts --prefix . circom2@0.2.23 circomlib@2.0.5";
        output(&mut command("npm", line))?;
    }
    fs::write(
        format!("{name}.circom"),
        format!("{source}\ncomponent main = {main}({repeats});\n"),
    )?;
    fs::write("input.json", (circuit.input)(repeats).to_string())?;
    for line in [
        format!(
            "node_modules/circom2/cli.js {name}.circom {simplify} --r1cs --wasm -l node_modules"
        ),
        format!("{name}_js/generate_witness.js {name}_js/{name}.wasm input.json {name}.wtns"),
    ] {
        output(&mut command("node", &line))?;
    }
    Ok(())
}

pub fn compare(prover: &Prover) -> Result<()> {
    for circuit in &CIRCUITS {
        let (name, witness) = (circuit.name, format!("{}.wtns", circuit.name));
        // One link of SHA-256 is too much for a small run.
        if prover.small && name == "sha256" {
            continue;
        }
        if !Path::new(&witness).exists() {
            compile(circuit, prover.size(circuit.repeats, 1))?;
        }
        let count = prover.size(circuit.constraints, 100);
        let real = prover.key(&format!("--r1cs {name}.r1cs"))?;
        let synthetic =
            prover.key(&format!("--curve bn254 --constraints {count} {}", circuit.kind))?;
        let mut times = Vec::new();
        for (what, key, witness) in [
            ("real", &real, witness),
            ("synthetic", &synthetic, format!("{synthetic}/witness.wtns")),
        ] {
            let whole = prover.whole_prove(key, &witness)?;
            let service = Service::start(prover, &[key], "")?;
            prover.sample(
                &format!("{name}-{what}"),
                key,
                &service.prove(0, &fs::read(&witness)?)?,
            )?;
            let request = service.load(0, &witness, 1, prover.size(2, 30))?.median_ms;
            println!("{name}, {what}: request {request:.1} ms, whole `prove` {whole:.0} ms");
            println!("  mean ms: {}", service.phases(0)?);
            times.push((request, whole));
        }
        let (request, whole) = (times[0].0 / times[1].0, times[0].1 / times[1].1);
        println!("{name}, real over synthetic: request {request:.2}, whole `prove` {whole:.2}");
    }
    Ok(())
}
