// Prime fields in Montgomery form. Values are always fully reduced.
#pragma once

#include "inverse.cuh"
#include "montgomery.cuh"
#include "primes.cuh"

namespace groth16 {

// Whether a product is expanded in place or called. Calls keep the build short, and are the faster choice wherever an
// expanded loop would overflow the instruction cache.
enum class Code { Inline, Call };

template <class Prime>
struct Fp {
    static constexpr int N = Prime::LIMBS;
    // 32-bit words in memory, threads that hold one value, and components.
    static constexpr u32 WORDS = N, LANES = 1, DEGREE = 1;

    u32 limb[N];

    HOST_DEVICE static Fp zero() { return Fp{}; }

    HOST_DEVICE static Fp one() {
        Fp out;
        UNROLL for (int i = 0; i < N; i++) out.limb[i] = Prime::one(i);
        return out;
    }

    // Reads quads that lie `stride` apart.
    HOST_DEVICE static Fp load(const Quad* from, u32 stride) {
        Fp out;
        UNROLL for (int i = 0; i < N / 4; i++) {
            const Quad quad = from[i * stride];
            UNROLL for (int j = 0; j < 4; j++) out.limb[4 * i + j] = quad.word[j];
        }
        return out;
    }

    HOST_DEVICE void store(Quad* to, u32 stride) const {
        UNROLL for (int i = 0; i < N / 4; i++) {
            to[i * stride] = Quad{{limb[4 * i], limb[4 * i + 1], limb[4 * i + 2], limb[4 * i + 3]}};
        }
    }

    // Element `index` of an array that is aligned to 16 bytes.
    HOST_DEVICE static Fp load(const u32* array, size_t index) {
        return load(reinterpret_cast<const Quad*>(array + index * N), 1);
    }

    HOST_DEVICE void store(u32* array, size_t index) const { store(reinterpret_cast<Quad*>(array + index * N), 1); }

    HOST_DEVICE bool is_zero() const {
        u32 any = 0;
        UNROLL for (int i = 0; i < N; i++) any |= limb[i];
        return any == 0;
    }

    // For values that nobody has checked.
    HOST_DEVICE bool is_reduced() const {
        Chain chain;
        UNROLL for (int i = 0; i < N; i++) chain.sub(limb[i], Prime::modulus(i));
        return chain.borrowed();
    }

    HOST_DEVICE static Fp select(bool condition, const Fp& yes, const Fp& no) {
        Fp out;
        UNROLL for (int i = 0; i < N; i++) out.limb[i] = condition ? yes.limb[i] : no.limb[i];
        return out;
    }

    HOST_DEVICE Fp operator+(const Fp& other) const {
        Fp sum;
        Chain chain;
        UNROLL for (int i = 0; i < N; i++) sum.limb[i] = chain.add(limb[i], other.limb[i]);
        return sum.reduced();
    }

    HOST_DEVICE Fp operator-(const Fp& other) const {
        Fp difference, wrapped;
        Chain down, up;
        UNROLL for (int i = 0; i < N; i++) difference.limb[i] = down.sub(limb[i], other.limb[i]);
        const bool negative = down.borrowed();
        UNROLL for (int i = 0; i < N; i++) wrapped.limb[i] = up.add(difference.limb[i], Prime::modulus(i));
        return select(negative, wrapped, difference);
    }

    HOST_DEVICE Fp operator-() const { return zero() - *this; }

    HOST_DEVICE Fp operator*(const Fp& other) const { return times<Code::Call>(other); }

    template <Code CODE>
    HOST_DEVICE Fp times(const Fp& other) const {
        if constexpr (CODE == Code::Call) {
            return call_times(*this, other);
        } else {
            MontgomerySum<Prime> sum;
            UNROLL for (int i = 0; i < N; i++) {
                sum.add_row(limb, other.limb[i], i);
                sum.reduce(i);
            }
            return from_sum(sum);
        }
    }

    // Computes each cross product once, against the doubled upper limbs.
    template <Code CODE = Code::Call>
    HOST_DEVICE Fp squared() const {
        if constexpr (!HOLDS_THREE) {
            return times<CODE>(*this);
        } else if constexpr (CODE == Code::Call) {
            return call_squared(*this);
        } else {
            MontgomerySum<Prime> sum;
            UNROLL for (int i = 0; i < N; i++) {
                u32 row[N] = {};
                UNROLL for (int j = i; j < N; j++) {
                    row[j] = j == i ? limb[j] : limb[j] << 1 | (j == i + 1 ? 0 : limb[j - 1] >> 31);
                }
                sum.add_row(row, limb[i], i, i);
                sum.reduce(i);
            }
            return from_sum(sum);
        }
    }

    // a * b + c * d, with one reduction.
    template <Code CODE>
    HOST_DEVICE static Fp dot(const Fp& a, const Fp& b, const Fp& c, const Fp& d) {
        static_assert(HOLDS_THREE, "the modulus leaves no room for two products");
        if constexpr (CODE == Code::Call) {
            return call_dot(a, b, c, d);
        } else {
            MontgomerySum<Prime> sum;
            UNROLL for (int i = 0; i < N; i++) {
                sum.add_row(a.limb, b.limb[i], i);
                sum.add_row(c.limb, d.limb[i], i);
                sum.reduce(i);
            }
            return from_sum(sum);
        }
    }

    HOST_DEVICE Fp power(u32 exponent) const {
        Fp result = one(), base = *this;
        KEEP_LOOP for (; exponent != 0; exponent >>= 1) {
            if (exponent & 1) result = result * base;
            base = base.squared();
        }
        return result;
    }

    // Zero gives zero.
    HOST_DEVICE Fp inverse() const { return call_inverse(*this); }

private:
    // Whether three times the modulus is below R.
    static constexpr bool HOLDS_THREE = Prime::modulus(N - 1) < 0xffffffffu / 3;

    // Brings a value below twice the modulus into range.
    HOST_DEVICE Fp reduced() const {
        Fp less;
        Chain chain;
        UNROLL for (int i = 0; i < N; i++) less.limb[i] = chain.sub(limb[i], Prime::modulus(i));
        return select(chain.borrowed(), *this, less);
    }

    HOST_DEVICE static Fp from_sum(const MontgomerySum<Prime>& sum) {
        Fp out;
        sum.finish(out.limb);
        return out.reduced();
    }

    // Arguments go by value so that they travel in registers.
    HOST_DEVICE_CALL static Fp call_times(Fp a, Fp b) { return a.times<Code::Inline>(b); }
    HOST_DEVICE_CALL static Fp call_squared(Fp a) { return a.squared<Code::Inline>(); }
    HOST_DEVICE_CALL static Fp call_dot(Fp a, Fp b, Fp c, Fp d) { return dot<Code::Inline>(a, b, c, d); }
    HOST_DEVICE_CALL static Fp call_inverse(Fp a) {
        Inversion<Prime>::invert(a.limb);
        return a;
    }
};

}  // namespace groth16
