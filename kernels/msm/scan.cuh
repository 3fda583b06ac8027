// Prefix sums, which turn the sizes of lists into their offsets: first `sum_tiles`, then `scan_tiles`.
#pragma once

#include "../platform.cuh"

namespace groth16 {

constexpr u32 SCAN_ITEMS = cubuild::SCAN_TILE / cubuild::BLOCK_THREADS;

// A block's shared memory for prefix sums: two rows, written in turn.
struct ScanRows {
    u32 row[2][cubuild::BLOCK_THREADS];

    // The inclusive prefix sums of `value(thread)`.
    template <class Value>
    HOST_DEVICE const u32* scan(Value value) {
        each_thread([&](u32 thread) { row[0][thread] = value(thread); });
        u32 from = 0;
        for (u32 reach = 1; reach < cubuild::BLOCK_THREADS; reach *= 2, from ^= 1) {
            each_thread([&](u32 thread) {
                row[from ^ 1][thread] = row[from][thread] + (thread >= reach ? row[from][thread - reach] : 0);
            });
        }
        return row[from];
    }
};

// What is left of a bucket after `rounds` rounds of pairwise additions.
HOST_DEVICE u32 halved(u32 size, u32 rounds) { return (size + (1u << rounds) - 1) >> rounds; }

HOST_DEVICE u32 sum_items(const u32* sizes, u32 rounds, u32 tile, u32 thread) {
    u32 sum = 0;
    UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) {
        sum += halved(sizes[tile * cubuild::SCAN_TILE + thread * SCAN_ITEMS + i], rounds);
    }
    return sum;
}

// `sizes` is padded with zeros to whole tiles.
HOST_DEVICE void sum_tiles(u32 tile, ScanRows& rows, u32 rounds, const u32* sizes, u32* totals) {
    const u32* sums = rows.scan([&](u32 thread) { return sum_items(sizes, rounds, tile, thread); });
    each_thread([&](u32 thread) {
        if (thread == 0) totals[tile] = sums[cubuild::BLOCK_THREADS - 1];
    });
}

// Writes each bucket's start after the rounds to `offsets`, and its start before them over its size, as the cursor.
HOST_DEVICE void scan_tiles(u32 tile, ScanRows (&rows)[2], u32 rounds, u32* sizes, const u32* totals, u32* offsets) {
    const u32* earlier_tiles = rows[0].scan([&](u32 thread) {
        u32 sum = 0;
        for (u32 i = thread; i < tile; i += cubuild::BLOCK_THREADS) sum += totals[i];
        return sum;
    });
    const u32* sums = rows[1].scan([&](u32 thread) { return sum_items(sizes, rounds, tile, thread); });
    each_thread([&](u32 thread) {
        u32 start = earlier_tiles[cubuild::BLOCK_THREADS - 1] + (thread == 0 ? 0 : sums[thread - 1]);
        UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) {
            const u32 at = tile * cubuild::SCAN_TILE + thread * SCAN_ITEMS + i, size = sizes[at];
            sizes[at] = start << rounds;
            offsets[at] = start;
            start += halved(size, rounds);
        }
    });
}

}  // namespace groth16
