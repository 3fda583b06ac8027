//! Bad input gets an error that names the file and the cause, and leaves no output.

use num_bigint::BigUint;

use crate::support::{BLS12_381, BN254, Folder, patched, section};

const PROVE: &str = "prove circuit.zkey witness.wtns --backend cpu";
const HUGE: [u8; 4] = u32::MAX.to_le_bytes();

#[test]
fn bad_keys_are_refused() {
    let (folder, zkey) = (Folder::with(&BN254), BN254.zkey);
    let at = |id, offset, bytes: &[u8]| patched(zkey, section(zkey, id) + offset, bytes);
    let counts = 2 * (4 + 32);
    for (bad, cause) in [
        (Vec::new(), "it is empty"),
        (zkey[..zkey.len() / 2].to_vec(), "truncated"),
        (BN254.wtns.to_vec(), "it is a witness"),
        (BN254.key.into(), "JSON"),
        (patched(zkey, 4, &[9]), "version 9"),
        (patched(zkey, 8, &HUGE), "4294967295 sections"),
        (patched(zkey, section(zkey, 5) - 8, &[0xff; 8]), "truncated"),
        (patched(zkey, section(zkey, 9) - 12, &[50]), "the H query (section 9) is missing"),
        (patched(zkey, section(zkey, 6) - 12, &[5]), "section 5 appears twice"),
        (at(1, 0, &[2]), "PLONK"),
        (at(2, 4, &[0]), "neither BN254 nor BLS12-381"),
        (at(2, counts, &HUGE), "its count of 4294967295"),
        (at(2, counts + 4, &HUGE), "4294967295 public values"),
        (at(2, counts + 8, &[3]), "not a power of two"),
        (at(2, counts + 8, &(1u32 << 27).to_le_bytes()), "its count of 134217728"),
        (at(2, counts + 8, &(1u32 << 31).to_le_bytes()), "the limit is 2^27"),
        (at(2, counts + 12, &[0; 64]), "alpha in G1"),
        (at(4, 0, &HUGE), "its count of 4294967295"),
        (at(4, 4, &[2]), "a matrix other than"),
        (at(4, 8, &HUGE), "constraint out of range"),
        (at(4, 12, &HUGE), "signal out of range"),
        (at(4, 16, &[0xff; 32]), "value out of range"),
        (at(5, 64, &[0xff; 32]), "point 1 of the A query has a coordinate out of range"),
        (at(7, 0, &[1, 2, 3]), "point 0 of the B2 query is not on the curve"),
    ] {
        folder.write("circuit.zkey", bad);
        folder.refuses(PROVE, &["`circuit.zkey`", cause]);
    }
}

/// `prove` leaves the check of the queries to the device.
fn finds_bad_points(backend: &str) {
    let (folder, zkey) = (Folder::with(&BN254), BN254.zkey);
    // Adding the prime to a coordinate leaves the point on the curve, but unreduced.
    let prime = BigUint::from_bytes_le(&zkey[section(zkey, 2) + 4..][..32]);
    let unreduced = |id, offset| {
        let at = section(zkey, id) + offset;
        patched(zkey, at, &(BigUint::from_bytes_le(&zkey[at..][..32]) + &prime).to_bytes_le())
    };
    let altered = |id, offset| patched(zkey, section(zkey, id) + offset, &[1, 2, 3]);
    for (bad, cause) in [
        (unreduced(5, 64), "point 1 of the A query has a coordinate out of range"),
        (unreduced(7, 96), "point 0 of the B2 query has a coordinate out of range"),
        (altered(6, 0), "point 0 of the B1 query is not on the curve"),
        (altered(7, 32), "point 0 of the B2 query is not on the curve"),
        (altered(8, 32), "point 0 of the C query is not on the curve"),
        (altered(9, 15 * 64), "point 15 of the H query is not on the curve"),
    ] {
        folder.write("circuit.zkey", &bad);
        let prove = format!("prove circuit.zkey witness.wtns --backend {backend}");
        folder.refuses(&prove, &["`circuit.zkey`", cause]);
    }
}

