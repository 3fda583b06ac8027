//! Proving keys.

use std::io::Write;
use std::sync::Arc;

use ark_ec::short_weierstrass::Affine;
use ark_groth16::VerifyingKey;
use bytes::Bytes;
use rayon::prelude::*;

use super::container::{
    Reader, Sections, prime_bytes, write_section, write_section_start, write_start, write_words,
};
use crate::curve::SCALAR_WORDS;
use crate::error::require;
use crate::key::{Basis, Domain};
use crate::matrix::Matrix;
use crate::scalars::read_words;
use crate::shared::SharedWords;
use crate::verifier::in_group;
use crate::{Curve, CurveId, Error, Group, Key, Points, Result, Words};

const GROTH16: usize = 1;
/// A matrix, a row, a signal and a coefficient.
const TERM_WORDS: usize = 3 + SCALAR_WORDS;

/// The curve of a `.zkey` file.
pub fn zkey_curve(bytes: &[u8]) -> Result<CurveId> {
    open(bytes).map(|(_, curve, _)| curve)
}

/// The sections, the curve, and the rest of the header.
fn open(bytes: &[u8]) -> Result<(Sections<'_>, CurveId, Reader<'_>)> {
    let sections = Sections::read(bytes, "zkey", 1)?;
    let other = match sections.get(1, "the protocol")?.count()? {
        GROTH16 => None,
        2 => Some("PLONK"),
        10 => Some("FFLONK"),
        _ => Some("an unknown protocol"),
    };
    if let Some(protocol) = other {
        return Err(Error::input(format_args!("the key is for {protocol}, not Groth16"))
            .hint("`snarkjs groth16 setup` makes a Groth16 key"));
    }
    let mut header = sections.get(2, "the header")?;
    match (header.curve(CurveId::characteristic)?, header.curve(CurveId::order)?) {
        (Some(curve), Some(same)) if curve == same => Ok((sections, curve, header)),
        _ => Err(Error::input("the key's curve is neither BN254 nor BLS12-381")),
    }
}

/// Reads a `.zkey` file, and checks that every point is on its curve.
pub fn read_zkey<E: Curve>(bytes: &[u8]) -> Result<Key<E>> {
    let key = read(bytes, None)?;
    key.check_points()?;
    Ok(key)
}

/// Like [`read_zkey`], but the key keeps `file` and leaves the queries there, unread. A [`Prover`](crate::Prover)
/// checks their points as it takes them, and gives no proof if one is off its curve.
pub fn read_zkey_in_place<E: Curve>(file: &Bytes) -> Result<Key<E>> {
    read(file, Some(file))
}

fn read<E: Curve>(bytes: &[u8], file: Option<&Bytes>) -> Result<Key<E>> {
    let (sections, curve, mut header) = open(bytes)?;
    require!(curve == E::ID, "wrong curve: the key is for {curve}, not {}", E::ID);
    let (variables, public, size) = (header.count()?, header.count()? + 1, header.count()?);
    require!(
        public <= variables,
        "the header counts {} public values, but only {variables} variables",
        public - 1
    );
    let domain = Domain::new(size, Basis::Evaluations)?;
    let (alpha_g1, beta_g1) = (point(&mut header, "alpha")?, point(&mut header, "beta")?);
    let (beta_g2, gamma_g2) = (point(&mut header, "beta")?, point(&mut header, "gamma")?);
    let (delta_g1, delta_g2) = (point(&mut header, "delta")?, point(&mut header, "delta")?);
    let inputs = points(&sections, file, 3, "the IC query", 0, public)?;
    inputs.check("the IC query")?;
    let gamma_abc_g1 = inputs.to_vec();
    // The A and H queries' lengths vouch for the header's counts, which size everything else.
    let a = points(&sections, file, 5, "the A query", 0, variables)?;
    let h = points(&sections, file, 9, "the H query", 0, size)?;
    let b1 = points(&sections, file, 6, "the B1 query", 0, variables)?;
    let b2 = points(&sections, file, 7, "the B2 query", 0, variables)?;
    let l = points(&sections, file, 8, "the C query", public, variables - public)?;
    let terms = sections.get(4, "the list of coefficients")?;
    let matrix = Some(Arc::new(read_matrix::<E>(terms, variables, size)?));
    let verifying = VerifyingKey { alpha_g1, beta_g2, gamma_g2, delta_g2, gamma_abc_g1 };
    Ok(Key { verifying, beta_g1, delta_g1, domain, matrix, a, b1, b2, l, h })
}

