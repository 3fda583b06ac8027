// The number-theoretic transform, several stages a pass in shared memory.
//
// Stage s splits each of 2^s remainders mod x^m - t^2 into those mod x^(m/2) - t and x^(m/2) + t. So `split` takes
// coefficients to evaluations in bit-reversed order, `merge` undoes it up to a factor n, and no pass reorders anything.
// The twiddle t depends only on the stage and the remainder, so a coset is just another table and costs nothing.
#pragma once

#include "../field/fp.cuh"

namespace groth16 {

enum class Direction { Split, Merge };

constexpr u32 NTT_TILE = 1u << cubuild::NTT_TILE_BITS;

// twiddles[2^s + j] = (shift * root^reverse(j))^(n / 2^(s+1)), where `seeds` holds the root, then the coset's shift.
template <class F>
HOST_DEVICE void make_twiddles(u32 i, u32 log_size, const u32* seeds, u32* twiddles) {
    if (i == 0 || i >> log_size != 0) return;
    u32 stage = 0;
    while (i >> (stage + 1) != 0) stage++;
    const F point = F::load(seeds, 1) * F::load(seeds, 0).power(reverse_bits(i, stage));
    point.power(1u << (log_size - 1 - stage)).store(twiddles, i);
}

// One block's share of a pass: `stages` index bits from bit `low` up, with as many of the lowest bits as fill the tile.
template <class F, Direction DIRECTION>
struct Tile {
    u32* values;
    const u32* twiddles;
    Quad* shared;
    u32 block, log_size, low, stages;
    // Without a shift, each stage's first twiddle is one.
    bool unshifted;

    HOST_DEVICE void run() const {
        KEEP_LOOP for (u32 done = 0; done < stages;) {
            const u32 width = smaller(2, stages - done);
            const u32 bit = DIRECTION == Direction::Merge ? done : stages - done - width;
            const bool first = done == 0, last = done + width == stages;
            each_thread([&](u32 thread) {
                KEEP_LOOP for (u32 i = thread; i < 1u << (tile_bits() - width); i += cubuild::BLOCK_THREADS) {
                    if (width == 2) step<2>(i, bit, first, last);
                    else step<1>(i, bit, first, last);
                }
            });
            done += width;
        }
    }

private:
    HOST_DEVICE u32 tile_bits() const { return smaller(cubuild::NTT_TILE_BITS, low + stages); }
    HOST_DEVICE u32 column_bits() const { return tile_bits() - stages; }

    // Where element `local` of this tile lies in the array.
    HOST_DEVICE u32 position(u32 local) const {
        const u32 columns = column_bits(), gap = low - columns;
        const u32 above = block >> gap, between = block & ((1u << gap) - 1);
        return (above << stages | local >> columns) << low | between << columns | (local & ((1u << columns) - 1));
    }

    // The swizzle keeps every stride that a step uses free of bank conflicts.
    HOST_DEVICE Quad* cell(u32 local) const { return shared + (local ^ (local >> 2 & 7)); }

    // Takes 2^WIDTH elements through the stages of the pass's bits `bit` to `bit + WIDTH - 1`, in registers.
    template <int WIDTH>
    HOST_DEVICE void step(u32 i, u32 bit, bool first, bool last) const {
        const u32 shift = column_bits() + bit, base = (i >> shift << WIDTH << shift) | (i & ((1u << shift) - 1));
        const u32 start = position(base), array_bit = low + bit;
        F x[1 << WIDTH];
        UNROLL for (u32 k = 0; k < 1 << WIDTH; k++) {
            x[k] = first ? F::load(values, start + (k << array_bit)) : F::load(cell(base + (k << shift)), NTT_TILE);
        }
        // Several arrays may lie end to end: the leading one replaces the array's number.
        const u32 size = 1u << log_size, node = (size | (start & (size - 1))) >> (array_bit + WIDTH);
        if constexpr (WIDTH == 1) {
            butterfly(x[0], x[1], node);
        } else {
            if (DIRECTION == Direction::Split) butterfly(x[0], x[2], node), butterfly(x[1], x[3], node);
            butterfly(x[0], x[1], 2 * node);
            butterfly(x[2], x[3], 2 * node + 1);
            if (DIRECTION == Direction::Merge) butterfly(x[0], x[2], node), butterfly(x[1], x[3], node);
        }
        UNROLL for (u32 k = 0; k < 1 << WIDTH; k++) {
            if (last) x[k].store(values, start + (k << array_bit));
            else x[k].store(cell(base + (k << shift)), NTT_TILE);
        }
    }

    HOST_DEVICE void butterfly(F& a, F& b, u32 node) const {
        const bool needed = !unshifted || (node & (node - 1)) != 0;
        if (DIRECTION == Direction::Split && needed) b = b.template times<Code::Inline>(F::load(twiddles, node));
        const F difference = a - b;
        a = a + b;
        b = difference;
        if (DIRECTION == Direction::Merge && needed) b = b.template times<Code::Inline>(F::load(twiddles, node));
    }
};

}  // namespace groth16
