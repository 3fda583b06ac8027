//! The work that is timed. Every run's result is checked, by means that do not use the kernels.

use std::time::{Duration, Instant};

use ark_ec::short_weierstrass::Projective;
use ark_ec::{PrimeGroup, VariableBaseMSM};
use ark_ff::{Field, PrimeField};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use clap::ValueEnum;
use cubuild_groth16::testkey::{TestCircuit, Width, random_scalars};
use cubuild_groth16::{
    Backend, Curve, Error, ErrorKind, Group, Msm, Ntt, Options, Points, Prover, Result, Scalars,
    Table, Witness,
};
use rayon::prelude::*;

#[derive(Clone, Copy, ValueEnum)]
pub enum Distribution {
    /// Uniform
    Random,
    /// One random value throughout
    Equal,
    /// r - 1 throughout
    MinusOne,
    /// Every digit of every scalar in the same bucket
    OneBucket,
    /// Each one of four random values
    FourValues,
}

impl Distribution {
    fn scalars<F: PrimeField>(self, count: usize, window_bits: usize) -> Vec<F> {
        let mut values = random_scalars::<F>(count, 2);
        let few = random_scalars::<F>(4, 3);
        match self {
            Self::Random => {}
            Self::Equal => values.fill(few[0]),
            Self::MinusOne => values.fill(-F::ONE),
            Self::OneBucket => {
                values.fill((0..250).step_by(window_bits).map(|bit| F::from(2u8).pow([bit])).sum())
            }
            Self::FourValues => values
                .par_iter_mut()
                .for_each(|value| *value = few[value.into_bigint().as_ref()[0] as usize % 4]),
        }
        values
    }
}

pub struct Measured {
    pub work: String,
    pub input: String,
    pub median: Duration,
    pub tables: Vec<Table>,
}

pub struct Bench<'a> {
    pub backend: &'a Backend,
    pub options: Options,
    pub log_size: u32,
    pub runs: usize,
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let started = Instant::now();
    Ok((work()?, started.elapsed()))
}

impl Bench<'_> {
    /// `run` says whether its result was right, and how long it took.
    fn measure(
        &self,
        work: &str,
        input: &str,
        tables: Vec<Table>,
        run: &mut dyn FnMut() -> Result<(bool, Duration)>,
    ) -> Result<Measured> {
        let name = format!("{work} of 2^{}, {input}", self.log_size);
        if let Some(progress) = &self.options.progress {
            progress(&format!("timing the {name}"));
        }
        let mut times = Vec::new();
        for _ in 0..=self.runs {
            match run()? {
                (true, time) => times.push(time),
                (false, _) => {
                    return Err(Error::new(
                        ErrorKind::Gpu,
                        format_args!("wrong result: the {name}"),
                    ));
                }
            }
        }
        times[1..].sort();
        Ok(Measured {
            work: work.into(),
            input: input.into(),
            median: times[1 + self.runs / 2],
            tables,
        })
    }

    /// The points are known multiples of the generator, so one multiplication gives the right sum.
    pub fn msm<G: Group>(&self, distributions: &[Distribution]) -> Result<Vec<Measured>> {
        let (work, logarithms) =
            (format!("G{} MSM", G::ID.degree), random_scalars(1 << self.log_size, 1));
        let points = Points::<G>::multiples_of_generator(&logarithms, self.backend)?;
        let mut on_device = match self.backend {
            Backend::Device(device) => {
                // The table must leave room for the scalars.
                let _room = Scalars::upload(device, &logarithms)?;
                Some((device, Msm::new(device, &points, &self.options)?))
            }
            Backend::Cpu => None,
        };
        let table = on_device.as_ref().map(|(_, msm)| msm.table());
        let measure = |distribution: &Distribution| {
            let scalars: Vec<G::ScalarField> =
                distribution.scalars(points.len(), table.map_or(16, |table| table.window_bits));
            let expected = Projective::<G>::generator()
                * scalars.par_iter().zip(&logarithms).map(|(a, b)| *a * b).sum::<G::ScalarField>();
            let input = distribution.to_possible_value().unwrap_or_default();
            let check = |(sum, time)| (expected == sum, time);
            let Some((device, msm)) = &mut on_device else {
                let points = points.to_vec();
                return self.measure(&work, input.get_name(), Vec::new(), &mut || {
                    timed(|| Ok(Projective::msm_unchecked(&points, &scalars))).map(check)
                });
            };
            let scalars = Scalars::upload(device, &scalars)?;
            self.measure(&work, input.get_name(), vec![msm.table()], &mut || {
                timed(|| msm.run(&scalars)).map(check)
            })
        };
        distributions.iter().map(measure).collect()
    }

    pub fn ntt<E: Curve>(&self) -> Result<Measured> {
        let domain = Radix2EvaluationDomain::<E::ScalarField>::new(1 << self.log_size)
            .ok_or_else(|| Error::input("the size is too large"))?;
        let coefficients = random_scalars(domain.size(), 4);
        let evaluations = domain.fft(&coefficients);
        let Backend::Device(device) = self.backend else {
            let mut run = || {
                timed(|| Ok(domain.ifft(&evaluations)))
                    .map(|(values, time)| (values == coefficients, time))
            };
            return self.measure("NTT", "random", Vec::new(), &mut run);
        };
        let ntt = Ntt::<E>::new(device, self.log_size, domain.group_gen, Field::ONE)?;
        let reversed = |index: usize| {
            evaluations[index.reverse_bits() >> (usize::BITS - self.log_size)] * domain.size_inv
        };
        let input: Vec<_> = (0..domain.size()).into_par_iter().map(reversed).collect();
        self.measure("NTT", "random", Vec::new(), &mut || {
            let (mut warm, mut values) =
                (Scalars::upload(device, &input)?, Scalars::upload(device, &input)?);
            // The GPU has idled through the uploads.
            ntt.interpolate(&mut warm)?;
            let ((), time) = timed(|| ntt.interpolate(&mut values))?;
            Ok((values.download()? == coefficients, time))
        })
    }

    /// Each proof is verified, and that time is left out.
    pub fn proofs<E: Curve>(&self, widths: &[Width]) -> Result<Vec<Measured>> {
        let circuit = TestCircuit::new::<E>(self.log_size)?;
        let prover = Prover::new(
            &circuit.insecure_key::<E>(self.backend, &self.options)?,
            self.backend,
            &self.options,
        )?;
        let measure = |&width| {
            let (values, tables) = (
                circuit.values(width, 5),
                prover.tables().into_iter().map(|(_, table)| table).collect(),
            );
            let witness = Witness::new(&values);
            self.measure(
                "proof",
                if width == Width::Full { "full-width" } else { "sparse" },
                tables,
                &mut || {
                    let (proved, time) = timed(|| prover.prove_witness(&witness))?;
                    Ok((proved.public == values[1..2], time - proved.timings.verify))
                },
            )
        };
        widths.iter().map(measure).collect()
    }
}
