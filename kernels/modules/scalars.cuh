// The kernels of one scalar field, which the including file names `Field`.
#include "../ntt/quotient.cuh"
#include "../ntt/transform.cuh"

#define KERNEL extern "C" __global__ __launch_bounds__(cubuild::BLOCK_THREADS, 4) void

KERNEL make_twiddles(uint32_t log_size, const uint32_t* seeds, uint32_t* twiddles) {
    groth16::make_twiddles<Field>(groth16::grid_thread(), log_size, seeds, twiddles);
}

KERNEL split_pass(uint32_t* values, const uint32_t* twiddles, uint32_t log_size, uint32_t low, uint32_t stages,
                  uint32_t unshifted) {
    __shared__ groth16::Quad shared[2 * groth16::NTT_TILE];
    using Tile = groth16::Tile<Field, groth16::Direction::Split>;
    Tile{values, twiddles, shared, blockIdx.x, log_size, low, stages, unshifted != 0}.run();
}

KERNEL merge_pass(uint32_t* values, const uint32_t* twiddles, uint32_t log_size, uint32_t low, uint32_t stages,
                  uint32_t unshifted) {
    __shared__ groth16::Quad shared[2 * groth16::NTT_TILE];
    using Tile = groth16::Tile<Field, groth16::Direction::Merge>;
    Tile{values, twiddles, shared, blockIdx.x, log_size, low, stages, unshifted != 0}.run();
}

KERNEL multiply_rows(uint32_t rows, const uint32_t* ranges, const uint32_t* terms, const uint32_t* coefficients,
                     const uint32_t* witness, uint32_t* out) {
    groth16::multiply_rows<Field>(groth16::grid_thread(), rows, ranges, terms, coefficients, witness, out);
}

KERNEL spread_rows(uint32_t log_size, const uint32_t* rows, uint32_t* polynomials) {
    groth16::spread_rows<Field>(groth16::grid_thread(), log_size, rows, polynomials);
}

KERNEL combine_evaluations(uint32_t log_size, const uint32_t* polynomials, const uint32_t* scales, uint32_t reorder,
                           uint32_t* out) {
    groth16::combine_evaluations<Field>(groth16::grid_thread(), log_size, polynomials, scales, reorder, out);
}
