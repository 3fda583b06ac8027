//! Against snarkjs itself, which `cargo xtask test --all` installs and names in `SNARKJS`.

use std::process::Command;

use crate::support::{BLS12_381, BN254, Folder, assert_holds};

fn snarkjs(folder: &Folder, arguments: &str, code: i32) -> String {
    let script = std::env::var_os("SNARKJS").expect("SNARKJS names snarkjs's `cli.cjs`");
    folder.run(Command::new("node").arg(script), &format!("groth16 {arguments}"), code).0
}

#[test]
#[ignore = "needs snarkjs: cargo xtask test --all"]
fn full_snarkjs_accepts_our_proofs() {
    for fixture in [BN254, BLS12_381] {
        let folder = Folder::with(&fixture);
        folder.groth16("prove circuit.zkey witness.wtns --backend emulator");
        assert_holds(
            &snarkjs(&folder, "verify verification_key.json public.json proof.json", 0),
            &["OK"],
        );
        folder.write("public.json", fixture.public.replace("\"7\"", "\"8\""));
        assert_holds(
            &snarkjs(&folder, "verify verification_key.json public.json proof.json", 1),
            &["Invalid proof"],
        );
    }
}

#[test]
#[ignore = "needs snarkjs: cargo xtask test --all"]
fn full_snarkjs_proves_from_our_test_keys() {
    let synthetic = "--log-size 5";
    for (fixture, circuit) in
        [(BN254, synthetic), (BLS12_381, synthetic), (BN254, "--r1cs mixer.r1cs")]
    {
        let folder = Folder::new();
        if circuit != synthetic {
            folder.write("mixer.r1cs", fixture.r1cs);
            folder.write("witness.wtns", fixture.wtns);
        }
        folder.groth16(&format!("testkey . --backend cpu {circuit} --curve {}", fixture.curve));
        snarkjs(&folder, "prove insecure.zkey witness.wtns proof.json public.json", 0);
        assert_holds(
            &snarkjs(&folder, "verify verification_key.json public.json proof.json", 0),
            &["OK"],
        );
        folder.groth16("verify");
    }
}
