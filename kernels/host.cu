// The kernels compiled for the host, so that they can be held against arkworks where there is no GPU.
//
// `host_NAME` does what a launch of kernel NAME with `blocks` blocks does, one thread after another. `curve` is 0 for
// BN254 and 1 for BLS12-381; `group` is twice that, plus one for G2.
#include "curve/tables.cuh"
#include "msm/buckets.cuh"
#include "msm/pairs.cuh"
#include "ntt/quotient.cuh"
#include "ntt/transform.cuh"

// Modules have no host pass. With these kernels here too, the build compares the host's `Windows` with the device's.
#include "modules/sort.cu"

namespace {

using groth16::u32;

template <class Run>
void with_scalar_field(u32 curve, Run run) {
    if (curve == 0) run(groth16::Fp<groth16::Bn254Fr>());
    else run(groth16::Fp<groth16::Bls12381Fr>());
}

template <class Run>
void with_base_field(u32 group, Run run) {
    if (group == 0) run(groth16::Fp<groth16::Bn254Fq>());
    else if (group == 1) run(groth16::Fp2<groth16::Bn254Fq, 1>());
    else if (group == 2) run(groth16::Fp<groth16::Bls12381Fq>());
    else run(groth16::Fp2<groth16::Bls12381Fq, 1>());
}

template <class Run>
void each_scalar(u32 curve, u32 blocks, Run run) {
    with_scalar_field(curve, [&](auto field) {
        for (u32 i = 0; i < blocks * cubuild::BLOCK_THREADS; i++) run(field, i);
    });
}

template <class Run>
void each_block(u32 group, u32 blocks, Run run) {
    with_base_field(group, [&](auto field) {
        for (u32 i = 0; i < blocks; i++) run(field, i);
    });
}

template <class Run>
void each_point(u32 group, u32 blocks, Run run) {
    with_base_field(group, [&](auto field) {
        for (u32 i = 0; i < blocks * groth16::BLOCK_POINTS<decltype(field)>; i++) run(field, i);
    });
}

template <groth16::Direction DIRECTION>
void run_pass(u32 curve, u32 blocks, u32* values, const u32* twiddles, u32 log_size, u32 low, u32 stages,
              u32 unshifted) {
    with_scalar_field(curve, [&](auto field) {
        groth16::Quad shared[2 * groth16::NTT_TILE];
        using Tile = groth16::Tile<decltype(field), DIRECTION>;
        for (u32 i = 0; i < blocks; i++) Tile{values, twiddles, shared, i, log_size, low, stages, unshifted != 0}.run();
    });
}

template <class F>
void common_operations(const F& a, const F& b, u32* out) {
    const F results[] = {a + b, a - b, -a, a * b, a.template squared<groth16::Code::Inline>(), a.inverse()};
    for (u32 i = 0; i < 6; i++) results[i].store(out, i);
}

}  // namespace

