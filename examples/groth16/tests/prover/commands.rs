//! The `groth16` command, used rightly.

use std::process::Command;

use serde_json::Value;

use crate::support::{BLS12_381, BN254, Folder, assert_holds, patched, program};

fn proves_snarkjs_keys(backend: &str, named: &str) {
    for fixture in [BN254, BLS12_381] {
        let folder = Folder::with(&fixture);
        let (stdout, stderr) = folder
            .groth16(&format!("prove circuit.zkey witness.wtns p.json s.json --backend {backend}"));
        assert_eq!(stdout, "");
        assert_holds(&stderr, &[named, "read:", "load:", "compute:", "verify:", "total:"]);
        assert_eq!(folder.read("s.json"), fixture.public);
        let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        assert_eq!(
            without_digits(&folder.read("p.json")),
            without_digits(fixture.proof),
            "snarkjs's layout"
        );
        assert_eq!(folder.groth16("verify verification_key.json s.json p.json").0, "OK\n");
    }
}

#[test]
fn snarkjs_keys_are_proved() {
    proves_snarkjs_keys("cpu", "CPU");
    proves_snarkjs_keys("emulator", "emulator");
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_proves_snarkjs_keys() {
    proves_snarkjs_keys("auto", "GPU 0");
}

#[test]
fn without_a_gpu_auto_says_so_and_gpu_is_an_error() {
    let folder = Folder::with(&BN254);
    let run = |arguments, code| {
        folder.run(Command::new(program()).env("CUDA_VISIBLE_DEVICES", "-1"), arguments, code).1
    };
    assert_holds(
        &run("prove circuit.zkey witness.wtns --backend gpu", 1),
        &["error: no GPU", "--backend cpu"],
    );
    assert!(!folder.path("proof.json").exists());
    assert_holds(&run("prove circuit.zkey witness.wtns", 0), &["note: no GPU", "backend:  CPU"]);
    folder.groth16("verify");
}

/// A driver that has a GPU and cannot start, as after an upgrade without a reboot.
#[test]
#[cfg(target_os = "linux")]
fn a_failing_gpu_is_an_error_and_no_fallback() {
    let folder = Folder::with(&BN254);
    folder.write(
        "driver.c",
        "#include <stdlib.h>\n\
         int cuInit(unsigned flags) { return atoi(getenv(\"CODE\")); }\n\
         int cuGetErrorString(int code, const char** text) { *text = \"system has unsupported display driver\"; return 0; }\n",
    );
    folder.run(&mut Command::new("cc"), "-shared -fPIC driver.c -o libcuda.so", 0);
    // cudarc's enum lacks all but the first.
    for code in ["803", "226", "721", "917"] {
        let (_, stderr) = folder.run(
            Command::new(program()).env("LD_LIBRARY_PATH", folder.path(".")).env("CODE", code),
            "prove circuit.zkey witness.wtns",
            1,
        );
        let code = format!("(error {code})");
        assert_holds(
            &stderr,
            &["the GPU failed", "unsupported display driver", &code, "--backend cpu"],
        );
    }
    assert!(!folder.path("proof.json").exists());
}

#[test]
fn verify_accepts_snarkjs_proofs_and_rejects_altered_ones() {
    for fixture in [BN254, BLS12_381] {
        let folder = Folder::with(&fixture);
        folder.write("public.json", fixture.public);
        folder.write("proof.json", fixture.proof);
        folder.groth16("verify verification_key.json public.json proof.json");

        let [proof, key]: [Value; 2] =
            [fixture.proof, fixture.key].map(|text| serde_json::from_str(text).unwrap());
        for (name, point) in [
            ("pi_a", &proof["pi_c"]),
            ("pi_b", &key["vk_beta_2"]),
            ("pi_c", &serde_json::json!(["0", "1", "0"])),
        ] {
            let mut altered = proof.clone();
            altered[name] = point.clone();
            folder.write("altered.json", altered.to_string());
            folder.refuses(
                "verify verification_key.json public.json altered.json",
                &["altered.json", "invalid proof"],
            );
        }
        folder.write("public.json", fixture.public.replace("\"7\"", "\"8\""));
        folder.refuses("verify", &["invalid proof"]);
        folder.write("public.json", "[\"1\"]");
        folder.refuses("verify", &["public.json", "1 public values", "takes 3"]);
    }
}

fn batch_lets_a_bad_witness_fail_alone(options: &str) {
    let folder = Folder::with(&BN254);
    (0..5).for_each(|i| folder.write(&format!("in/{i}.wtns"), BN254.wtns));
    folder.write("in/1.wtns", &BN254.wtns[..100]);
    folder.write("in/3.wtns", patched(BN254.wtns, BN254.wtns.len() - 32, &[9; 4]));
    let arguments = format!("batch circuit.zkey in missing.wtns witness.wtns --out out {options}");
    let (_, stderr) = folder.run(&mut Command::new(program()), &arguments, 1);
    assert_holds(
        &stderr,
        &[
            "1.wtns`: the file is truncated",
            "3.wtns`: the witness does not satisfy",
            "missing.wtns",
            "3 of 7",
        ],
    );
    assert_eq!(folder.names("out").len(), 8);
    for name in ["0", "2", "4", "witness"] {
        folder.groth16(&format!(
            "verify verification_key.json out/{name}.public.json out/{name}.proof.json"
        ));
    }
    let earlier = folder.read("out/0.proof.json");
    assert_ne!(earlier, folder.read("out/2.proof.json"));

    folder.write("in/0.wtns", "");
    let arguments = format!("batch circuit.zkey in/0.wtns --out out {options}");
    let (_, stderr) = folder.run(&mut Command::new(program()), &arguments, 1);
    assert_holds(&stderr, &["0.proof.json` is from an earlier run"]);
    assert_eq!(folder.read("out/0.proof.json"), earlier);
}

#[test]
fn in_a_batch_a_bad_witness_fails_alone() {
    batch_lets_a_bad_witness_fail_alone("--backend cpu");
    batch_lets_a_bad_witness_fail_alone("--backend emulator --gpus 0,1");
    batch_lets_a_bad_witness_fail_alone("--backend emulator --workers 1 --pageable --stream-key");
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_batch_lets_a_bad_witness_fail_alone() {
    batch_lets_a_bad_witness_fail_alone("--backend gpu");
    batch_lets_a_bad_witness_fail_alone(
        "--backend gpu --gpus 0,0 --workers 1 --pageable --stream-key",
    );
}

#[test]
fn test_keys_are_proved() {
    for arguments in ["--curve BN254 --log-size 3", "--curve bls12-381 --log-size 6 --sparse"] {
        let folder = Folder::new();
        assert_holds(
            &folder.groth16(&format!("testkey . --backend cpu {arguments}")).1,
            &["anyone can forge"],
        );
        folder.groth16("prove insecure.zkey witness.wtns --backend cpu");
        folder.groth16("verify");
    }
}

#[test]
fn bench_prints_a_table_or_json() {
    let folder = Folder::new();
    let (table, _) = folder.groth16("bench --backend cpu --log-size 4 --runs 1");
    assert_holds(&table, &["G1 MSM", "G2 MSM", "NTT", "full-width", "sparse"]);
    let (json, _) = folder.groth16("bench --backend emulator --curve bn254 --log-size 3 --runs 1 --work g1,ntt --scalars equal,one-bucket --json");
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["results"].as_array().unwrap().len(), 3);
    assert_eq!(report["results"][1]["input"], "one-bucket");
    assert!(report["results"][0]["tables"][0]["bytes"].as_u64() > Some(0));
}
