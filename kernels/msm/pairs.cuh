// Batched affine additions, which halve the bucket lists before `accumulate_buckets` sees them.
//
// An affine addition takes six products if its division is shared with many others, against ten for a mixed one. The
// sort pads each bucket to a multiple of 2^rounds entries, so a round just adds points 2 i and 2 i + 1 into point i.
#pragma once

#include "list.cuh"

namespace groth16 {

// The divisor of the slope through two points, or zero if their sum needs no slope.
template <class F>
HOST_DEVICE F slope_divisor(const Affine<F>& left, const Affine<F>& right) {
    if (left.is_infinity() || right.is_infinity()) return F::zero();
    const F run = right.x - left.x;
    return run.is_zero() ? left.y + right.y : run;
}

// One round. Thread t takes pairs t, t + threads, and so on: first upwards, leaving the product of the earlier divisors
// in `products`, then, after one inversion, downwards. `rounds_left` counts those after this one.
template <class F>
HOST_DEVICE void add_pairs(u32 thread, u32 threads, PointList<F> list, const u32* total, u32 rounds_left,
                           u32* products, u32* out) {
    const u32 pairs = *total << rounds_left;
    if (thread >= smaller(threads, pairs)) return;
    F product = F::one(), left_x = list.x(2 * thread), right_x = list.x(2 * thread + 1);
    u32 pair = thread;
    KEEP_LOOP for (; pair < pairs; pair += threads) {
        product.store(products, pair);
        // The x coordinates nearly always settle it.
        F divisor = right_x - left_x;
        if (left_x.is_zero() || right_x.is_zero() || divisor.is_zero()) {
            divisor = slope_divisor(list.point(2 * pair), list.point(2 * pair + 1));
        }
        // These loads travel while the product is computed.
        const u32 next = smaller(pair + threads, pairs - 1);
        left_x = list.x(2 * next), right_x = list.x(2 * next + 1);
        if (!divisor.is_zero()) product = product * divisor;
    }
    F inverse = product.inverse();
    KEEP_LOOP while (pair != thread) {
        pair -= threads;
        const Affine<F> left = list.point(2 * pair), right = list.point(2 * pair + 1);
        if (pair != thread) {
            list.prefetch(2 * (pair - threads));
            list.prefetch(2 * (pair - threads) + 1);
            prefetch(products + size_t(pair - threads) * F::WORDS);
        }
        const F divisor = slope_divisor(left, right);
        if (divisor.is_zero()) {
            (left.is_infinity() ? right : right.is_infinity() ? left : Affine<F>::infinity()).store(out, pair);
            continue;
        }
        const F both_x = left.x + right.x;
        F rise = right.y - left.y;
        if ((right.x - left.x).is_zero()) {
            const F xx = left.x.squared();
            rise = xx + xx + xx;
        }
        const F slope = rise * (inverse * F::load(products, pair));
        inverse = inverse * divisor;
        const F x = slope.squared() - both_x;
        Affine<F>{x, slope * (left.x - x) - left.y}.store(out, pair);
    }
}

}  // namespace groth16
