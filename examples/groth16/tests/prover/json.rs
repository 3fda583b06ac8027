//! JSON files as snarkjs writes them, and as editors and shells leave them.

use ark_bls12_381::{Bls12_381, Fq, G1Affine};
use ark_bn254::{Bn254, Fr};
use ark_ff::PrimeField;
use cubuild_groth16::circom::{self, json};
use cubuild_groth16::{Curve, CurveId, Result};
use serde_json::{Value, json};

use crate::support::{BLS12_381, BN254, Fixture, assert_holds};

#[test]
fn files_are_written_as_snarkjs_writes_them() {
    fn check<E: Curve>(fixture: &Fixture) {
        let key = circom::read_zkey::<E>(fixture.zkey).unwrap();
        assert_eq!(
            json::write_verifying_key(key.verifying_key()),
            fixture.key,
            "{}",
            fixture.curve
        );
        assert_eq!(
            json::write_proof(&json::read_proof::<E>(fixture.proof.as_bytes()).unwrap()),
            fixture.proof
        );
        let mut wtns = Vec::new();
        circom::write_wtns(&circom::read_wtns::<E>(fixture.wtns).unwrap(), &mut wtns).unwrap();
        assert_eq!(wtns, fixture.wtns);
    }
    check::<Bn254>(&BN254);
    check::<Bls12_381>(&BLS12_381);
}

fn as_people_leave_it(text: &str) -> Vec<Vec<u8>> {
    let wide = |unit: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{text}").encode_utf16().flat_map(unit).collect()
    };
    vec![
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        format!("\n\t {}\r\n\n", text.replace(' ', "\t")).into(),
        text.replace(['\n', ' '], "").into(),
        text.replace("bn128", " Alt_BN128").replace("groth16", "Groth16 ").into(),
        text.replacen('{', "{\"note\": \"для теста ✓\",", 1).into(),
        wide(u16::to_le_bytes, "\u{feff}"),
        wide(u16::to_be_bytes, "\u{feff}"),
        wide(u16::to_le_bytes, ""),
        wide(u16::to_be_bytes, ""),
        wide(u16::to_le_bytes, "\r\n"),
    ]
}

#[test]
fn encodings_and_spacing_do_not_matter() {
    fn check<T: PartialEq + std::fmt::Debug>(text: &str, read: fn(&[u8]) -> Result<T>) {
        for variant in as_people_leave_it(text) {
            assert_eq!(read(&variant).unwrap(), read(text.as_bytes()).unwrap());
        }
    }
    check(BN254.key, json::key_curve);
    check(BN254.key, json::read_verifying_key::<Bn254>);
    check(BN254.proof, json::read_proof::<Bn254>);
    check(BN254.public, json::read_public::<Fr>);
    assert_eq!(
        json::key_curve(BLS12_381.key.replace("bls12381", "BLS12-381").as_bytes()).unwrap(),
        CurveId::Bls12_381
    );
    assert_eq!(
        json::read_public::<Fr>(br#"[26, "26", " 026 ", "0x1A"]"#).unwrap(),
        [Fr::from(26); 4]
    );
}

#[test]
fn bad_public_values_name_their_cause() {
    for (text, cause) in [
        ("", "it is empty"),
        ("```json\n[]\n```", "Markdown fence"),
        ("// inputs\n[]", "a comment"),
        ("[\"1\", \"2", "truncated"),
        ("[\"1\",]", "trailing comma"),
        ("['1']", "straight double quotes"),
        ("[“1”]", "straight double quotes"),
        ("[\u{a0}\"1\"]", "U+00A0"),
        ("[\"\"]", "not a whole number"),
        ("[\"1\", \"-1\"]", "`[1]` is not a whole number"),
        ("[\"1_0\"]", "not a whole number"),
        ("[\"１\"]", "not a whole number"),
        ("[1.5]", "not a whole number"),
        ("[9007199254740993]", "between double quotes"),
        (&format!("[\"{}\"]", Fr::MODULUS), "out of range"),
        (&format!("[\"{}\"]", "9".repeat(1 << 20)), "out of range"),
        (&"[".repeat(1 << 16), "recursion limit"),
        (BN254.proof, "this is a proof"),
    ] {
        assert_holds(&json::read_public::<Fr>(text.as_bytes()).unwrap_err().to_string(), &[cause]);
    }
    assert_holds(
        &json::read_public::<Fr>(&vec![0; json::MOST_BYTES + 1]).unwrap_err().to_string(),
        &["the limit"],
    );
}

#[test]
fn bad_proofs_name_their_cause() {
    let outside =
        (1u8..).find_map(|x| G1Affine::get_point_from_x_unchecked(x.into(), true)).unwrap();
    for (name, value, cause) in [
        ("protocol", json!("plonk"), "`plonk`, not Groth16"),
        ("curve", json!("bn128"), "wrong curve"),
        ("curve", json!("pallas"), "unknown curve `pallas`"),
        ("pi_c", Value::Null, "`pi_c` is missing"),
        ("pi_a", json!(["1"]), "three coordinates"),
        ("pi_a", json!(["1", "1", "1"]), "`pi_a` is not on the curve"),
        ("pi_a", json!(["1", "1", "2"]), "neither 1 nor 0"),
        ("pi_a", json!([Fq::MODULUS.to_string(), "2", "1"]), "out of range"),
        ("pi_a", json!([outside.x.to_string(), outside.y.to_string(), "1"]), "not in the group"),
        ("pi_b", json!(["1", "2", "1"]), "pairs of numbers"),
    ] {
        let mut proof: Value = serde_json::from_str(BLS12_381.proof).unwrap();
        proof[name] = value;
        assert_holds(
            &json::read_proof::<Bls12_381>(proof.to_string().as_bytes()).unwrap_err().to_string(),
            &[cause],
        );
    }
    assert_holds(
        &json::read_proof::<Bn254>(BN254.key.as_bytes()).unwrap_err().to_string(),
        &["this is a verification key"],
    );
    assert_holds(&json::key_curve(BN254.zkey).unwrap_err().to_string(), &["it is a proving key"]);
}
