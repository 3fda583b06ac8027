//! The protocol: five sums, two random scalars, and a check of the result.

use std::time::{Duration, Instant};

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, One, PrimeField};
use ark_groth16::Proof;
use ark_relations::r1cs::ConstraintSynthesizer;
use rand::RngCore;
use rand::rngs::OsRng;

use crate::cpu::Cpu;
use crate::curve::SCALAR_WORDS;
use crate::error::require;
use crate::pipeline::{InFlight, Pipeline, QUERIES};
use crate::{Backend, Curve, Error, ErrorKind, Key, Options, Result, Table, Verifier, Witness};

/// The witness times the A, B and L queries, and the quotient times the H query.
pub(crate) struct Sums<E: Curve> {
    pub a: E::G1,
    pub b1: E::G1,
    pub b2: E::G2,
    pub l: E::G1,
    pub h: E::G1,
}

/// The scalars r and s, which hide the witness. They must be secret, and new for each proof.
#[derive(Clone, Copy)]
pub struct Blinding<F> {
    r: F,
    s: F,
}

impl<F: PrimeField> Blinding<F> {
    /// Takes both from the operating system.
    pub fn random() -> Result<Self> {
        let mut bytes = [0; 128];
        let failed = |error| {
            Error::new(
                ErrorKind::Io,
                format_args!("the operating system gave no randomness: {error}"),
            )
        };
        OsRng.try_fill_bytes(&mut bytes).map_err(failed)?;
        Ok(Self {
            r: F::from_le_bytes_mod_order(&bytes[..64]),
            s: F::from_le_bytes_mod_order(&bytes[64..]),
        })
    }

    /// For tests that compare proofs. A proof whose r and s are known does not hide its witness.
    pub fn insecure(r: F, s: F) -> Self {
        Self { r, s }
    }
}

/// Where one proof's time went.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Timings {
    /// Staging the witness and queueing the kernels. The GPU starts before this ends.
    pub submit: Duration,
    /// The quotient and the five MSMs: on a GPU, from the end of this proof's upload, or of the proof before, to
    /// its last kernel.
    pub compute: Duration,
    /// The last additions, and the blinding: on a GPU, those that come after its last kernel.
    pub assemble: Duration,
    /// The pairing check.
    pub verify: Duration,
}

/// A proof that has been verified.
#[derive(Debug)]
#[non_exhaustive]
pub struct Proved<E: Curve> {
    /// The proof.
    pub proof: Proof<E>,
    /// The public values, without the leading one.
    pub public: Vec<E::ScalarField>,
    /// Where the time went.
    pub timings: Timings,
}

enum Engine<E: Curve> {
    Cpu(Cpu<E>),
    Device(Pipeline),
}

/// A key that is ready to prove. Threads may share it: their proofs queue on the GPU, one behind the other.
pub struct Prover<E: Curve> {
    engine: Engine<E>,
    verifier: Verifier<E>,
    alpha_g1: E::G1Affine,
    beta: (E::G1Affine, E::G2Affine),
    delta: (E::G1Affine, E::G2Affine),
    variables: usize,
    public_inputs: usize,
    /// The domain's size, if each witness must bring its rows.
    rows_wanted: Option<usize>,
}

impl<E: Curve> Prover<E> {
    /// Uploads `key` and builds its tables. The key may be dropped afterwards.
    pub fn new(key: &Key<E>, backend: &Backend, options: &Options) -> Result<Self> {
        Ok(Self {
            engine: match backend {
                Backend::Cpu => {
                    key.check_points()?;
                    Engine::Cpu(Cpu::new(key, options))
                }
                Backend::Device(device) => Engine::Device(Pipeline::new(device, key, options)?),
            },
            verifier: Verifier::new(&key.verifying),
            alpha_g1: key.verifying.alpha_g1,
            beta: (key.beta_g1, key.verifying.beta_g2),
            delta: (key.delta_g1, key.verifying.delta_g2),
            variables: key.variables(),
            public_inputs: key.public_inputs(),
            rows_wanted: key.matrix.is_none().then(|| key.domain_size()),
        })
    }

    /// Proves an arkworks circuit.
    pub fn prove(&self, circuit: impl ConstraintSynthesizer<E::ScalarField>) -> Result<Proof<E>> {
        Ok(self.prove_witness(&Witness::synthesize(circuit)?)?.proof)
    }

    /// Proves that `witness` satisfies the key's circuit.
    pub fn prove_witness(&self, witness: &Witness<E>) -> Result<Proved<E>> {
        self.submit(witness, Blinding::random()?)?.wait()
    }