fn point<G: Group>(header: &mut Reader<'_>, name: &str) -> Result<Affine<G>> {
    let name = format!("{name} in G{}", G::ID.degree);
    let words = SharedWords::read(header.take(4 * G::ID.affine_words() as u64)?, None);
    let point = Points::from_words(0, words);
    point.check(&name)?;
    let point = point.to_vec()[0];
    require!(in_group(&point) && !point.infinity, "{name} is not a generator of the group");
    Ok(point)
}

fn points<G: Group>(
    sections: &Sections<'_>,
    file: Option<&Bytes>,
    id: usize,
    name: &'static str,
    padding: usize,
    count: usize,
) -> Result<Points<G>> {
    let bytes = sections.get(id, name)?.items(count, 4 * G::ID.affine_words())?;
    Ok(Points::from_words(padding, SharedWords::read(bytes, file)))
}

fn read_matrix<E: Curve>(mut section: Reader<'_>, variables: usize, size: usize) -> Result<Matrix> {
    let count = section.count()?;
    let (terms, _) = section.items(count, 4 * TERM_WORDS)?.as_chunks::<{ 4 * TERM_WORDS }>();
    let term = |index: usize| {
        let mut words = [0; TERM_WORDS];
        read_words(&terms[index], &mut words);
        let [matrix, row, column, coefficient @ ..] = words;
        (matrix as usize, row as usize, column, coefficient)
    };
    let fault = (0..count).into_par_iter().find_map_first(|index| {
        let fault = match term(index) {
            (2.., ..) => "names a matrix other than A and B",
            (_, row, ..) if row >= size => "names a constraint out of range",
            (_, _, column, _) if column as usize >= variables => "names a signal out of range",
            (.., coefficient) if !E::ScalarField::in_range(&coefficient) => {
                "has a value out of range"
            }
            _ => return None,
        };
        Some(Error::input(format_args!("coefficient {index} {fault}")))
    });
    let row_of = |index| term(index).0 * size + term(index).1;
    fault.map_or_else(
        || Ok(Matrix::collect(2 * size, count, &row_of, &|index| (term(index).2, term(index).3))),
        Err,
    )
}

/// Writes a key in snarkjs's form as a `.zkey` file with no record of contributions.
pub fn write_zkey<E: Curve>(key: &Key<E>, out: &mut dyn Write) -> Result<()> {
    let (Some(matrix), Basis::Evaluations) = (&key.matrix, key.domain.basis) else {
        return Err(Error::input("a key from arkworks or bellperson has no zkey form"));
    };
    let (verifying, size) = (&key.verifying, key.domain_size());
    let mut header = [prime_bytes(E::ID.characteristic()), prime_bytes(E::ID.order())].concat();
    write_words(
        &mut header,
        &[key.variables(), key.public_inputs(), size].map(|count| count as u32),
    )?;
    write_words(&mut header, Points::new(&[verifying.alpha_g1, key.beta_g1]).words())?;
    write_words(&mut header, Points::new(&[verifying.beta_g2, verifying.gamma_g2]).words())?;
    write_words(&mut header, Points::new(&[key.delta_g1]).words())?;
    write_words(&mut header, Points::new(&[verifying.delta_g2]).words())?;

    write_start(out, "zkey", 1, 10)?;
    write_section(out, 1, &[GROTH16 as u32])?;
    write_section_start(out, 2, header.len())?;
    out.write_all(&header)?;
    write_section(out, 3, Points::new(&verifying.gamma_abc_g1).words())?;
    write_section_start(out, 4, 4 + 4 * TERM_WORDS * matrix.terms.len())?;
    write_words(out, &[matrix.terms.len() as u32])?;
    // As snarkjs lists them: each constraint's terms in A, then those in B.
    for row in (0..size).flat_map(|row| [row, size + row]) {
        for (column, coefficient) in matrix.row(row) {
            write_words(out, &[(row / size) as u32, (row % size) as u32, column])?;
            write_words(out, coefficient)?;
        }
    }
    let private = (key.variables() - verifying.gamma_abc_g1.len()) * E::Group1::ID.affine_words();
    let private = &key.l.words()[key.l.words().len() - private..];
    for (id, words) in
        (5..).zip([key.a.words(), key.b1.words(), key.b2.words(), private, key.h.words()])
    {
        write_section(out, id, words)?;
    }
    // The circuit's hash, and a count of no contributions.
    Ok(write_section(out, 10, &[0; 17])?)
}
