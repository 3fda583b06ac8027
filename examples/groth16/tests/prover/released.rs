//! What 0.1.0 released keeps working: the crate's items, which are tested by compiling, and the
//! command's options, files and JSON keys.

use std::fmt::{Debug, Display};
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ark_bls12_381::Bls12_381;
use ark_bn254::{Bn254, Fq, Fq2, Fr, g1};
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_groth16::{Proof, ProvingKey, VerifyingKey};
use ark_relations::r1cs::ConstraintSynthesizer;
use cubuild_groth16::circom::{self, json};
use cubuild_groth16::testkey::{TestCircuit, Width, random_scalars};
use cubuild_groth16::{
    Backend, Blinding, Curve, CurveId, Device, Error, ErrorKind, Group, GroupId, Key, Msm, Ntt,
    Options, Pending, Points, Proved, Prover, Result, Scalars, Table, Timings, Verifier, Witness,
    Words,
};

use crate::support::{BN254, Folder};

#[expect(dead_code, reason = "compiling it is the test")]
fn traits() {
    fn value<T: Copy + Debug + Eq>(_: T) {}
    fn record<T: Copy + Debug>() {}
    fn shared<T: Send + Sync>() {}
    fn handle<T: Clone + Display>() {}
    fn curve<E: Curve>() -> (CurveId, GroupId, GroupId) {
        (E::ID, E::Group1::ID, <E::Group2 as Group>::ID)
    }
    fn words<F: Words>(words: &mut [u32]) -> (usize, bool) {
        F::read(words).write(words);
        (F::WORDS, F::in_range(words))
    }
    value([CurveId::Bn254, CurveId::Bls12_381]);
    value(GroupId { curve: CurveId::Bn254, degree: 1usize });
    value([Width::Full, Width::Sparse]);
    value([ErrorKind::Input, ErrorKind::Unsatisfied, ErrorKind::Io, ErrorKind::NoGpu]);
    value([ErrorKind::GpuMemory, ErrorKind::Gpu]);
    record::<(Table, Timings, TestCircuit)>();
    shared::<(Prover<Bn254>, Key<Bn254>, Witness<Bn254>, Verifier<Bn254>, Backend, Options, Error)>(
    );
    let _ = (handle::<Device>, handle::<Backend>, handle::<Error>, handle::<CurveId>);
    let _ = (curve::<Bn254>, curve::<Bls12_381>, words::<Fr>, words::<Fq>, words::<Fq2>);
    let _: Box<dyn std::error::Error> = Box::new(Error::from(io::Error::other("")));
    let _: std::result::Result<CurveId, Error> = CurveId::from_str("");
    let _ =
        (Timings::default(), Options::clone, Blinding::<Fr>::clone, <Proved<Bn254> as Debug>::fmt);
}

/// Compiles if each function has that signature.
macro_rules! signatures {
    ($($($function:path),+ => $signature:ty;)+) => {
        $($(let _: $signature = $function;)+)+
    };
}

