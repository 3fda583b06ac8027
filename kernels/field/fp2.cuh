// The quadratic extension Fp[u] / (u^2 + 1), in which both curves' G2 coordinates lie.
#pragma once

#include "fp.cuh"

namespace groth16 {

// On the GPU two neighbouring lanes hold one value, a component each (LANE_COUNT is 2): a whole G2 addition does not
// fit one thread's registers. The two lanes must take the same branches. The host keeps both components (LANE_COUNT
// is 1) and runs the same formulas for each.
template <class Prime, u32 LANE_COUNT>
struct Fp2 {
    using Base = Fp<Prime>;
    static constexpr u32 WORDS = 2 * Base::WORDS, LANES = LANE_COUNT, DEGREE = 2;
    static constexpr int HELD = 2 / LANES;

    Base part[HELD];

    HOST_DEVICE static Fp2 zero() { return Fp2{}; }

    HOST_DEVICE static Fp2 one() {
        return make([](int i) { return Base::select(imaginary(i), Base::zero(), Base::one()); });
    }

    HOST_DEVICE static Fp2 load(const u32* array, size_t index) {
        return make([&](int i) { return Base::load(array, 2 * index + imaginary(i)); });
    }

    HOST_DEVICE void store(u32* array, size_t index) const {
        UNROLL for (int i = 0; i < HELD; i++) part[i].store(array, 2 * index + imaginary(i));
    }

    HOST_DEVICE bool is_zero() const {
        const bool held_zero = part[0].is_zero() && part[HELD - 1].is_zero();
        return (held_zero & from_partner(held_zero)) != 0;
    }

    HOST_DEVICE bool is_reduced() const {
        const bool held_reduced = part[0].is_reduced() && part[HELD - 1].is_reduced();
        return (held_reduced & from_partner(held_reduced)) != 0;
    }

    HOST_DEVICE static Fp2 select(bool condition, const Fp2& yes, const Fp2& no) {
        return make([&](int i) { return Base::select(condition, yes.part[i], no.part[i]); });
    }

    HOST_DEVICE Fp2 operator+(const Fp2& b) const {
        return make([&](int i) { return part[i] + b.part[i]; });
    }

    HOST_DEVICE Fp2 operator-(const Fp2& b) const {
        return make([&](int i) { return part[i] - b.part[i]; });
    }

    HOST_DEVICE Fp2 operator-() const { return zero() - *this; }

    HOST_DEVICE Fp2 operator*(const Fp2& b) const { return times<Code::Call>(b); }

    // (a0 b0 - a1 b1, a1 b0 + a0 b1): as many limb products as Karatsuba's three multiplications, split evenly.
    template <Code CODE>
    HOST_DEVICE Fp2 times(const Fp2& b) const {
        if constexpr (CODE == Code::Call) return call_times(*this, b);
        else return product(b);
    }

    // ((a0 + a1) (a0 - a1), 2 a0 a1)
    template <Code CODE = Code::Call>
    HOST_DEVICE Fp2 squared() const {
        Fp2 out;
        UNROLL for (int i = 0; i < HELD; i++) {
            const Base theirs = other(i);
            const Base left = theirs + Base::select(imaginary(i), theirs, part[i]);
            out.part[i] = left.template times<CODE>(Base::select(imaginary(i), part[i], part[i] - theirs));
        }
        return out;
    }

    template <Code CODE>
    HOST_DEVICE static Fp2 dot(const Fp2& a, const Fp2& b, const Fp2& c, const Fp2& d) {
        return a.times<CODE>(b) + c.times<CODE>(d);
    }

    // The conjugate over the norm.
    HOST_DEVICE Fp2 inverse() const {
        const Base scale = (part[0].squared() + other(0).squared()).inverse();
        return make([&](int i) { return Base::select(imaginary(i), -part[i], part[i]) * scale; });
    }

private:
    static constexpr Code PART_CODE = LANES == 2 ? Code::Inline : Code::Call;

    template <class Component>
    HOST_DEVICE static Fp2 make(Component component) {
        Fp2 out;
        UNROLL for (int i = 0; i < HELD; i++) out.part[i] = component(i);
        return out;
    }

    // Whether `part[i]` is the coefficient of u.
    HOST_DEVICE static bool imaginary(int i) {
#ifdef __CUDA_ARCH__
        if (LANES == 2) return threadIdx.x & 1;
#endif
        return i == 1;
    }

    HOST_DEVICE static u32 from_partner(u32 word) {
#ifdef __CUDA_ARCH__
        if (LANES == 2) return __shfl_xor_sync(__activemask(), word, 1);
#endif
        return word;
    }

    // The component that `part[i]` is not.
    HOST_DEVICE Base other(int i) const {
        Base out = part[HELD - 1 - i];
#ifdef __CUDA_ARCH__
        if (LANES == 2) {
            const u32 active = __activemask();
            UNROLL for (int j = 0; j < Base::N; j++) out.limb[j] = __shfl_xor_sync(active, out.limb[j], 1);
        }
#endif
        return out;
    }

    HOST_DEVICE Fp2 product(const Fp2& b) const {
        Fp2 out;
        UNROLL for (int i = 0; i < HELD; i++) {
            const Base b_other = b.other(i);
            const Base b0 = Base::select(imaginary(i), b_other, b.part[i]);
            const Base signed_b1 = Base::select(imaginary(i), b.part[i], -b_other);
            out.part[i] = Base::template dot<PART_CODE>(part[i], b0, other(i), signed_b1);
        }
        return out;
    }

    HOST_DEVICE_CALL static Fp2 call_times(Fp2 a, Fp2 b) { return a.product(b); }
};

}  // namespace groth16
