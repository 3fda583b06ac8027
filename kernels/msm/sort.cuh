// A counting sort of the scalars' signed digits into bucket lists. It knows no curve, so several MSMs can share it.
//
// `count_digits` sizes the buckets, a scan turns sizes into offsets, and `place_digits` fills the lists. An entry is a
// point's index in the table, times two, plus one if the point is to be subtracted.
#pragma once

#include "../field/chain.cuh"

// How scalars are cut. Window w uses the buckets of set w % sets, and row w / sets of the table of multiples.
struct Windows {
    uint32_t modulus[8];
    uint32_t bits;
    uint32_t count;
    uint32_t sets;
};

namespace groth16 {

// Calls `visit(bucket, entry)` for each digit that is not zero. Of the `count` points, this one pairs with scalar
// `picks[point]`, or with scalar `point` if `picks` is null.
template <class Visit>
HOST_DEVICE void each_digit(const Windows& windows, const u32* scalars, const u32* picks, u32 count, u32 point,
                            Visit visit) {
    const Quad* quads = reinterpret_cast<const Quad*>(scalars) + 2 * size_t(picks ? picks[point] : point);
    const Quad halves[2] = {quads[0], quads[1]};
    u32 rest[8], negated[8];
    Chain negate, compare;
    UNROLL for (int i = 0; i < 8; i++) rest[i] = halves[i / 4].word[i % 4];
    UNROLL for (int i = 0; i < 8; i++) negated[i] = negate.sub(windows.modulus[i], rest[i]);
    UNROLL for (int i = 0; i < 8; i++) compare.sub(negated[i], rest[i]);
    // The smaller of k and r - k has a spare top bit, which takes the last carry.
    const bool flipped = compare.borrowed();
    UNROLL for (int i = 0; i < 8; i++) rest[i] = flipped ? negated[i] : rest[i];

    const u32 full = 1u << windows.bits, half = full / 2;
    u32 carry = 0, set = 0, row = 0;
    KEEP_LOOP for (u32 window = 0; window < windows.count; window++) {
        const u32 digit = (rest[0] & (full - 1)) + carry;
        carry = digit > half;
        const u32 magnitude = carry ? full - digit : digit;
        if (magnitude != 0) visit(set * half + magnitude - 1, (row * count + point) << 1 | (u32(flipped) ^ carry));
        UNROLL for (int i = 0; i < 8; i++) {
            rest[i] = u32((u64(i < 7 ? rest[i + 1] : 0) << 32 | rest[i]) >> windows.bits);
        }
        if (++set == windows.sets) set = 0, row++;
    }
}

HOST_DEVICE void count_digits(u32 i, const Windows& windows, const u32* scalars, const u32* picks, u32 count,
                              u32* sizes) {
    if (i >= count) return;
    each_digit(windows, scalars, picks, count, i, [&](u32 bucket, u32) { take_ticket(sizes, bucket); });
}

HOST_DEVICE void place_digits(u32 i, const Windows& windows, const u32* scalars, const u32* picks, u32 count,
                              u32* cursors, u32* entries) {
    if (i >= count) return;
    each_digit(windows, scalars, picks, count, i,
               [&](u32 bucket, u32 entry) { entries[take_ticket(cursors, bucket)] = entry; });
}

}  // namespace groth16
