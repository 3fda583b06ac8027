//! The constraints' A and B matrices, stacked: A's rows, then B's.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rayon::prelude::*;

use crate::Words;
use crate::curve::SCALAR_WORDS;

type Coefficient = [u32; SCALAR_WORDS];
type RowOf<'a> = &'a (dyn Fn(usize) -> usize + Sync);
type TermAt<'a> = &'a (dyn Fn(usize) -> (u32, Coefficient) + Sync);

/// Terms that one thread collects.
const BLOCK: usize = 1 << 17;

/// A sparse matrix by rows.
#[derive(Default)]
pub(crate) struct Matrix {
    /// Where each row's terms start and end.
    pub rows: Vec<[u32; 2]>,
    /// A column, and an index into the coefficients: circuits repeat a few thousand of them millions of times.
    pub terms: Vec<[u32; 2]>,
    /// They carry R^2, so that their product with a plain witness is in Montgomery form.
    pub coefficients: Vec<Coefficient>,
}

/// `value` as a matrix stores it.
pub(crate) fn coefficient<F: Words>(value: F) -> Coefficient {
    let mut words = [0; SCALAR_WORDS];
    value.write(&mut words);
    // The words are value * R: taken as an integer and converted again, they gain the second R.
    let (low, high) = words.split_at(4);
    let half = |words: &[u32]| {
        F::from(words.iter().rev().fold(0u128, |sum, &word| sum << 32 | u128::from(word)))
    };
    (half(low) + half(high) * (F::from(u128::MAX) + F::ONE)).write(&mut words);
    words
}

impl Matrix {
    /// Collects `count` terms in any order: `row_of(i)`, which is below `rows`, and `term(i)`, a column and coefficient.
    pub fn collect(rows: usize, count: usize, row_of: RowOf<'_>, term: TermAt<'_>) -> Self {
        let Some(rows) = row_ranges(rows, count, row_of) else {
            let mut order: Vec<_> = (0..count)
                .into_par_iter()
                .map(|index| [row_of(index), index].map(|n| n as u32))
                .collect();
            order.par_sort_unstable();
            let sorted_term = |index: usize| term(order[index][1] as usize);
            return Self::collect(rows, count, &|index| order[index][0] as usize, &sorted_term);
        };
        let mut terms = vec![[0; 2]; count];
        let blocks: Vec<_> = (terms.par_chunks_mut(BLOCK).enumerate())
            .map(|(block, terms)| collect_block(block * BLOCK, term, terms))
            .collect();
        let starts = blocks
            .iter()
            .scan(0, |end, block| Some(std::mem::replace(end, *end + block.len() as u32)));
        terms
            .par_chunks_mut(BLOCK)
            .zip(starts.collect::<Vec<_>>())
            .for_each(|(terms, start)| terms.iter_mut().for_each(|term| term[1] += start));
        Self { rows, terms, coefficients: blocks.concat() }
    }

    fn range(&self, row: usize) -> Range<usize> {
        self.rows[row][0] as usize..self.rows[row][1] as usize
    }

    /// A row's columns and coefficients.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, &Coefficient)> {
        let terms = self.terms[self.range(row)].iter();
        terms.map(|&[column, index]| (column, &self.coefficients[index as usize]))
    }

    /// The product with a plain witness.
    pub fn multiply<F: Words>(&self, witness: &[u32]) -> Vec<F> {
        let product = |(column, coefficient): (u32, &Coefficient)| {
            F::read(coefficient) * F::read(&witness[column as usize * SCALAR_WORDS..])
        };
        (0..self.rows.len()).into_par_iter().map(|row| self.row(row).map(product).sum()).collect()
    }

    /// A GPU thread sums a whole row, so a few very long ones would hold everything up. This cuts them into pieces,
    /// whose sums become further columns after the first `columns`.
    pub fn cut_long_rows<F: Words>(&self, columns: usize) -> Cuts {
        const LONG: usize = 256;
        // A piece's sum is in Montgomery form already, so its coefficient carries only one R.
        let mut cuts = Cuts::default();
        F::ONE.write(&mut cuts.one);
        let long = (0..self.rows.len()).into_par_iter().filter(|&row| self.range(row).len() > LONG);
        for row in long.collect::<Vec<_>>() {
            let (terms, first) = (self.range(row), self.terms.len() + cuts.terms.len());
            let length = terms.len().isqrt();
            for start in terms.clone().step_by(length) {
                cuts.terms
                    .push([columns + cuts.pieces.len(), self.coefficients.len()].map(|n| n as u32));
                cuts.pieces.push([start, terms.end.min(start + length)].map(|n| n as u32));
            }
            cuts.rows.push((row, [first, self.terms.len() + cuts.terms.len()].map(|n| n as u32)));
        }
        cuts
    }
}

