//! Whole proofs through the library.

use ark_bn254::{Bn254, Fr};
use ark_ff::{Field, PrimeField};
use ark_groth16::{Groth16, ProvingKey};
use ark_relations::lc;
use ark_relations::r1cs::{ConstraintSynthesizer, ConstraintSystemRef, SynthesisError, Variable};
use cubuild_groth16::testkey::{TestCircuit, Width, random_scalars};
use cubuild_groth16::{
    Backend, Blinding, Curve, Device, ErrorKind, Key, Options, Prover, Witness, circom,
};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::support::{BN254, assert_holds, each_curve, for_proofs, gpu, section};

fn emulator() -> Backend {
    Backend::Device(Device::emulator())
}

fn set_up<E: Curve>(circuit: impl ConstraintSynthesizer<E::ScalarField>) -> ProvingKey<E> {
    Groth16::<E>::generate_random_parameters_with_reduction(circuit, &mut StdRng::seed_from_u64(1))
        .unwrap()
}

fn equals_arkworks<E: Curve>(backends: &[Backend], log_size: u32) {
    let circuit = TestCircuit::new::<E>(log_size).unwrap();
    let (values, blinding) = (circuit.values(Width::Full, 1), random_scalars(2, 2));
    let key = set_up::<E>(circuit.for_arkworks(&values));
    let expected = Groth16::<E>::create_proof_with_reduction(
        circuit.for_arkworks(&values),
        &key,
        blinding[0],
        blinding[1],
    )
    .unwrap();
    let (key, witness) = (
        Key::from_arkworks(&key).unwrap(),
        Witness::synthesize(circuit.for_arkworks(&values)).unwrap(),
    );
    assert_eq!(key.domain_size(), 1 << log_size);
    for backend in backends {
        for options in [for_proofs(1), Options::default()] {
            let prover = Prover::new(&key, backend, &options).unwrap();
            let pending =
                prover.submit(&witness, Blinding::insecure(blinding[0], blinding[1])).unwrap();
            assert_eq!(pending.wait().unwrap().proof, expected, "{backend}");
        }
    }
}

