//! A key for a circom circuit.

use ark_ff::{AdditiveGroup, Field};

use super::setup::{self, Shape};
use crate::circom::r1cs::{R1cs, decode};
use crate::error::require;
use crate::key::{Basis, Domain};
use crate::matrix::{Matrix, coefficient};
use crate::{Backend, Curve, Key, Options, Result};

/// A key for the circuit of a `.r1cs` file. Its secrets are constants, so **anyone can forge its proofs**.
pub fn insecure_key_for_r1cs<E: Curve>(
    bytes: &[u8],
    backend: &Backend,
    options: &Options,
) -> Result<Key<E>> {
    let R1cs { variables, public, constraints } = R1cs::read::<E>(bytes)?;
    let size = (constraints.len() + public).next_power_of_two().max(2);
    let log_size = Domain::<E::ScalarField>::new(size, Basis::Evaluations)?.log_size;

    let in_matrix = |matrix: usize| {
        let rows = constraints.iter().enumerate();
        rows.flat_map(move |(row, terms)| terms[matrix].iter().map(move |term| (row, term)))
    };
    let terms: Vec<_> =
        in_matrix(0).chain(in_matrix(1).map(|(row, term)| (size + row, term))).collect();
    let count = terms.len() + public;
    require!(count <= u32::MAX as usize, "A and B have {count} terms, and a zkey holds under 2^32");
    let row_of = |index: usize| match terms.get(index) {
        Some(&(row, _)) => row,
        None => constraints.len() + index - terms.len(),
    };
    let matrix = Matrix::collect(2 * size, count, &row_of, &|index| {
        let (column, value) = match terms.get(index) {
            Some(&(_, term)) => decode::<E>(term),
            None => (index - terms.len(), Field::ONE),
        };
        (column as u32, coefficient(value))
    });

    let columns_at = |matrix: usize, basis: &[E::ScalarField]| {
        let mut columns = vec![E::ScalarField::ZERO; variables];
        for (row, term) in in_matrix(matrix) {
            let (column, value) = decode::<E>(term);
            columns[column] += basis[row] * value;
        }
        columns
    };
    let shape = Shape { constraints: constraints.len(), public, log_size };
    setup::insecure_key(shape, &columns_at, matrix, backend, options)
}