extern "C" {

// From the pair (a, b), writes a + b, a - b, -a, a b, a^2 and 1 / a.
void host_scalar_operations(uint32_t curve, const uint32_t* pair, uint32_t* out) {
    with_scalar_field(curve, [&](auto field) { common_operations(field.load(pair, 0), field.load(pair, 1), out); });
}

// The same for a group's coordinates, and then a b + b b.
void host_coordinate_operations(uint32_t group, const uint32_t* pair, uint32_t* out) {
    with_base_field(group, [&](auto field) {
        const auto a = field.load(pair, 0), b = field.load(pair, 1);
        common_operations(a, b, out);
        decltype(field)::template dot<groth16::Code::Call>(a, b, b, b).store(out, 6);
    });
}

void host_count_digits(uint32_t blocks, Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count,
                       uint32_t* sizes) {
    for (u32 i = 0; i < blocks * cubuild::BLOCK_THREADS; i++) {
        groth16::count_digits(i, windows, scalars, picks, count, sizes);
    }
}

void host_sum_tiles(uint32_t blocks, uint32_t rounds, const uint32_t* sizes, uint32_t* totals) {
    groth16::ScanRows rows;
    for (u32 i = 0; i < blocks; i++) groth16::sum_tiles(i, rows, rounds, sizes, totals);
}

void host_scan_tiles(uint32_t blocks, uint32_t rounds, uint32_t* sizes, const uint32_t* totals, uint32_t* offsets) {
    groth16::ScanRows rows[2];
    for (u32 i = 0; i < blocks; i++) groth16::scan_tiles(i, rows, rounds, sizes, totals, offsets);
}

void host_place_digits(uint32_t blocks, Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count,
                       uint32_t* cursors, uint32_t* entries) {
    for (u32 i = 0; i < blocks * cubuild::BLOCK_THREADS; i++) {
        groth16::place_digits(i, windows, scalars, picks, count, cursors, entries);
    }
}

void host_count_bins(uint32_t blocks, uint32_t length, Windows windows, const uint32_t* scalars, const uint32_t* picks,
                     uint32_t count, uint32_t shift, uint32_t* sizes) {
    u32 counts[groth16::LOCAL_KEYS];
    for (u32 i = 0; i < blocks; i++) {
        count_tile(groth16::scalar_tile(i, length, windows, scalars, picks, count, shift), counts, sizes);
    }
}

void host_fill_bins(uint32_t blocks, uint32_t length, Windows windows, const uint32_t* scalars, const uint32_t* picks,
                    uint32_t count, uint32_t shift, uint32_t* cursors, uint32_t* digits) {
    groth16::TileSort shared;
    for (u32 i = 0; i < blocks; i++) {
        place_tile(groth16::scalar_tile(i, length, windows, scalars, picks, count, shift), shared, cursors, digits);
    }
}

void host_count_binned(uint32_t blocks, uint32_t length, const uint32_t* digits, const uint32_t* total, uint32_t shift,
                       uint32_t* sizes) {
    u32 counts[groth16::LOCAL_KEYS];
    for (u32 i = 0; i < blocks; i++) count_tile(groth16::binned_tile(i, length, digits, total, shift), counts, sizes);
}

void host_place_binned(uint32_t blocks, uint32_t length, const uint32_t* digits, const uint32_t* total, uint32_t shift,
                       uint32_t* cursors, uint32_t* entries) {
    groth16::TileSort shared;
    for (u32 i = 0; i < blocks; i++) {
        place_tile(groth16::binned_tile(i, length, digits, total, shift), shared, cursors, entries);
    }
}

void host_add_pairs(uint32_t group, uint32_t blocks, uint32_t threads, const uint32_t* table, const uint32_t* entries,
                    const uint32_t* total, uint32_t rounds_left, uint32_t* products, uint32_t* out) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::add_pairs<decltype(field)>(i, threads, {table, entries}, total, rounds_left, products, out);
    });
}

void host_clear_empty_buckets(uint32_t group, uint32_t blocks, const uint32_t* offsets, uint32_t bucket_count,
                              uint32_t* sums) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::clear_empty_buckets<decltype(field)>(i, offsets, bucket_count, sums);
    });
}

void host_accumulate_buckets(uint32_t group, uint32_t blocks, uint32_t segments, uint32_t long_segments,
                             const uint32_t* table, const uint32_t* entries, const uint32_t* offsets,
                             uint32_t bucket_count, uint32_t* sums, uint32_t* joins) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::accumulate_buckets<decltype(field), groth16::Code::Call>(i, segments, long_segments, {table, entries},
                                                                          offsets, bucket_count, sums, joins);
    });
}

void host_join_segments(uint32_t group, uint32_t blocks, uint32_t segments, uint32_t long_segments, uint32_t stride,
                        const uint32_t* offsets, uint32_t bucket_count, const uint32_t* joins, uint32_t* sums) {
    each_block(group, blocks, [&](auto field, u32 i) {
        groth16::join_segments<decltype(field)>(i, segments, long_segments, stride, offsets, bucket_count, joins, sums);
    });
}

