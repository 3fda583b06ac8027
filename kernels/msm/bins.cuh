// The sort for lists that outgrow the L2 cache, where a scattered write for each digit would be slow.
//
// It is a radix sort of two passes. The first sorts the digits into bins of 2^shift buckets, and the second sorts each
// bin into its buckets. In both, a block orders a tile in shared memory, and writes it out in runs.
#pragma once

#include "scan.cuh"
#include "sort.cuh"

namespace groth16 {

struct alignas(8) Digit {
    u32 bucket, entry;
};

// A block counts this many keys in shared memory, from its tile's `first_key`. Any others go straight to global memory.
constexpr u32 LOCAL_KEYS = cubuild::SCAN_TILE;

// The first pass's tile: the digits of the points from `begin` to `end`. Their keys are bins.
struct ScalarTile {
    const Windows& windows;
    const u32 *scalars, *picks;
    u32 count, begin, end, shift;

    HOST_DEVICE u32 first_key() const { return 0; }
    HOST_DEVICE u32 key(Digit digit) const { return digit.bucket >> shift; }
    HOST_DEVICE static void write(u32* out, u32 at, Digit digit) { reinterpret_cast<Digit*>(out)[at] = digit; }

    template <class Visit>
    HOST_DEVICE void each(u32 thread, Visit visit) const {
        KEEP_LOOP for (u32 point = begin + thread; point < end; point += cubuild::BLOCK_THREADS) {
            each_digit(windows, scalars, picks, count, point,
                       [&](u32 bucket, u32 entry) { visit(Digit{bucket, entry}); });
        }
    }
};

// The second pass's tile: a range of what the first wrote, which seldom spans more than two bins. Its keys are buckets.
struct BinnedTile {
    const Digit* digits;
    u32 begin, end, shift;

    HOST_DEVICE u32 first_key() const { return digits[begin].bucket >> shift << shift; }
    HOST_DEVICE u32 key(Digit digit) const { return digit.bucket; }
    HOST_DEVICE static void write(u32* out, u32 at, Digit digit) { out[at] = digit.entry; }

    template <class Visit>
    HOST_DEVICE void each(u32 thread, Visit visit) const {
        // Several loads travel at once.
        constexpr u32 LOADS = 5, STRIDE = cubuild::BLOCK_THREADS;
        KEEP_LOOP for (u32 at = begin + thread; at < end; at += LOADS * STRIDE) {
            Digit loaded[LOADS];
            UNROLL for (u32 i = 0; i < LOADS; i++) loaded[i] = digits[smaller(at + i * STRIDE, end - 1)];
            UNROLL for (u32 i = 0; i < LOADS; i++) {
                if (at + i * STRIDE < end) visit(loaded[i]);
            }
        }
    }
};

template <class Visit>
HOST_DEVICE void each_local_key(u32 thread, Visit visit) {
    UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) visit(i * cubuild::BLOCK_THREADS + thread);
}

// Counts the tile's local keys, and hands any other digit to `outside`.
template <class Tile, class Outside>
HOST_DEVICE void count_local_keys(const Tile& tile, u32 first, u32* counts, Outside outside) {
    each_thread([&](u32 thread) { each_local_key(thread, [&](u32 key) { counts[key] = 0; }); });
    each_thread([&](u32 thread) {
        const auto count = [&](Digit digit) {
            const u32 key = tile.key(digit) - first;
            if (key < LOCAL_KEYS) fetch_add(counts + key, 1);
            else outside(digit);
        };
        tile.each(thread, count);
    });
}

// Adds the tile's digits to each key's size.
template <class Tile>
HOST_DEVICE void count_tile(const Tile& tile, u32 (&counts)[LOCAL_KEYS], u32* sizes) {
    if (tile.begin >= tile.end) return;
    const u32 first = tile.first_key();
    count_local_keys(tile, first, counts, [&](Digit digit) { take_ticket(sizes, tile.key(digit)); });
    each_thread([&](u32 thread) {
        each_local_key(thread, [&](u32 key) {
            if (counts[key] != 0) fetch_add(sizes + first + key, counts[key]);
        });
    });
}

// A block's shared memory for `place_tile`.
struct TileSort {
    Digit sorted[cubuild::SORT_TILE];
    // Each key's count, and then its cursor in `sorted`.
    u32 cursors[LOCAL_KEYS];
    // From a place in `sorted` to its place in the output.
    u32 moves[LOCAL_KEYS];
    ScanRows rows;
};

// Writes the tile's digits, at most SORT_TILE, at their keys' cursors.
template <class Tile>
HOST_DEVICE void place_tile(const Tile& tile, TileSort& shared, u32* cursors, u32* out) {
    if (tile.begin >= tile.end) return;
    const u32 first = tile.first_key();
    count_local_keys(tile, first, shared.cursors,
                     [&](Digit digit) { Tile::write(out, take_ticket(cursors, tile.key(digit)), digit); });
    const u32* ends = shared.rows.scan([&](u32 thread) {
        // Reserves room in the output. All the additions leave before the first answer is used.
        u32 starts[SCAN_ITEMS];
        UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) {
            const u32 key = i * cubuild::BLOCK_THREADS + thread, count = shared.cursors[key];
            starts[i] = count == 0 ? 0 : fetch_add(cursors + first + key, count);
        }
        UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) shared.moves[i * cubuild::BLOCK_THREADS + thread] = starts[i];
        return sum_items(shared.cursors, 0, 0, thread);
    });
    each_thread([&](u32 thread) {
        u32 start = thread == 0 ? 0 : ends[thread - 1];
        UNROLL for (u32 i = 0; i < SCAN_ITEMS; i++) {
            const u32 key = thread * SCAN_ITEMS + i, count = shared.cursors[key];
            shared.cursors[key] = start;
            shared.moves[key] -= start;
            start += count;
        }
    });
    each_thread([&](u32 thread) {
        const auto stage = [&](Digit digit) {
            const u32 key = tile.key(digit) - first;
            if (key < LOCAL_KEYS) shared.sorted[fetch_add(shared.cursors + key, 1)] = digit;
        };
        tile.each(thread, stage);
    });
    each_thread([&](u32 thread) {
        const u32 total = ends[cubuild::BLOCK_THREADS - 1];
        for (u32 at = thread; at < total; at += cubuild::BLOCK_THREADS) {
            const Digit digit = shared.sorted[at];
            Tile::write(out, at + shared.moves[tile.key(digit) - first], digit);
        }
    });
}

HOST_DEVICE ScalarTile scalar_tile(u32 block, u32 length, const Windows& windows, const u32* scalars, const u32* picks,
                                   u32 count, u32 shift) {
    return {windows, scalars, picks, count, block * length, smaller((block + 1) * length, count), shift};
}

HOST_DEVICE BinnedTile binned_tile(u32 block, u32 length, const u32* digits, const u32* total, u32 shift) {
    return {reinterpret_cast<const Digit*>(digits), block * length, smaller((block + 1) * length, *total), shift};
}

}  // namespace groth16
