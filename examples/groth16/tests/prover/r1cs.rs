//! Test keys for circom's circuits, and test circuits of their size.

use crate::support::{BLS12_381, BN254, Folder, assert_holds, patched, section};

#[test]
fn a_circuits_key_proves_circoms_witness_and_no_other() {
    for fixture in [BN254, BLS12_381] {
        let folder = Folder::new();
        folder.write("mixer.r1cs", fixture.r1cs);
        folder.write("witness.wtns", fixture.wtns);
        let (_, stderr) = folder.groth16("testkey . --r1cs mixer.r1cs --backend cpu");
        assert_holds(&stderr, &["anyone can forge", "15 variables, a domain of 2^4"]);
        let prove = "prove insecure.zkey witness.wtns --backend cpu";
        folder.groth16(prove);
        folder.groth16("verify");
        assert_eq!(folder.read("public.json"), fixture.public);
        for value in [1, 4, 14] {
            let at = section(fixture.wtns, 2) + 32 * value;
            folder.write("witness.wtns", patched(fixture.wtns, at, &[1, 2, 3]));
            folder.refuses(prove, &["does not satisfy"]);
        }
    }
}

#[test]
fn bad_circuits_are_refused() {
    let (folder, r1cs) = (Folder::new(), BN254.r1cs);
    let at = |id, offset, bytes: &[u8]| patched(r1cs, section(r1cs, id) + offset, bytes);
    let (counts, huge) = (4 + 32, u32::MAX.to_le_bytes());
    let gates = [&5u32.to_le_bytes()[..], &4u64.to_le_bytes(), &1u32.to_le_bytes()].concat();
    for (bad, cause) in [
        (BN254.zkey.to_vec(), "it is a proving key"),
        (include_bytes!("../fixtures/mixer.circom").to_vec(), "circom --r1cs"),
        (r1cs[..r1cs.len() - 1].to_vec(), "truncated"),
        ([patched(r1cs, 8, &[4]), gates].concat(), "custom gates"),
        (at(1, 4, &[0]), "--prime bn128"),
        (at(1, counts, &huge), "its count of 4294967295"),
        (at(1, counts + 4, &huge), "public values, but only 15 signals"),
        (at(1, counts + 24, &huge), "the list of constraints is truncated"),
        (at(1, counts + 24, &[3]), "more constraints than the header's 3"),
        (at(2, 0, &huge), "the list of constraints is truncated"),
        (at(2, 4, &[15]), "constraint 0 names a signal out of range"),
        (at(2, 8, &[0xff; 32]), "constraint 0 has a value out of range"),
    ] {
        folder.write("bad.r1cs", bad);
        folder.refuses("testkey out --r1cs bad.r1cs --backend cpu", &["`bad.r1cs`", cause]);
    }
    folder.write("good.r1cs", r1cs);
    folder.refuses("testkey out --r1cs good.r1cs --curve bls12-381", &["for BN254, not BLS12-381"]);
    folder.write("verification_key.json", BN254.key);
    folder.refuses("testkey . --r1cs good.r1cs", &["name an empty folder"]);
}

#[test]
fn a_test_circuit_need_not_fill_its_domain() {
    for (constraints, key) in
        [(30, "31 variables, a domain of 2^5"), (31, "34 variables, a domain of 2^6")]
    {
        let folder = Folder::new();
        let line = format!("testkey . --curve bn254 --constraints {constraints} --backend cpu");
        assert_holds(&folder.groth16(&line).1, &[key]);
        folder.groth16("prove insecure.zkey witness.wtns --backend cpu");
    }
}
