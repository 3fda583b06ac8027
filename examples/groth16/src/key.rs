//! A proving key, whichever tool made it.

use std::sync::Arc;

use ark_ff::{BigInteger, FftField, Field, PrimeField};
use ark_groth16::VerifyingKey;

use crate::error::require;
use crate::matrix::Matrix;
use crate::ntt::LARGEST_LOG_SIZE;
use crate::{Curve, Points, Result};

/// What a key's H points pair with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// snarkjs: the values of a b - c at the odd powers of a 2n-th root of unity.
    Evaluations,
    /// arkworks and bellperson: the coefficients of (a b - c) / z.
    Coefficients,
}

/// The points on which a key's constraints lie, and the coset on which the quotient is computed.
#[derive(Clone, Copy)]
pub(crate) struct Domain<F> {
    pub log_size: u32,
    pub basis: Basis,
    pub root: F,
    pub shift: F,
}

impl<F: PrimeField> Domain<F> {
    pub fn new(size: usize, basis: Basis) -> Result<Self> {
        require!(size.is_power_of_two(), "the domain's size, {size}, is not a power of two");
        let (log_size, largest) = (size.ilog2(), LARGEST_LOG_SIZE.min(F::TWO_ADICITY - 1));
        require!(
            log_size <= largest,
            "the domain has 2^{log_size} points, and the limit is 2^{largest}"
        );
        let root_from = |generator: F, log_order| {
            let mut exponent = F::MODULUS;
            exponent.sub_with_borrow(&1u8.into());
            generator.pow(exponent >> log_order)
        };
        let (root, shift) = match basis {
            // snarkjs takes its roots from 5, the least non-residue, on both curves.
            Basis::Evaluations => {
                (root_from(5u8.into(), log_size), root_from(5u8.into(), log_size + 1))
            }
            Basis::Coefficients => {
                (root_from(<F as FftField>::GENERATOR, log_size), <F as FftField>::GENERATOR)
            }
        };
        Ok(Self { log_size, basis, root, shift })
    }

    pub fn size(&self) -> usize {
        1 << self.log_size
    }

    /// The value of z = x^n - 1 everywhere on the coset.
    pub fn vanishing(&self) -> F {
        Field::pow(&self.shift, [self.size() as u64]) - F::ONE
    }
}

/// A proving key in host memory: from [arkworks](Key::from_arkworks), a [zkey](crate::circom::read_zkey) or a
/// [test circuit](crate::testkey).
pub struct Key<E: Curve> {
    pub(crate) verifying: VerifyingKey<E>,
    pub(crate) beta_g1: E::G1Affine,
    pub(crate) delta_g1: E::G1Affine,
    pub(crate) domain: Domain<E::ScalarField>,
    /// Absent if the constraints come with each witness, as arkworks' do.
    pub(crate) matrix: Option<Arc<Matrix>>,
    /// One point for each variable, as in `b1`, `b2` and `l`.
    pub(crate) a: Points<E::Group1>,
    pub(crate) b1: Points<E::Group1>,
    pub(crate) b2: Points<E::Group2>,
    /// Infinity for the public variables.
    pub(crate) l: Points<E::Group1>,
    pub(crate) h: Points<E::Group1>,
}

impl<E: Curve> Key<E> {
    /// The key that checks this one's proofs.
    pub fn verifying_key(&self) -> &VerifyingKey<E> {
        &self.verifying
    }

    /// The length of a witness, with its leading one.
    pub fn variables(&self) -> usize {
        self.a.len()
    }

    /// How many of the variables after the leading one are public.
    pub fn public_inputs(&self) -> usize {
        self.verifying.gamma_abc_g1.len() - 1
    }

    /// The number of constraints, rounded up to a power of two.
    pub fn domain_size(&self) -> usize {
        self.domain.size()
    }

    /// Names the first point of a query that is not on its curve.
    pub(crate) fn check_points(&self) -> Result<()> {
        self.a.check("the A query")?;
        self.b1.check("the B1 query")?;
        self.b2.check("the B2 query")?;
        self.l.check("the C query")?;
        self.h.check("the H query")
    }
}
