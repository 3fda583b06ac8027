//! Seeded mutations of real files. A reader returns an error or a value that is safe to use; it never panics.
//!
//! `FUZZ_ROUNDS` makes the run longer.

use std::cell::RefCell;

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use cubuild_groth16::circom::{self, json};
use cubuild_groth16::{Backend, Curve, Device, ErrorKind, Prover, Result, testkey};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{BLS12_381, BN254, Fixture, for_proofs, section};

#[derive(Clone, Copy, Debug)]
enum Edit {
    Overwrite(u32),
    FlipBit(u8),
    Insert(u32),
    RemoveWord,
    Truncate,
}

impl Edit {
    fn any() -> impl Strategy<Value = Self> {
        let word =
            prop_oneof![7 => select(&[0, 1, 2, 16, 1 << 27, 1 << 31, u32::MAX]), 1 => 0..64u32];
        prop_oneof![
            4 => word.clone().prop_map(Self::Overwrite),
            3 => (0..8u8).prop_map(Self::FlipBit),
            1 => word.prop_map(Self::Insert),
            1 => Just(Self::RemoveWord),
            1 => Just(Self::Truncate),
        ]
    }

    fn apply(self, bytes: &mut Vec<u8>, at: usize) {
        let (at, end) = (at.min(bytes.len()), (at + 4).min(bytes.len()));
        match self {
            Self::Overwrite(word) => {
                bytes[at..end].copy_from_slice(&word.to_le_bytes()[..end - at])
            }
            Self::FlipBit(bit) => {
                bytes[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << bit)
            }
            Self::Insert(word) => _ = bytes.splice(at..at, word.to_le_bytes()),
            Self::RemoveWord => _ = bytes.drain(at..end),
            Self::Truncate => bytes.truncate(at),
        }
    }
}

/// Feeds `read` mutants of `file`, half of them changed near one of `landmarks`, and gives those that it accepted.
fn fuzz<T>(file: &[u8], landmarks: &[usize], read: impl Fn(&[u8]) -> Result<T>) -> Vec<T> {
    let cases = std::env::var("FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let rng_seed = RngSeed::Fixed(file.len() as u64);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let near = landmarks.iter().flat_map(|landmark| (0..8).map(move |word| landmark + 4 * word));
    let place = match near.collect::<Vec<_>>() {
        near if near.is_empty() => (0..file.len()).boxed(),
        near => prop_oneof![0..file.len(), select(near)].boxed(),
    };
    let accepted = RefCell::new(Vec::new());
    let edits = prop::collection::vec((place, Edit::any()), 1..=3);
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = file.to_vec();
        edits.into_iter().for_each(|(at, edit)| edit.apply(&mut bytes, at));
        match read(&bytes) {
            Ok(value) => accepted.borrow_mut().push(value),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Input),
        }
        Ok(())
    });
    outcome.unwrap();
    let accepted = accepted.into_inner();
    assert!((1..cases as usize).contains(&accepted.len()), "the mutants reach both outcomes");
    accepted
}

fn binary_files<E: Curve>(fixture: &Fixture) {
    let headers = |file, sections| (1..=sections).map(move |id| section(file, id) - 12).chain([0]);
    let counts = section(fixture.zkey, 3).min(section(fixture.zkey, 2) + 72);
    let keys = fuzz(
        fixture.zkey,
        &headers(fixture.zkey, 10).chain([counts]).collect::<Vec<_>>(),
        circom::read_zkey::<E>,
    );
    let witnesses =
        fuzz(fixture.wtns, &headers(fixture.wtns, 2).collect::<Vec<_>>(), circom::read_wtns::<E>);

    // What the readers let through goes on into the kernels.
    let backend = Backend::Device(Device::emulator());
    let (key, witness) =
        (circom::read_zkey::<E>(fixture.zkey).unwrap(), circom::read_wtns(fixture.wtns).unwrap());
    let pairs = keys
        .iter()
        .take(4)
        .map(|key| (key, &witness))
        .chain(witnesses.iter().take(2).map(|witness| (&key, witness)));
    for (key, witness) in pairs {
        if let Err(error) =
            Prover::new(key, &backend, &for_proofs(1)).unwrap().prove_witness(witness)
        {
            assert!(matches!(error.kind(), ErrorKind::Input | ErrorKind::Unsatisfied), "{error}");
        }
    }
}

#[test]
fn zkey_and_wtns_readers_survive_mutants() {
    binary_files::<Bn254>(&BN254);
    binary_files::<Bls12_381>(&BLS12_381);
}

#[test]
fn json_readers_survive_mutants() {
    fuzz(BN254.key.as_bytes(), &[], json::read_verifying_key::<Bn254>);
    fuzz(BLS12_381.proof.as_bytes(), &[], json::read_proof::<Bls12_381>);
    fuzz(BN254.public.as_bytes(), &[], json::read_public::<ark_bn254::Fr>);
}

#[test]
fn full_the_r1cs_reader_survives_mutants() {
    let r1cs = BN254.r1cs;
    let landmarks = [0, section(r1cs, 1) + 36, section(r1cs, 2) - 12, section(r1cs, 3) - 12];
    fuzz(r1cs, &landmarks, |bytes| {
        testkey::insecure_key_for_r1cs::<Bn254>(bytes, &Backend::Cpu, &for_proofs(1)).map(drop)
    });
}
