// The kernels of one group. The including file names its coordinates' field, `Field`; `RESIDENT_BLOCKS`, how many
// blocks of the MSM's kernels should share a multiprocessor, which sets their registers; and `HOT_CODE`, the form of
// the products in `accumulate_buckets`.
#include "../curve/tables.cuh"
#include "../msm/buckets.cuh"
#include "../msm/pairs.cuh"

#define KERNEL(blocks) extern "C" __global__ __launch_bounds__(cubuild::POINT_THREADS, blocks) void

// Which point this thread works on, alone or with its neighbour.
static __device__ __forceinline__ uint32_t item() { return groth16::grid_thread() / Field::LANES; }

KERNEL(RESIDENT_BLOCKS) add_pairs(uint32_t threads, const uint32_t* table, const uint32_t* entries,
                                  const uint32_t* total, uint32_t rounds_left, uint32_t* products, uint32_t* out) {
    groth16::add_pairs<Field>(item(), threads, {table, entries}, total, rounds_left, products, out);
}

KERNEL(2) clear_empty_buckets(const uint32_t* offsets, uint32_t bucket_count, uint32_t* sums) {
    groth16::clear_empty_buckets<Field>(item(), offsets, bucket_count, sums);
}

KERNEL(RESIDENT_BLOCKS) accumulate_buckets(uint32_t segments, uint32_t long_segments, const uint32_t* table,
                                           const uint32_t* entries, const uint32_t* offsets, uint32_t bucket_count,
                                           uint32_t* sums, uint32_t* joins) {
    groth16::accumulate_buckets<Field, HOT_CODE>(item(), segments, long_segments, {table, entries}, offsets,
                                                 bucket_count, sums, joins);
}

KERNEL(RESIDENT_BLOCKS) join_segments(uint32_t segments, uint32_t long_segments, uint32_t stride,
                                      const uint32_t* offsets, uint32_t bucket_count, const uint32_t* joins,
                                      uint32_t* sums) {
    groth16::join_segments<Field>(blockIdx.x, segments, long_segments, stride, offsets, bucket_count, joins, sums);
}

KERNEL(RESIDENT_BLOCKS) reduce_buckets(uint32_t bits, uint32_t done, uint32_t steps, uint32_t* sums) {
    groth16::reduce_buckets<Field>(blockIdx.x, bits, done, steps, sums);
}

KERNEL(2) gather_sums(uint32_t sets, uint32_t bits, const uint32_t* sums, uint32_t* out) {
    groth16::gather_sums<Field>(item(), sets, bits, sums, out);
}

KERNEL(2) check_points(const uint32_t* points, uint32_t count, const uint32_t* b, uint32_t* fault) {
    groth16::check_points<Field>(item(), points, count, b, fault);
}

KERNEL(2) double_points(const uint32_t* points, uint32_t count, uint32_t doublings, uint32_t* out) {
    groth16::double_points<Field>(item(), points, count, doublings, out);
}

KERNEL(2) multiply_generator(const uint32_t* multiples, const uint32_t* scalars, uint32_t count, uint32_t* out) {
    groth16::multiply_generator<Field>(item(), multiples, scalars, count, out);
}

KERNEL(2) normalize_points(const uint32_t* points, uint32_t count, uint32_t* out) {
    groth16::normalize_points<Field>(item(), points, count, out);
}
