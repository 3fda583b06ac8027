//! What other provers, version control and downloads leave in a file's place is accepted or named.

use ark_bn254::Fr;
use cubuild_groth16::circom::json;

use crate::support::{BN254, Folder, patched};

#[test]
fn json_padded_with_zero_bytes_is_read() {
    let folder = Folder::new();
    for padding in ["\0", "\n\0\0\0\0\0\0\0\0\n"] {
        folder.write("verification_key.json", [BN254.key, padding].concat());
        folder.write("public.json", [BN254.public, padding].concat());
        folder.write("proof.json", [BN254.proof, padding].concat());
        folder.groth16("verify");
    }
    folder.write("proof.json", patched(BN254.proof.as_bytes(), 30, &[0]));
    folder.refuses("verify", &["`proof.json`", "NUL byte"]);
    folder.write("proof.json", [BN254.proof, "\0", BN254.proof].concat());
    folder.refuses("verify", &["`proof.json`", "NUL byte"]);
}

#[test]
fn null_is_a_list_of_no_public_values() {
    assert_eq!(json::read_public::<Fr>(b"null\0\0").unwrap(), []);
    let folder = Folder::with(&BN254);
    folder.write("proof.json", BN254.proof);
    folder.write("public.json", "null");
    folder.refuses("verify", &["there are 0 public values"]);
}

#[test]
fn what_stands_in_for_a_file_is_named() {
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n", 0);
    let folder = Folder::with(&BN254);
    folder.write("public.json", BN254.public);
    for (contents, cause) in [
        (pointer.as_bytes(), "git lfs pull"),
        (b"/annex/objects/SHA256E-s9--00.zkey\n", "git annex get"),
        (b"\n<!DOCTYPE html><title>404</title>", "error page"),
        (b"\x1f\x8b\x08\0\0\0\0\0", "compressed"),
        (b"PK\x03\x04\x14\0", "compressed"),
        (b"\x28\xb5\x2f\xfd\x04", "compressed"),
        (&[0; 64], "zero bytes"),
    ] {
        folder.write("odd", contents);
        for line in [
            "prove odd witness.wtns --backend cpu",
            "prove circuit.zkey odd --backend cpu",
            "testkey out --r1cs odd",
            "verify odd",
            "verify verification_key.json public.json odd",
        ] {
            folder.refuses(line, &["`odd`", cause]);
        }
    }
}
