//! From a witness on the device to the scalars of the H query.

use ark_ff::Field;

use crate::curve::SCALAR_WORDS;
use crate::device::{Buffer, Span, Staging, Stream};
use crate::key::{Basis, Domain};
use crate::matrix::{Cuts, Matrix};
use crate::ntt::Twiddles;
use crate::scalars::{montgomery_words, plain_words};
use crate::{Curve, CurveId, Result};

struct DeviceMatrix {
    /// The ranges of terms: of the long rows' pieces, and of the rows.
    pieces: Buffer,
    rows: Buffer,
    terms: Buffer,
    coefficients: Buffer,
}

impl DeviceMatrix {
    fn words(matrix: &Matrix, cuts: &Cuts) -> usize {
        let pairs = matrix.rows.len() + matrix.terms.len() + cuts.pieces.len() + cuts.terms.len();
        2 * pairs + (matrix.coefficients.len() + 1) * SCALAR_WORDS
    }

    fn new(stream: &Stream, staging: &mut Staging, matrix: &Matrix, cuts: &Cuts) -> Result<Self> {
        let rows = stream.device().allocate(2 * matrix.rows.len())?;
        let copy_rows = |first: usize, out: &mut [u32]| {
            let out = out.as_chunks_mut().0;
            out.copy_from_slice(&matrix.rows[first..][..out.len()]);
            let end = first + out.len();
            let later = &cuts.rows[cuts.rows.partition_point(|cut| cut.0 < first)..];
            for &(row, range) in later.iter().take_while(|cut| cut.0 < end) {
                out[row - first] = range;
            }
        };
        // SAFETY: the buffer is new.
        unsafe { staging.upload_items(stream, 2, &copy_rows, rows.span())? };
        let mut upload = |parts: &[&[u32]]| staging.resident(stream, parts);
        Ok(Self {
            rows,
            pieces: upload(&[cuts.pieces.as_flattened()])?,
            terms: upload(&[matrix.terms.as_flattened(), cuts.terms.as_flattened()])?,
            coefficients: upload(&[matrix.coefficients.as_flattened(), &cuts.one])?,
        })
    }

    /// # Safety
    /// `input` is a witness of `variables` values, then room for the pieces. No other stream writes it or uses `out`.
    unsafe fn multiply(
        &self,
        stream: &Stream,
        curve: CurveId,
        input: Span,
        variables: usize,
        out: Span,
    ) -> Result<()> {
        let (terms, coefficients) = (self.terms.span(), self.coefficients.span());
        for (ranges, out) in
            [(&self.pieces, input.from(variables * SCALAR_WORDS)), (&self.rows, out)]
        {
            let (ranges, rows) = (ranges.span(), ranges.span().len() / 2);
            let out = out.part(0, rows * SCALAR_WORDS);
            // SAFETY: the caller's promise; `out` has room for each row.
            unsafe {
                stream.multiply_rows(
                    curve,
                    rows,
                    rows as u32,
                    ranges,
                    terms,
                    coefficients,
                    input,
                    out,
                )?
            };
        }
        Ok(())
    }
}

pub(super) struct Quotient {
    curve: CurveId,
    log_size: u32,
    /// Absent if the host brings the rows.
    matrix: Option<DeviceMatrix>,
    from_domain: Twiddles,
    to_coset: Twiddles,
    from_coset: Option<Twiddles>,
    scales: Buffer,
    /// A's and B's rows. Once they are spread out, the result takes their place.
    rows: Buffer,
    polynomials: Buffer,
}

impl Quotient {
    pub fn bytes<F>(domain: &Domain<F>, matrix: Option<(&Matrix, &Cuts)>) -> usize {
        // Two sets of rows, three polynomials and the twiddles.
        let arrays = if domain.basis == Basis::Coefficients { 8 } else { 7 };
        let matrix_words = matrix.map_or(0, |(matrix, cuts)| DeviceMatrix::words(matrix, cuts));
        4 * ((arrays * ((1 << domain.log_size) + 2)) * SCALAR_WORDS + matrix_words)
    }

    /// It is ready once `stream` has passed.
    pub fn new<E: Curve>(
        stream: &Stream,
        staging: &mut Staging,
        domain: &Domain<E::ScalarField>,
        matrix: Option<(&Matrix, &Cuts)>,
    ) -> Result<Self> {
        let Domain { log_size, root, shift, basis } = *domain;
        let twiddles = |root, shift| Twiddles::new::<E>(stream, log_size, root, shift);
        let one = E::ScalarField::ONE;
        // Each merge multiplies by the size. The last scale is a plain integer, so its product is one too.
        let over_size = one / E::ScalarField::from(domain.size() as u64);
        let (last_scale, from_coset) = match basis {
            Basis::Evaluations => (over_size, None),
            Basis::Coefficients => {
                (over_size.square() / domain.vanishing(), Some(twiddles(one / root, one / shift)?))
            }
        };
        Ok(Self {
            curve: E::ID,
            log_size,
            matrix: matrix
                .map(|(matrix, cuts)| DeviceMatrix::new(stream, staging, matrix, cuts))
                .transpose()?,
            from_domain: twiddles(one / root, one)?,
            to_coset: twiddles(root, shift)?,
            from_coset,
            scales: staging.resident(
                stream,
                &[&montgomery_words(&[over_size]), &plain_words(&[last_scale])],
            )?,
            rows: stream.device().allocate((2 * SCALAR_WORDS) << log_size)?,
            polynomials: stream.device().allocate((3 * SCALAR_WORDS) << log_size)?,
        })
    }

    /// Queues the quotient, and says where it will be.
    ///
    /// # Safety
    /// `input` is a witness of `variables` values, then room for the pieces of long rows or else the rows themselves.
    /// No other stream writes it, and every call is given the same stream.
    pub unsafe fn enqueue(
        &mut self,
        stream: &Stream,
        input: Span,
        variables: usize,
    ) -> Result<Span> {
        let (curve, log_size, size) = (self.curve, self.log_size, 1 << self.log_size);
        let (polynomials, mut rows) = (self.polynomials.span(), self.rows.span());
        let result = self.rows.span().part(0, size * SCALAR_WORDS);
        // SAFETY: the buffers were sized for this domain, and only this stream uses them.
        unsafe {
            match &self.matrix {
                Some(matrix) => matrix.multiply(stream, curve, input, variables, rows)?,
                None => rows = input.part(variables * SCALAR_WORDS, rows.len()),
            }
            stream.spread_rows(curve, size, log_size, rows, polynomials)?;
            self.from_domain.merge(stream, polynomials)?;
            self.to_coset.split(stream, polynomials)?;
            let reorder = self.from_coset.is_none().into();
            stream.combine_evaluations(
                curve,
                size,
                log_size,
                polynomials,
                self.scales.span(),
                reorder,
                result,
            )?;
            if let Some(from_coset) = &self.from_coset {
                from_coset.merge(stream, result)?;
            }
        }
        Ok(result)
    }
}