    /// Starts a proof, and returns without waiting for the GPU.
    ///
    /// This blocks while [`Options::in_flight`] proofs are pending, so one thread must not hold more than that.
    pub fn submit(
        &self,
        witness: &Witness<E>,
        blinding: Blinding<E::ScalarField>,
    ) -> Result<Pending<'_, E>> {
        let started = Instant::now();
        let (length, variables) = (witness.len(), self.variables);
        require!(
            length == variables,
            "the witness has {length} values, and the key's circuit has {variables}"
        );
        let mut public = witness.first(1 + self.public_inputs);
        require!(public.remove(0).is_one(), "the witness does not start with 1");
        let rows = match (self.rows_wanted, &witness.rows) {
            (None, _) => None,
            (Some(_), None) => {
                return Err(Error::input("an arkworks key holds no constraints")
                    .hint("use `Witness::synthesize`"));
            }
            (Some(size), Some(rows)) => {
                let given = rows.len() / (2 * SCALAR_WORDS);
                require!(
                    given == size,
                    "the circuit's domain has {given} points, and the key's has {size}"
                );
                Some(&rows[..])
            }
        };
        let mut timings = Timings::default();
        let work = match &self.engine {
            Engine::Cpu(cpu) => Work::Done(cpu.sums(witness)),
            Engine::Device(pipeline) => Work::Queued(pipeline.submit(witness, rows)?),
        };
        match work {
            Work::Done(_) => timings.compute = started.elapsed(),
            Work::Queued(_) => timings.submit = started.elapsed(),
        }
        Ok(Pending { prover: self, work, blinding, public, timings })
    }

    /// Each query's name and what it keeps on the GPU. The CPU backend has none.
    pub fn tables(&self) -> Vec<(&'static str, Table)> {
        match &self.engine {
            Engine::Cpu(_) => Vec::new(),
            Engine::Device(pipeline) => {
                QUERIES.into_iter().zip(pipeline.tables.iter().copied()).collect()
            }
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "the lint takes the generic sums for empty")]
enum Work<'a, E: Curve> {
    Done(Sums<E>),
    Queued(InFlight<'a>),
}

/// A proof that has been started.
#[must_use = "`wait` gives the proof"]
pub struct Pending<'a, E: Curve> {
    prover: &'a Prover<E>,
    work: Work<'a, E>,
    blinding: Blinding<E::ScalarField>,
    public: Vec<E::ScalarField>,
    timings: Timings,
}

impl<E: Curve> Pending<'_, E> {
    /// Waits for the proof, and verifies it.
    pub fn wait(self) -> Result<Proved<E>> {
        let Self { prover, work, blinding: Blinding { r, s }, public, mut timings } = self;
        // The host's share is done while the GPU works: first what needs no sum, then each sum as it arrives.
        let (a, b) = (prover.delta.0 * r + prover.alpha_g1, prover.delta.1 * s + prover.beta.1);
        let (b1, sum_a) = match &work {
            Work::Done(sums) => (sums.b1, sums.a),
            Work::Queued(flight) => (flight.sum(1)?, flight.sum(2)?),
        };
        // The protocol's B in G1 also has s delta, but r times that is what it subtracts from C.
        let (a, b1) = ((a + sum_a).into_affine(), (b1 + prover.beta.0).into_affine());
        let c = sum_of_products::<E::G1>([(a, s), (b1, r)]);
        let b2 = match &work {
            Work::Done(sums) => sums.b2,
            Work::Queued(flight) => flight.sum(0)?,
        };
        let b = (b + b2).into_affine();
        if let Work::Queued(flight) = &work {
            timings.compute = flight.wait()?;
        }
        let started = Instant::now();
        let (l, h) = match work {
            Work::Done(sums) => (sums.l, sums.h),
            Work::Queued(flight) => (flight.sum(3)?, flight.sum(4)?),
        };
        let proof = Proof { a, b, c: (c + l + h).into_affine() };
        timings.assemble = started.elapsed();

        if !prover.verifier.accepts(&public, &proof)? {
            let cause = "the witness does not satisfy the key's circuit: its proof does not verify";
            return Err(Error::new(ErrorKind::Unsatisfied, cause)
                .hint("check that both come from the same circuit; `snarkjs wtns check` names a broken constraint, and `snarkjs zkey verify` a damaged key"));
        }
        timings.verify = started.elapsed() - timings.assemble;
        Ok(Proved { proof, public, timings })
    }
}

/// Both products share their doublings.
fn sum_of_products<G: CurveGroup>([(p, a), (q, b)]: [(G::Affine, G::ScalarField); 2]) -> G {
    let (multiples, a, b) =
        ([G::Affine::zero(), p, q, (p + q).into_affine()], a.into_bigint(), b.into_bigint());
    let bits = (0..G::ScalarField::MODULUS_BIT_SIZE as usize).rev();
    bits.fold(G::ZERO, |sum, bit| {
        sum.double() + multiples[usize::from(a.get_bit(bit)) + 2 * usize::from(b.get_bit(bit))]
    })
}
