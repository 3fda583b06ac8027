// The running sum of a Montgomery product.
#pragma once

#include "chain.cuh"

namespace groth16 {

// A zero that ptxas cannot see. It would fold a plain negation into half of each wide product, and so split the pair.
static __constant__ u32 hidden_zero = 0;

// A wide multiply-add writes an aligned pair of registers, so products that start at even limbs and those that start at
// odd limbs are summed apart, in two numbers whose sum is the value. A row of products is then two unbroken chains.
//
// The caller adds the rows of limb `at`, then calls `reduce(at)`, for each limb in turn. The multiplicands of one
// limb's rows and the modulus must sum to less than R, or a carry is lost.
template <class Prime>
class MontgomerySum {
    static constexpr int N = Prime::LIMBS;

public:
    // Adds a[from..] * b * 2^(32 * at).
    HOST_DEVICE void add_row(const u32 (&a)[N], u32 b, int at, int from = 0) { add_row(Chain(), a, b, at, from); }

    // Adds the multiple of the modulus that clears limb `at`.
    HOST_DEVICE void reduce(int at) {
        u32 modulus[N];
        UNROLL for (int j = 0; j < N; j++) modulus[j] = Prime::modulus(j);
        Chain chain;
        u32& lowest = sums_[at & 1][at];
        lowest = chain.add(lowest, sums_[~at & 1][at]);
        if constexpr (Prime::modulus(0) == 1 && Prime::modulus(1) == ~0u) {
            // The two lowest limbs need no product: with m = -lowest, they leave m * (2^32 - 1) and the carry of
            // lowest + m one limb up.
            const u32 m = negated(lowest);
            const u64 rest = (u64(m) << 32) - m + (m != 0);
            u32(&odd)[2 * N] = sums_[~at & 1];
            odd[at + 1] = chain.add(odd[at + 1], u32(rest));
            odd[at + 2] = chain.add(odd[at + 2], u32(rest >> 32));
            add_row(chain, modulus, m, at, 2);
        } else {
            add_row(chain, modulus, lowest * Prime::FACTOR, at, 0);
        }
    }

    // The sum divided by R.
    HOST_DEVICE void finish(u32 (&out)[N]) const {
        Chain chain;
        UNROLL for (int j = 0; j < N; j++) out[j] = chain.add(sums_[0][N + j], sums_[1][N + j]);
    }

private:
    HOST_DEVICE static u32 negated(u32 value) {
#ifdef __CUDA_ARCH__
        return hidden_zero - value;
#else
        return 0 - value;
#endif
    }

    // `odd` may bring a carry into limb `at + 1`.
    HOST_DEVICE void add_row(Chain odd, const u32 (&a)[N], u32 b, int at, int from) {
        UNROLL for (int j = 1; j < N; j += 2) {
            if (j >= from) odd.multiply_add(sums_[~at & 1][at + j], sums_[~at & 1][at + j + 1], a[j], b);
        }
        Chain even;
        UNROLL for (int j = 0; j < N; j += 2) {
            if (j >= from) even.multiply_add(sums_[at & 1][at + j], sums_[at & 1][at + j + 1], a[j], b);
        }
        sums_[at & 1][at + N] = even.add(sums_[at & 1][at + N], 0);
    }

    u32 sums_[2][2 * N] = {};
};

}  // namespace groth16
