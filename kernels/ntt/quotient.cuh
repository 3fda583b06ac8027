// The steps of the quotient (a b - c) / z that lie between its transforms. The three polynomials lie end to end.
#pragma once

#include "../field/fp.cuh"

namespace groth16 {

// One row of a sparse matrix times the plain witness. Coefficients carry R^2, so the sum is in Montgomery form.
// A row is a range of terms, and a term is a column and the index of a coefficient.
template <class F>
HOST_DEVICE void multiply_rows(u32 row, u32 rows, const u32* ranges, const u32* terms, const u32* coefficients,
                               const u32* witness, u32* out) {
    if (row >= rows) return;
    F sum = F::zero();
    KEEP_LOOP for (size_t term = ranges[2 * row]; term < ranges[2 * row + 1]; term++) {
        sum = sum + F::load(coefficients, terms[2 * term + 1]) * F::load(witness, terms[2 * term]);
    }
    sum.store(out, row);
}

// Lays out a, b and c = a b in bit-reversed order, from the rows of A and then those of B.
template <class F>
HOST_DEVICE void spread_rows(u32 i, u32 log_size, const u32* rows, u32* polynomials) {
    const u32 size = 1u << log_size;
    if (i >= size) return;
    const u32 row = reverse_bits(i, log_size);
    const F a = F::load(rows, row), b = F::load(rows, size + row);
    a.store(polynomials, i);
    b.store(polynomials, size + i);
    (a * b).store(polynomials, 2 * size + i);
}

// out = (a b scales[0] - c) scales[1], in natural order if `reorder` is set. The scales undo the transforms' factors.
template <class F>
HOST_DEVICE void combine_evaluations(u32 i, u32 log_size, const u32* polynomials, const u32* scales, u32 reorder,
                                     u32* out) {
    const u32 size = 1u << log_size;
    if (i >= size) return;
    const F product = F::load(polynomials, i) * F::load(polynomials, size + i) * F::load(scales, 0);
    const F value = (product - F::load(polynomials, 2 * size + i)) * F::load(scales, 1);
    value.store(out, reorder ? reverse_bits(i, log_size) : i);
}

}  // namespace groth16
