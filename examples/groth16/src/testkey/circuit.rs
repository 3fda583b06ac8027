//! A circuit of any size.
//!
//! After the leading one, the variables come in triples (z, x, y), and the first z is public. Each triple has three
//! constraints: `x * y = z`, `(y + 2z) * 1 = y + 2z` and `1 * (x + 3z) = x + 3z`. So every variable is present in A and
//! in B, and one key serves witnesses of any width.

use ark_ff::PrimeField;
use ark_relations::r1cs::{
    ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, SynthesisError, Variable,
};
use rand::Rng;
use rayon::prelude::*;

use super::random::each_block;
use super::setup::{self, Shape};
use crate::error::require;
use crate::key::{Basis, Domain};
use crate::matrix::{Matrix, coefficient};
use crate::{Backend, Curve, Key, Options, Result};

/// The log of the smallest domain that holds a triple.
const SMALLEST: u32 = 3;
/// The leading one and the first z.
const PUBLIC: usize = 2;

/// A triple's terms in A, B and C: the constraint, the variable (z, x, y, or `None` for the one), and the coefficient.
const TERMS: [&[(usize, Option<usize>, u8)]; 3] = [
    &[(0, Some(1), 1), (1, Some(2), 1), (1, Some(0), 2), (2, None, 1)],
    &[(0, Some(2), 1), (1, None, 1), (2, Some(1), 1), (2, Some(0), 3)],
    &[(0, Some(0), 1), (1, Some(2), 1), (1, Some(0), 2), (2, Some(1), 1), (2, Some(0), 3)],
];

/// How wide a witness's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Uniformly random.
    Full,
    /// 98% zeros and ones, as in circuits of hashes and comparisons.
    Sparse,
}

/// The test circuit over a domain of a given size.
#[derive(Clone, Copy, Debug)]
pub struct TestCircuit {
    log_size: u32,
    triples: usize,
}

impl TestCircuit {
    /// The circuit that fills a domain of 2^`log_size` points.
    pub fn new<E: Curve>(log_size: u32) -> Result<Self> {
        require!(
            (SMALLEST..usize::BITS).contains(&log_size),
            "a test circuit has from 2^{SMALLEST} constraints up to its curve's limit, not 2^{log_size}"
        );
        Domain::<E::ScalarField>::new(1 << log_size, Basis::Evaluations)?;
        Ok(Self { log_size, triples: ((1 << log_size) - PUBLIC) / 3 })
    }

    /// The circuit of `count` constraints, rounded up to whole triples, in the smallest domain that holds it.
    pub fn with_constraints<E: Curve>(count: u32) -> Result<Self> {
        let triples = (count as usize).div_ceil(3).max(1);
        Ok(Self { triples, ..Self::new::<E>((3 * triples + PUBLIC).next_power_of_two().ilog2())? })
    }

    /// Term `index` of matrix A, B or C: its row, column and coefficient.
    fn term(matrix: usize, index: usize) -> (usize, usize, u8) {
        let (triple, (row, variable, value)) =
            (index / TERMS[matrix].len(), TERMS[matrix][index % TERMS[matrix].len()]);
        (3 * triple + row, variable.map_or(0, |variable| 1 + 3 * triple + variable), value)
    }

    /// A satisfying assignment that depends only on `seed`.
    pub fn values<F: PrimeField>(self, width: Width, seed: u64) -> Vec<F> {
        let mut values = vec![F::ONE; 1 + 3 * self.triples];
        each_block(&mut values[1..], seed, |block, random| {
            for triple in block.chunks_mut(3) {
                let wide = width == Width::Full || random.gen_ratio(2, 100);
                let [x, y] = [(); 2]
                    .map(|()| if wide { F::rand(random) } else { F::from(random.gen_bool(0.6)) });
                triple.copy_from_slice(&[x * y, x, y]);
            }
        });
        values
    }

    /// The same circuit for arkworks, with the assignment that [`values`](Self::values) gives.
    pub fn for_arkworks<F: PrimeField>(self, values: &[F]) -> impl ConstraintSynthesizer<F> {
        Assigned(values)
    }

    /// A key in snarkjs's form. Its secrets are constants, so **anyone can forge its proofs**.
    pub fn insecure_key<E: Curve>(self, backend: &Backend, options: &Options) -> Result<Key<E>> {
        let shape =
            Shape { constraints: 3 * self.triples, public: PUBLIC, log_size: self.log_size };
        let columns_at = |matrix, basis: &[E::ScalarField]| self.columns_at(matrix, basis);
        setup::insecure_key(shape, &columns_at, self.matrix::<E>(), backend, options)
    }

    /// Each variable's polynomial in A, B or C, at the point where `basis` was evaluated.
    fn columns_at<F: PrimeField>(self, matrix: usize, basis: &[F]) -> Vec<F> {
        let factors = [0u8, 1, 2, 3].map(F::from);
        let mut columns = vec![F::ZERO; 1 + 3 * self.triples];
        let shares_of_one =
            columns[1..].par_chunks_mut(3).zip(basis.par_chunks(3)).map(|(triple, basis)| {
                let mut one = F::ZERO;
                for &(row, variable, value) in TERMS[matrix] {
                    *variable.map_or(&mut one, |variable| &mut triple[variable]) +=
                        basis[row] * factors[usize::from(value)];
                }
                one
            });
        columns[0] = shares_of_one.sum();
        columns
    }

    fn matrix<E: Curve>(self) -> Matrix {
        let [in_a, in_b] = [0, 1].map(|matrix| self.triples * TERMS[matrix].len());
        let term = |index: usize| match index.checked_sub(in_a + in_b) {
            Some(input) => (3 * self.triples + input, input, 1),
            None if index < in_a => Self::term(0, index),
            None => {
                let (row, column, value) = Self::term(1, index - in_a);
                ((1 << self.log_size) + row, column, value)
            }
        };
        let coefficients = [0u8, 1, 2, 3].map(|value| coefficient(E::ScalarField::from(value)));
        Matrix::collect(
            2 << self.log_size,
            in_a + in_b + PUBLIC,
            &|index| term(index).0,
            &|index| {
                let (_, column, value) = term(index);
                (column as u32, coefficients[usize::from(value)])
            },
        )
    }
}

struct Assigned<'a, F>(&'a [F]);

impl<F: PrimeField> ConstraintSynthesizer<F> for Assigned<'_, F> {
    fn generate_constraints(
        self,
        system: ConstraintSystemRef<F>,
    ) -> std::result::Result<(), SynthesisError> {
        let mut variables = vec![Variable::One];
        for (index, &value) in self.0.iter().enumerate().skip(1) {
            let value = || Ok(value);
            variables.push(if index < PUBLIC {
                system.new_input_variable(value)?
            } else {
                system.new_witness_variable(value)?
            });
        }
        for triple in variables[1..].chunks_exact(3) {
            for constraint in 0..3 {
                let [a, b, c] = TERMS.map(|terms| {
                    terms.iter().filter(|term| term.0 == constraint).fold(
                        LinearCombination::zero(),
                        |sum, &(_, variable, value)| {
                            sum + (
                                F::from(value),
                                variable.map_or(Variable::One, |variable| triple[variable]),
                            )
                        },
                    )
                });
                system.enforce_constraint(a, b, c)?;
            }
        }
        Ok(())
    }
}
