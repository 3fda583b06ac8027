//! Circuits.

use rayon::prelude::*;

use super::container::{Reader, Sections};
use crate::curve::{SCALAR_WORDS, read_integer};
use crate::error::require;
use crate::scalars::read_words;
use crate::{Curve, CurveId, Error, Result, Words};

/// A signal's number and a plain coefficient, as the file has them.
type RawTerm = [u8; 4 + 4 * SCALAR_WORDS];

/// The constraints of a `.r1cs` file, checked and left in place.
pub(crate) struct R1cs<'a> {
    pub variables: usize,
    /// The leading one, the outputs and the public inputs.
    pub public: usize,
    /// The terms of A, B and C in each constraint.
    pub constraints: Vec<[&'a [RawTerm]; 3]>,
}

/// The curve of a `.r1cs` file.
pub fn r1cs_curve(bytes: &[u8]) -> Result<CurveId> {
    open(bytes).map(|(_, curve, _)| curve)
}

/// The sections, the curve, and the rest of the header.
fn open(bytes: &[u8]) -> Result<(Sections<'_>, CurveId, Reader<'_>)> {
    let sections = Sections::read(bytes, "r1cs", 1)?;
    let mut header = sections.get(1, "the header")?;
    let curve = header.curve(CurveId::order)?.ok_or_else(|| {
        Error::input("the circuit's prime is that of neither BN254 nor BLS12-381")
            .hint("give circom `--prime bn128` or `--prime bls12381`")
    })?;
    Ok((sections, curve, header))
}

impl<'a> R1cs<'a> {
    pub fn read<E: Curve>(bytes: &'a [u8]) -> Result<Self> {
        let (sections, curve, mut header) = open(bytes)?;
        require!(curve == E::ID, "wrong curve: the circuit is for {curve}, not {}", E::ID);
        let gates = sections.get(5, "the list of custom gates");
        require!(
            gates.and_then(|mut uses| uses.count()).unwrap_or(0) == 0,
            "the circuit uses custom gates, which Groth16 cannot prove"
        );
        let (variables, public) = (header.count()?, 1 + header.count()? + header.count()?);
        // The counts of private inputs and of labels.
        header.take(4 + 8)?;
        let count = header.count()?;
        require!(
            public <= variables,
            "the header counts {} public values, but only {variables} signals",
            public - 1
        );
        // Its length vouches for the count of signals, which sizes the key.
        sections.get(3, "the list of labels")?.items(variables, 8)?;

        let (mut section, mut constraints) =
            (sections.get(2, "the list of constraints")?, Vec::new());
        let mut terms = || -> Result<&[RawTerm]> {
            let length = section.count()? as u64 * size_of::<RawTerm>() as u64;
            Ok(section.take(length)?.as_chunks().0)
        };
        for _ in 0..count {
            constraints.push([terms()?, terms()?, terms()?]);
        }
        require!(
            section.items(0, 0).is_ok(),
            "there are more constraints than the header's {count}"
        );

        let fault = constraints.par_iter().enumerate().find_map_first(|(index, constraint)| {
            constraint.iter().copied().flatten().find_map(|term| {
                let fault = match words(term) {
                    [signal, ..] if signal as usize >= variables => "names a signal out of range",
                    [_, value @ ..] if !E::ScalarField::in_range(&value) => {
                        "has a value out of range"
                    }
                    _ => return None,
                };
                Some(Error::input(format_args!("constraint {index} {fault}")))
            })
        });
        fault.map_or(Ok(Self { variables, public, constraints }), Err)
    }
}

fn words(term: &RawTerm) -> [u32; 1 + SCALAR_WORDS] {
    let mut words = [0; _];
    read_words(term, &mut words);
    words
}

/// The signal and the coefficient of a term that [`R1cs::read`] has checked.
pub(crate) fn decode<E: Curve>(term: &RawTerm) -> (usize, E::ScalarField) {
    let [signal, value @ ..] = words(term);
    (signal as usize, read_integer::<4>(&value).into())
}
