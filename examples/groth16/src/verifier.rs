//! The pairing check.

use ark_ec::short_weierstrass::Affine;
use ark_ec::{AffineRepr, VariableBaseMSM};
use ark_groth16::{Groth16, PreparedVerifyingKey, Proof, VerifyingKey};

use crate::error::require;
use crate::{Curve, Group, Result};

/// Checks proofs under one key, on the CPU.
pub struct Verifier<E: Curve>(PreparedVerifyingKey<E>);

impl<E: Curve> Verifier<E> {
    /// Prepares `key`.
    pub fn new(key: &VerifyingKey<E>) -> Self {
        Self(ark_groth16::prepare_verifying_key(key))
    }

    /// Whether `proof` is valid for the `public` values. The wrong number of them is an error.
    pub fn accepts(&self, public: &[E::ScalarField], proof: &Proof<E>) -> Result<bool> {
        let points = &self.0.vk.gamma_abc_g1;
        let (given, taken) = (public.len(), points.len().saturating_sub(1));
        require!(
            given + 1 == points.len(),
            "there are {given} public values, and the key takes {taken}"
        );
        if !(in_group(&proof.a) && in_group(&proof.b) && in_group(&proof.c)) {
            return Ok(false);
        }
        // arkworks spreads even a tiny MSM over every core.
        let sum = match public.len() {
            ..8 => points[1..]
                .iter()
                .zip(public)
                .map(|(point, value)| point.into_group() * value)
                .sum(),
            _ => E::G1::msm_unchecked(&points[1..], public),
        };
        let inputs = sum + points[0];
        Ok(Groth16::<E>::verify_proof_with_prepared_inputs(&self.0, proof, &inputs)
            .unwrap_or(false))
    }
}

pub(crate) fn in_group<G: Group>(point: &Affine<G>) -> bool {
    point.is_on_curve() && point.is_in_correct_subgroup_assuming_on_curve()
}