#[test]
fn the_kernels_find_bad_points() {
    finds_bad_points("emulator");
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_finds_bad_points() {
    finds_bad_points("gpu");
}

#[test]
fn bad_witnesses_are_refused() {
    let (folder, wtns) = (Folder::with(&BN254), BN254.wtns);
    let (count, values) = (section(wtns, 1) + 36, section(wtns, 2));
    let length = (wtns.len() - values - 32) as u64;
    let shorter =
        patched(&patched(wtns, count, &[wtns[count] - 1]), values - 8, &length.to_le_bytes());
    for (bad, cause) in [
        (wtns[..wtns.len() - 1].to_vec(), "truncated"),
        (BN254.zkey.to_vec(), "it is a proving key"),
        (BLS12_381.wtns.to_vec(), "the witness is for BLS12-381, and the key is for BN254"),
        (shorter[..wtns.len() - 32].to_vec(), "values, and the key's circuit has"),
        (patched(wtns, count, &HUGE), "its count of 4294967295"),
        (patched(wtns, values + 64, &wtns[count - 32..count]), "value 2 is out of range"),
        (patched(wtns, values, &[2]), "does not start with 1"),
        (patched(wtns, values + 32, &[1, 2, 3]), "does not satisfy"),
        (patched(wtns, wtns.len() - 32, &[1, 2, 3]), "does not satisfy"),
    ] {
        folder.write("witness.wtns", bad);
        folder.refuses(PROVE, &["`witness.wtns`", cause]);
    }
}

#[test]
fn a_failure_leaves_existing_files_as_they_were() {
    let folder = Folder::with(&BN254);
    folder.write("proof.json", "earlier");
    folder.write("sub/witness.wtns", BN254.wtns);
    folder.refuses("prove absent.zkey witness.wtns", &["`absent.zkey`"]);
    folder.refuses("prove sub witness.wtns", &["`sub`"]);
    folder.refuses(
        &format!("{PROVE} proof.json absent/public.json"),
        &["absent/public.json", "folder does not exist"],
    );
    folder.refuses(&format!("{PROVE} proof.json sub"), &["`sub`", "it is a folder"]);
    folder.refuses(&format!("{PROVE} proof.json ./proof.json"), &["would overwrite"]);
    folder.refuses(&format!("{PROVE} ./witness.wtns"), &["would overwrite"]);
    folder.refuses("batch circuit.zkey witness.wtns sub --backend cpu", &["would overwrite"]);
    folder.refuses(&format!("{PROVE} sub/witness.wtns"), &["would overwrite a witness", "batch"]);
    folder.refuses(
        &format!("{PROVE} verification_key.json"),
        &["would overwrite a verification key"],
    );
    folder.refuses(&format!("{PROVE} new/"), &["it is a folder"]);
    folder.refuses("testkey . --log-size 3", &["verification_key.json", "name an empty folder"]);
    folder.write("insecure.zkey", "of an earlier run");
    folder.refuses("testkey . --log-size 3", &["verification_key.json", "name an empty folder"]);
    for curve in ["bn254", "bls12-381", "bn254"] {
        folder.groth16(&format!("testkey again --log-size 4 --backend cpu --curve {curve}"));
    }
    folder.write("witness.proof.json", BN254.zkey);
    folder.refuses("batch witness.proof.json witness.wtns --backend cpu", &["would overwrite"]);
    let log = format!("{{ echo before; \"$0\" {PROVE} /dev/stdout; echo after; }} > log");
    folder.run(
        std::process::Command::new("sh").args(["-c", &log]).arg(crate::support::program()),
        "",
        0,
    );
    let log = folder.read("log");
    assert!(log.starts_with("before") && log.contains("pi_a") && log.ends_with("after\n"), "{log}");
    folder.refuses("testkey big --curve bn254 --log-size 28", &["the limit is 2^27"]);
    assert_eq!(folder.read("proof.json"), "earlier");
}

/// Not even root can make a file in `/proc`.
#[test]
#[cfg(target_os = "linux")]
fn an_unwritable_folder_is_refused_before_the_key_is_read() {
    let folder = Folder::with(&BN254);
    for line in [format!("{PROVE} /proc/p.json"), "batch circuit.zkey witness.wtns -o /proc".into()]
    {
        let stderr = folder.refuses(&line, &["`/proc/", "cannot be written"]);
        assert!(!stderr.contains("read:"), "{stderr}");
    }
}

#[test]
fn a_key_that_streams_is_said_to() {
    let folder = Folder::new();
    folder.groth16("testkey . --curve bn254 --log-size 11 --sparse --backend cpu");
    let prove = "prove insecure.zkey witness.wtns --backend emulator";
    let refusal = folder.refuses(&format!("{prove} --gpu-memory 1KiB"), &["the cap is 1024 bytes"]);
    let least = refusal.rsplit('`').nth(1).unwrap();
    assert!(folder.groth16(&format!("{prove} {least}")).1.contains("streams in chunks"));
    assert!(!folder.groth16(prove).1.contains("streams"));
}

fn follows_the_memory_hint(backend: &str) {
    let folder = Folder::with(&BLS12_381);
    let prove = format!("prove circuit.zkey witness.wtns --backend {backend}");
    let stderr = folder.refuses(&format!("{prove} --gpu-memory 1KiB"), &["too little GPU memory"]);
    let hint = stderr.rsplit('`').nth(1).unwrap();
    folder.groth16(&format!("{prove} {hint}"));
}

#[test]
fn too_little_memory_is_refused_with_a_hint_that_works() {
    follows_the_memory_hint("emulator");
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_refuses_too_little_memory() {
    follows_the_memory_hint("gpu");
}