#[expect(dead_code, reason = "compiling it is the test")]
#[expect(clippy::type_complexity, reason = "signatures are spelled out")]
fn functions<'a, E: Curve<ScalarField = Fr>, G: Group<ScalarField = Fr>>(_: &'a E) {
    signatures! {
        Backend::auto => fn() -> Result<Backend>;
        Backend::Device => fn(Device) -> Backend;
        Device::count => fn() -> Result<usize>;
        Device::gpu => fn(usize) -> Result<Device>;
        Device::emulator => fn() -> Device;
        Device::allocated => fn(&Device) -> usize;
        Key::from_arkworks => fn(&ProvingKey<E>) -> Result<Key<E>>;
        Key::verifying_key => fn(&Key<E>) -> &VerifyingKey<E>;
        Key::variables, Key::public_inputs, Key::domain_size => fn(&Key<E>) -> usize;
        Witness::new => fn(&[Fr]) -> Witness<E>;
        Witness::to_vec => fn(&Witness<E>) -> Vec<Fr>;
        Blinding::random => fn() -> Result<Blinding<Fr>>;
        Blinding::insecure => fn(Fr, Fr) -> Blinding<Fr>;
        Prover::new => fn(&Key<E>, &Backend, &Options) -> Result<Prover<E>>;
        Prover::prove_witness => fn(&Prover<E>, &Witness<E>) -> Result<Proved<E>>;
        Prover::submit => fn(&'a Prover<E>, &Witness<E>, Blinding<Fr>) -> Result<Pending<'a, E>>;
        Prover::tables => fn(&Prover<E>) -> Vec<(&'static str, Table)>;
        Pending::wait => fn(Pending<'a, E>) -> Result<Proved<E>>;
        Verifier::new => fn(&VerifyingKey<E>) -> Verifier<E>;
        Verifier::accepts => fn(&Verifier<E>, &[Fr], &Proof<E>) -> Result<bool>;
        Scalars::upload => fn(&Device, &[Fr]) -> Result<Scalars<Fr>>;
        Scalars::download => fn(&Scalars<Fr>) -> Result<Vec<Fr>>;
        Points::new => fn(&[Affine<G>]) -> Points<G>;
        Points::multiples_of_generator => fn(&[Fr], &Backend) -> Result<Points<G>>;
        Points::len => fn(&Points<G>) -> usize;
        Points::is_empty => fn(&Points<G>) -> bool;
        Points::words => fn(&Points<g1::Config>) -> &[u32];
        Points::to_vec => fn(&Points<G>) -> Vec<Affine<G>>;
        Msm::new => fn(&Device, &Points<G>, &Options) -> Result<Msm<G>>;
        Msm::table => fn(&Msm<G>) -> Table;
        Msm::run => fn(&mut Msm<G>, &Scalars<Fr>) -> Result<Projective<G>>;
        Ntt::new => fn(&Device, u32, Fr, Fr) -> Result<Ntt<E>>;
        Ntt::evaluate, Ntt::interpolate => fn(&Ntt<E>, &mut Scalars<Fr>) -> Result<()>;
        circom::zkey_curve, json::key_curve => fn(&[u8]) -> Result<CurveId>;
        circom::read_zkey => fn(&[u8]) -> Result<Key<E>>;
        circom::write_zkey => fn(&Key<E>, &mut dyn Write) -> Result<()>;
        circom::read_wtns => fn(&[u8]) -> Result<Witness<E>>;
        circom::write_wtns => fn(&Witness<E>, &mut dyn Write) -> Result<()>;
        json::read_verifying_key => fn(&[u8]) -> Result<VerifyingKey<E>>;
        json::read_proof => fn(&[u8]) -> Result<Proof<E>>;
        json::read_public => fn(&[u8]) -> Result<Vec<Fr>>;
        json::write_verifying_key => fn(&VerifyingKey<E>) -> String;
        json::write_proof => fn(&Proof<E>) -> String;
        json::write_public => fn(&[Fr]) -> String;
        random_scalars => fn(usize, u64) -> Vec<Fr>;
        TestCircuit::new::<E> => fn(u32) -> Result<TestCircuit>;
        TestCircuit::values => fn(TestCircuit, Width, u64) -> Vec<Fr>;
        TestCircuit::insecure_key => fn(TestCircuit, &Backend, &Options) -> Result<Key<E>>;
    }
    let _: (usize, Backend) = (json::MOST_BYTES, Backend::Cpu);
    let _: ErrorKind =
        Error::new(ErrorKind::Io, 1).in_file(Path::new("")).hint(Error::input(1)).kind();
}

#[expect(dead_code, reason = "compiling it is the test")]
fn circuits<E: Curve>(
    prover: &Prover<E>,
    circuit: impl ConstraintSynthesizer<E::ScalarField>,
    test: TestCircuit,
) -> (Result<Proof<E>>, Result<Witness<E>>) {
    (prover.prove(circuit), Witness::synthesize(test.for_arkworks(&[])))
}

#[expect(dead_code, reason = "compiling it is the test")]
fn fields<E: Curve>(mut options: Options, table: Table, proved: Proved<E>) -> Options {
    let Proved { proof, public, timings, .. } = proved;
    let _: (Proof<E>, Vec<E::ScalarField>) = (proof, public);
    let Timings { submit, compute, assemble, verify, .. } = timings;
    let _: [Duration; 5] = [submit, compute, assemble, verify, table.build_time];
    let _: (GroupId, Option<usize>) = (table.group, table.streamed_chunks);
    let _: [usize; 5] =
        [table.window_bits, table.rows, table.bytes, options.proofs, options.in_flight];
    (options.gpu_memory, options.resident, options.pinned) = (Some(1usize), true, true);
    options.progress = Some(Arc::new(|_: &str| {}));
    options
}

#[cfg(feature = "bellperson")]
#[expect(dead_code, reason = "compiling it is the test")]
fn filecoin(circuit: impl ::bellperson::Circuit<blstrs::Scalar> + Copy, proof: &Proof<Bls12_381>) {
    use cubuild_groth16::bellperson::{convert_proof, read_params, synthesize};
    let _: Result<Key<Bls12_381>> = read_params(&[], circuit);
    let _: Result<Witness<Bls12_381>> = synthesize(circuit);
    let _: Result<::bellperson::groth16::Proof<blstrs::Bls12>> = convert_proof(proof);
}

#[test]
fn the_commands_take_their_options_and_write_their_files() {
    let folder = Folder::with(&BN254);
    for line in [
        "prove circuit.zkey witness.wtns --backend cpu --gpu-memory 1G",
        "verify",
        "prove circuit.zkey witness.wtns a.json b.json --backend emulator",
        "verify verification_key.json b.json a.json",
        "batch circuit.zkey witness.wtns -o one --backend cpu --workers 1 --pageable --stream-key",
        "batch circuit.zkey witness.wtns --out two --backend auto --gpus 0 --gpu-memory 1G",
        "testkey key --curve bn254 --log-size 3 --sparse --seed 1 --backend cpu --gpu-memory 1G",
    ] {
        folder.groth16(line);
    }
    for batch in ["one", "two"] {
        assert_eq!(folder.names(batch), ["witness.proof.json", "witness.public.json"]);
    }
    assert_eq!(folder.names("key"), ["insecure.zkey", "verification_key.json", "witness.wtns"]);
}

#[test]
fn the_benchmark_has_its_options_and_json_keys() {
    let line = "bench --curve bn254 --log-size 3 --work g1,g2,ntt,proof --runs 1 --json \
        --scalars random,equal,minus-one,one-bucket,four-values --backend emulator --gpu-memory 1G";
    let report: serde_json::Value = serde_json::from_str(&Folder::new().groth16(line).0).unwrap();
    assert_eq!(report["version"], 1);
    let result = &report["results"][0];
    for (object, keys) in [
        (&report, "backend curve runs results"),
        (result, "work input log_size median_ms tables"),
        (&result["tables"][0], "group window_bits rows streamed_chunks bytes build_ms"),
    ] {
        keys.split(' ').for_each(|key| assert!(object.get(key).is_some(), "{key} in {object}"));
    }
}