/// What replaces a matrix's long rows.
#[derive(Default)]
pub(crate) struct Cuts {
    /// Ranges of the matrix's terms, which are summed first.
    pub pieces: Vec<[u32; 2]>,
    /// Each long row, in order, and its new range.
    pub rows: Vec<(usize, [u32; 2])>,
    /// These follow the matrix's terms, and add up the pieces.
    pub terms: Vec<[u32; 2]>,
    /// This follows the matrix's coefficients.
    pub one: Coefficient,
}

/// Each row's range, if its terms are adjacent, as they are in a key from snarkjs.
fn row_ranges(rows: usize, count: usize, row_of: RowOf<'_>) -> Option<Vec<[u32; 2]>> {
    let ranges: Vec<[AtomicU32; 2]> =
        (0..rows).into_par_iter().map(|_| Default::default()).collect();
    let adjacent = AtomicBool::new(true);
    (0..count).into_par_iter().step_by(BLOCK).for_each(|first| {
        let mut last = first.checked_sub(1).map(row_of);
        // One step past the last term ends its row.
        let end = if first + BLOCK < count { first + BLOCK } else { count + 1 };
        for index in first..end {
            let row = (index < count).then(|| row_of(index));
            if row != last {
                row.inspect(|&row| ranges[row][0].store(index as u32, Relaxed));
                if last.is_some_and(|last| ranges[last][1].swap(index as u32, Relaxed) != 0) {
                    adjacent.store(false, Relaxed);
                }
            }
            last = row;
        }
    });
    let plain = |range: [AtomicU32; 2]| range.map(AtomicU32::into_inner);
    adjacent.into_inner().then(|| ranges.into_iter().map(plain).collect())
}

/// Fills `terms` from term `first` on, and gives the coefficients that they index.
fn collect_block(first: usize, term: TermAt<'_>, terms: &mut [[u32; 2]]) -> Vec<Coefficient> {
    // A cache, not a map: a collision only stores a coefficient twice.
    let (mut coefficients, mut recent) =
        (Vec::new(), vec![0; terms.len().next_power_of_two().min(1 << 16)]);
    let mask = recent.len() - 1;
    for (index, place) in (first..).zip(terms) {
        let (column, coefficient) = term(index);
        let known = &mut recent[(coefficient[0] ^ coefficient[4]) as usize & mask];
        if coefficients.get(*known as usize) != Some(&coefficient) {
            *known = coefficients.len() as u32;
            coefficients.push(coefficient);
        }
        *place = [column, *known];
    }
    coefficients
}

#[cfg(test)]
mod tests {
    use super::{BLOCK, Matrix};

    #[test]
    fn terms_in_any_order_reach_their_rows() {
        const ROWS: usize = 1000;
        let orders: [fn(usize) -> usize; 3] =
            [|index| index / 300, |index| ROWS - 1 - index / 512, |index| index * 7 % 999];
        for count in [0, 1, BLOCK, 2 * BLOCK + 5] {
            for row_of in orders {
                let term = |index: usize| {
                    (index as u32, [index as u32 % 11, 0, 0, 0, 0, 0, 0, index as u32 % 2])
                };
                let matrix = Matrix::collect(ROWS, count, &row_of, &term);
                let mut expected = vec![Vec::new(); ROWS];
                (0..count).for_each(|index| expected[row_of(index)].push(term(index)));
                for (row, expected) in expected.into_iter().enumerate() {
                    assert!(matrix.row(row).map(|(column, value)| (column, *value)).eq(expected));
                }
            }
        }
    }
}
