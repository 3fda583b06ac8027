// The kernels of the digit sort.
#include "../msm/bins.cuh"

#define KERNEL extern "C" __global__ __launch_bounds__(cubuild::BLOCK_THREADS) void

KERNEL count_digits(Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count, uint32_t* sizes) {
    groth16::count_digits(groth16::grid_thread(), windows, scalars, picks, count, sizes);
}

KERNEL sum_tiles(uint32_t rounds, const uint32_t* sizes, uint32_t* totals) {
    __shared__ groth16::ScanRows rows;
    groth16::sum_tiles(blockIdx.x, rows, rounds, sizes, totals);
}

KERNEL scan_tiles(uint32_t rounds, uint32_t* sizes, const uint32_t* totals, uint32_t* offsets) {
    __shared__ groth16::ScanRows rows[2];
    groth16::scan_tiles(blockIdx.x, rows, rounds, sizes, totals, offsets);
}

KERNEL place_digits(Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count, uint32_t* cursors,
                    uint32_t* entries) {
    groth16::place_digits(groth16::grid_thread(), windows, scalars, picks, count, cursors, entries);
}

KERNEL count_bins(uint32_t length, Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count,
                  uint32_t shift, uint32_t* sizes) {
    __shared__ uint32_t counts[groth16::LOCAL_KEYS];
    count_tile(groth16::scalar_tile(blockIdx.x, length, windows, scalars, picks, count, shift), counts, sizes);
}

KERNEL fill_bins(uint32_t length, Windows windows, const uint32_t* scalars, const uint32_t* picks, uint32_t count,
                 uint32_t shift, uint32_t* cursors, uint32_t* digits) {
    __shared__ groth16::TileSort shared;
    const auto tile = groth16::scalar_tile(blockIdx.x, length, windows, scalars, picks, count, shift);
    place_tile(tile, shared, cursors, digits);
}

KERNEL count_binned(uint32_t length, const uint32_t* digits, const uint32_t* total, uint32_t shift, uint32_t* sizes) {
    __shared__ uint32_t counts[groth16::LOCAL_KEYS];
    count_tile(groth16::binned_tile(blockIdx.x, length, digits, total, shift), counts, sizes);
}

KERNEL place_binned(uint32_t length, const uint32_t* digits, const uint32_t* total, uint32_t shift, uint32_t* cursors,
                    uint32_t* entries) {
    __shared__ groth16::TileSort shared;
    place_tile(groth16::binned_tile(blockIdx.x, length, digits, total, shift), shared, cursors, entries);
}
