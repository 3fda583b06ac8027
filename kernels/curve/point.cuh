// Points of y^2 = x^3 + b over any field F. No formula uses b, so one template serves G1 and G2 of both curves.
#pragma once

#include "../field/fp2.cuh"

namespace groth16 {

// Infinity is stored as (0, 0). These curves have odd order, so no other point has y = 0.
template <class F>
struct Affine {
    static constexpr u32 WORDS = 2 * F::WORDS;

    F x, y;

    HOST_DEVICE static Affine infinity() { return {F::zero(), F::zero()}; }

    HOST_DEVICE static Affine load(const u32* array, size_t index) {
        return {F::load(array, 2 * index), F::load(array, 2 * index + 1)};
    }

    HOST_DEVICE void store(u32* array, size_t index) const {
        x.store(array, 2 * index);
        y.store(array, 2 * index + 1);
    }

    HOST_DEVICE bool is_infinity() const { return y.is_zero(); }
};

// The point (x / zz, y / zzz), where zz^3 = zzz^2. Infinity has zz = 0, so zeroed memory is an array of infinities.
template <class F>
struct Xyzz {
    static constexpr u32 WORDS = 4 * F::WORDS;

    F x, y, zz, zzz;

    HOST_DEVICE static Xyzz infinity() { return {F::zero(), F::zero(), F::zero(), F::zero()}; }

    HOST_DEVICE static Xyzz from(const Affine<F>& point) {
        const F z = F::select(point.is_infinity(), F::zero(), F::one());
        return {point.x, point.y, z, z};
    }

    HOST_DEVICE static Xyzz load(const u32* array, size_t index) {
        const size_t at = 4 * index;
        return {F::load(array, at), F::load(array, at + 1), F::load(array, at + 2), F::load(array, at + 3)};
    }

    HOST_DEVICE void store(u32* array, size_t index) const {
        x.store(array, 4 * index);
        y.store(array, 4 * index + 1);
        zz.store(array, 4 * index + 2);
        zzz.store(array, 4 * index + 3);
    }

    HOST_DEVICE bool is_infinity() const { return zz.is_zero(); }

    HOST_DEVICE Xyzz doubled() const {
        const F u = y + y, uu = u.squared(), uuu = u * uu, s = x * uu, xx = x.squared(), slope = xx + xx + xx;
        const F new_x = slope.squared() - s - s;
        return {new_x, F::template dot<Code::Call>(slope, s - new_x, -y, uuu), zz * uu, zzz * uuu};
    }

    // Eight products and two squares: where an MSM spends its time.
    template <Code CODE>
    HOST_DEVICE void add(const Affine<F>& point) {
        if (point.is_infinity()) return;
        if (is_infinity()) {
            *this = {point.x, point.y, F::one(), F::one()};
            return;
        }
        const F run = point.x.template times<CODE>(zz) - x;
        add_chord<CODE>(run, point.y.template times<CODE>(zzz) - y);
    }

    HOST_DEVICE void add(const Xyzz& point) {
        if (point.is_infinity()) return;
        if (is_infinity()) {
            *this = point;
            return;
        }
        const F their_x = point.x * zz, their_y = point.y * zzz;
        *this = {x * point.zz, y * point.zzz, zz * point.zz, zzz * point.zzz};
        add_chord<Code::Call>(their_x - x, their_y - y);
    }

private:
    // Adds the point that lies (run, rise) away, over this point's denominators. Opposite points need no special case:
    // a run of zero makes zz zero.
    template <Code CODE>
    HOST_DEVICE void add_chord(const F& run, const F& rise) {
        if (run.is_zero() && rise.is_zero()) {
            *this = doubled();
            return;
        }
        const F run2 = run.template squared<CODE>();
        zz = zz.template times<CODE>(run2);
        const F q = x.template times<CODE>(run2), run3 = run.template times<CODE>(run2);
        zzz = zzz.template times<CODE>(run3);
        x = rise.template squared<CODE>() - run3 - q - q;
        // In G1 this one is expanded whatever the others are: the loop still fits the cache, and moves fewer registers.
        y = F::template dot<F::DEGREE == 1 ? Code::Inline : CODE>(rise, q - x, -y, run3);
    }
};

}  // namespace groth16