void host_reduce_buckets(uint32_t group, uint32_t blocks, uint32_t bits, uint32_t done, uint32_t steps,
                         uint32_t* sums) {
    each_block(group, blocks, [&](auto field, u32 i) {
        groth16::reduce_buckets<decltype(field)>(i, bits, done, steps, sums);
    });
}

void host_gather_sums(uint32_t group, uint32_t blocks, uint32_t sets, uint32_t bits, const uint32_t* sums,
                      uint32_t* out) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::gather_sums<decltype(field)>(i, sets, bits, sums, out);
    });
}

void host_check_points(uint32_t group, uint32_t blocks, const uint32_t* points, uint32_t count, const uint32_t* b,
                       uint32_t* fault) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::check_points<decltype(field)>(i, points, count, b, fault);
    });
}

void host_double_points(uint32_t group, uint32_t blocks, const uint32_t* points, uint32_t count, uint32_t doublings,
                        uint32_t* out) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::double_points<decltype(field)>(i, points, count, doublings, out);
    });
}

void host_multiply_generator(uint32_t group, uint32_t blocks, const uint32_t* multiples, const uint32_t* scalars,
                             uint32_t count, uint32_t* out) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::multiply_generator<decltype(field)>(i, multiples, scalars, count, out);
    });
}

void host_normalize_points(uint32_t group, uint32_t blocks, const uint32_t* points, uint32_t count, uint32_t* out) {
    each_point(group, blocks, [&](auto field, u32 i) {
        groth16::normalize_points<decltype(field)>(i, points, count, out);
    });
}

void host_make_twiddles(uint32_t curve, uint32_t blocks, uint32_t log_size, const uint32_t* seeds, uint32_t* twiddles) {
    each_scalar(curve, blocks, [&](auto field, u32 i) {
        groth16::make_twiddles<decltype(field)>(i, log_size, seeds, twiddles);
    });
}

void host_split_pass(uint32_t curve, uint32_t blocks, uint32_t* values, const uint32_t* twiddles, uint32_t log_size,
                     uint32_t low, uint32_t stages, uint32_t unshifted) {
    run_pass<groth16::Direction::Split>(curve, blocks, values, twiddles, log_size, low, stages, unshifted);
}

void host_merge_pass(uint32_t curve, uint32_t blocks, uint32_t* values, const uint32_t* twiddles, uint32_t log_size,
                     uint32_t low, uint32_t stages, uint32_t unshifted) {
    run_pass<groth16::Direction::Merge>(curve, blocks, values, twiddles, log_size, low, stages, unshifted);
}

void host_multiply_rows(uint32_t curve, uint32_t blocks, uint32_t rows, const uint32_t* ranges, const uint32_t* terms,
                        const uint32_t* coefficients, const uint32_t* witness, uint32_t* out) {
    each_scalar(curve, blocks, [&](auto field, u32 i) {
        groth16::multiply_rows<decltype(field)>(i, rows, ranges, terms, coefficients, witness, out);
    });
}

void host_spread_rows(uint32_t curve, uint32_t blocks, uint32_t log_size, const uint32_t* rows, uint32_t* polynomials) {
    each_scalar(curve, blocks, [&](auto field, u32 i) {
        groth16::spread_rows<decltype(field)>(i, log_size, rows, polynomials);
    });
}

void host_combine_evaluations(uint32_t curve, uint32_t blocks, uint32_t log_size, const uint32_t* polynomials,
                              const uint32_t* scales, uint32_t reorder, uint32_t* out) {
    each_scalar(curve, blocks, [&](auto field, u32 i) {
        groth16::combine_evaluations<decltype(field)>(i, log_size, polynomials, scales, reorder, out);
    });
}

}  // extern "C"