#[test]
fn proofs_equal_arkworks() {
    each_curve!(equals_arkworks(&[Backend::Cpu, emulator()], 4));
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_proofs_equal_arkworks() {
    for log_size in [3, 11, 20] {
        each_curve!(equals_arkworks(&[Backend::Device(gpu())], log_size));
    }
}

/// A public y comes from x by multiplying and squaring in turn, so half of the variables are absent from B.
#[derive(Clone, Copy)]
struct Power<F> {
    x: F,
    y: F,
    steps: usize,
}

impl<F: PrimeField> ConstraintSynthesizer<F> for Power<F> {
    fn generate_constraints(self, system: ConstraintSystemRef<F>) -> Result<(), SynthesisError> {
        let (y, x) = (
            system.new_input_variable(|| Ok(self.y))?,
            system.new_witness_variable(|| Ok(self.x))?,
        );
        let (mut power, mut value) = (x, self.x);
        for step in 0..self.steps {
            let (factor, factor_value) = if step % 2 == 0 { (x, self.x) } else { (power, value) };
            value *= factor_value;
            let next = system.new_witness_variable(|| Ok(value))?;
            system.enforce_constraint(lc!() + power, lc!() + factor, lc!() + next)?;
            power = next;
        }
        system.enforce_constraint(lc!() + power, lc!() + Variable::One, lc!() + y)
    }
}

fn power(x: u8, steps: usize) -> Power<Fr> {
    let x = Fr::from(x);
    Power { x, y: (0..steps).fold(x, |y, step| y * [x, y][step % 2]), steps }
}

fn proves_arkworks_circuits(backend: &Backend) {
    let key = set_up::<Bn254>(power(1, 9));
    let prover =
        Prover::new(&Key::from_arkworks(&key).unwrap(), backend, &Options::default()).unwrap();
    let proofs = [3, 3, 0].map(|x| {
        let proof = prover.prove(power(x, 9)).unwrap();
        assert!(
            Groth16::<Bn254>::verify_proof(
                &ark_groth16::prepare_verifying_key(&key.vk),
                &proof,
                &[power(x, 9).y]
            )
            .unwrap()
        );
        proof
    });
    assert!(
        proofs[0].a != proofs[1].a && proofs[0].b != proofs[1].b,
        "r and s are new for each proof"
    );

    let broken = prover.prove(Power { y: Fr::ONE, ..power(3, 9) }).unwrap_err();
    assert_eq!(
        (broken.kind(), broken.to_string().as_str()),
        (ErrorKind::Unsatisfied, "the witness breaks constraint 9")
    );
    assert_holds(
        &prover.prove(power(3, 10)).unwrap_err().to_string(),
        &["has 13 values", "has 12"],
    );
    assert_holds(
        &prover.prove_witness(&Witness::new(&[Fr::ONE; 12])).unwrap_err().to_string(),
        &["synthesize"],
    );
}

#[test]
fn one_prover_serves_many_arkworks_circuits() {
    proves_arkworks_circuits(&Backend::Cpu);
    proves_arkworks_circuits(&emulator());
}

#[test]
fn a_circuit_with_no_constraint_is_proved() {
    struct Empty;
    impl ConstraintSynthesizer<Fr> for Empty {
        fn generate_constraints(self, _: ConstraintSystemRef<Fr>) -> Result<(), SynthesisError> {
            Ok(())
        }
    }
    let key = Key::from_arkworks(&set_up::<Bn254>(Empty)).unwrap();
    for backend in [Backend::Cpu, emulator()] {
        let proved = Prover::new(&key, &backend, &for_proofs(1))
            .unwrap()
            .prove_witness(&Witness::synthesize(Empty).unwrap());
        assert_eq!(proved.unwrap().public, []);
    }
}

/// The fixture's key with a thousand more terms in one row, which cancel in pairs.
fn key_with_a_long_row() -> Key<Bn254> {
    let (start, zkey) = (section(BN254.zkey, 4), BN254.zkey);
    let count = u32::from_le_bytes(zkey[start..start + 4].try_into().unwrap()) + 1000;
    let terms = random_scalars::<Fr>(500, 1)
        .into_iter()
        .enumerate()
        .flat_map(|(i, value)| [(i, value), (i, -value)]);
    let mut terms: Vec<_> = terms.collect();
    terms.sort_by_key(|term| term.1);
    let mut bytes =
        [&zkey[..start - 8], &(4 + 44 * u64::from(count)).to_le_bytes(), &count.to_le_bytes()]
            .concat();
    for (i, value) in terms {
        bytes.extend([1, 2, i as u32 % 5].iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(value.into_bigint().0.iter().flat_map(|limb| limb.to_le_bytes()));
    }
    circom::read_zkey(&[&bytes, &zkey[start + 4..]].concat()).unwrap()
}

fn proves_long_rows(backend: &Backend) {
    let witness = circom::read_wtns(BN254.wtns).unwrap();
    let proved = Prover::new(&key_with_a_long_row(), backend, &for_proofs(1))
        .unwrap()
        .prove_witness(&witness)
        .unwrap();
    assert_eq!(circom::json::write_public(&proved.public), BN254.public);
}

#[test]
fn long_rows_are_cut_into_pieces() {
    proves_long_rows(&emulator());
}

#[test]
fn files_are_read_in_place_at_any_alignment() {
    for skip in [0, 1] {
        let file = |bytes: &[u8]| bytes::Bytes::from([&[0][..skip], bytes].concat()).slice(skip..);
        let key = circom::read_zkey_in_place::<Bn254>(&file(BN254.zkey)).unwrap();
        let witness = circom::read_wtns_in_place(&file(BN254.wtns)).unwrap();
        let prover = Prover::new(&key, &emulator(), &for_proofs(1)).unwrap();
        // The first proof uploads the points, and the second finds them there.
        for _ in 0..2 {
            let proved = prover.prove_witness(&witness).unwrap();
            assert_eq!(circom::json::write_public(&proved.public), BN254.public);
        }
    }
}

/// Threads keep two proofs each in flight, and abandon some.
fn threads_share<E: Curve>(device: &Device, log_size: u32) {
    let (backend, circuit) =
        (Backend::Device(device.clone()), TestCircuit::new::<E>(log_size).unwrap());
    let key = circuit.insecure_key::<E>(&backend, &Options::default()).unwrap();
    for resident in [true, false] {
        let mut options = Options::default();
        (options.in_flight, options.resident, options.pinned) = (6, resident, resident);
        let prover = Prover::new(&key, &backend, &options).unwrap();
        let used = device.allocated();
        let work = |seed| {
            let values = [Width::Full, Width::Sparse].map(|width| circuit.values(width, seed));
            let start = |values: &[_]| {
                prover.submit(&Witness::new(values), Blinding::random().unwrap()).unwrap()
            };
            drop(start(&values[1]));
            for (pending, values) in values.each_ref().map(|values| (start(values), values)) {
                assert_eq!(pending.wait().unwrap().public, values[1..2]);
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|seed| _ = scope.spawn(move || work(seed))));
        assert_eq!(device.allocated(), used, "proofs take no further memory");
    }
    assert_eq!(device.allocated(), 0);
}

#[test]
fn threads_share_a_prover() {
    threads_share::<Bn254>(&Device::emulator(), 5);
}

/// Finds the least cap that is not refused, and proves there and at some larger ones.
fn fits_budgets(device: &Device, steps: usize, proofs: usize) {
    let key = Key::from_arkworks(&set_up::<Bn254>(power(1, steps))).unwrap();
    let capped = |cap| {
        let mut options = for_proofs(proofs);
        options.gpu_memory = Some(cap);
        Prover::new(&key, &Backend::Device(device.clone()), &options)
    };
    let (mut refused, mut least) = (0, steps << 14);
    while least - refused > 1024 {
        let cap = refused.midpoint(least);
        match capped(cap).map_err(|error| error.kind()) {
            Ok(_) => least = cap,
            Err(ErrorKind::GpuMemory) => refused = cap,
            Err(kind) => panic!("{kind:?}"),
        }
    }
    let witness = Witness::synthesize(power(3, steps)).unwrap();
    for cap in [least, least * 3 / 2, least * 4] {
        let prover = capped(cap).unwrap();
        assert!(device.allocated() <= cap);
        let in_chunks = prover.tables().iter().all(|(_, table)| table.streamed_chunks > Some(1));
        assert!(in_chunks || cap > least, "{:?}", prover.tables());
        prover.prove_witness(&witness).unwrap();
    }
}

#[test]
fn a_key_larger_than_the_budget_streams() {
    fits_budgets(&Device::emulator(), 500, 1);
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_proves_every_kind_of_key() {
    proves_arkworks_circuits(&Backend::Device(gpu()));
    proves_long_rows(&Backend::Device(gpu()));
    each_curve!(threads_share(&gpu(), 15));
    fits_budgets(&gpu(), 30_000, usize::MAX);
}
