// Work on arrays of points that is done once for a key: a check, precomputed multiples, and the points of test keys.
#pragma once

#include "point.cuh"

namespace groth16 {

// Sets `fault` unless points[i] is infinity, or has reduced coordinates and lies on y^2 = x^3 + b.
template <class F>
HOST_DEVICE void check_points(u32 i, const u32* points, u32 count, const u32* b, u32* fault) {
    if (i >= count) return;
    const auto [x, y] = Affine<F>::load(points, i);
    if (x.is_zero() && y.is_zero()) return;
    if (!x.is_reduced() || !y.is_reduced() || !(x.squared() * x + F::load(b, 0) - y.squared()).is_zero()) *fault = 1;
}

// out[i] = 2^doublings * points[i]
template <class F>
HOST_DEVICE void double_points(u32 i, const u32* points, u32 count, u32 doublings, u32* out) {
    if (i >= count) return;
    Xyzz<F> point = Xyzz<F>::from(Affine<F>::load(points, i));
    KEEP_LOOP for (u32 step = 0; step < doublings; step++) point = point.doubled();
    point.store(out, i);
}

// out[i] = scalars[i] * G, where multiples[256 * j + k] is k * 256^j * G.
template <class F>
HOST_DEVICE void multiply_generator(u32 i, const u32* multiples, const u32* scalars, u32 count, u32* out) {
    if (i >= count) return;
    Xyzz<F> sum = Xyzz<F>::infinity();
    KEEP_LOOP for (u32 j = 0; j < 32; j++) {
        const u32 byte = scalars[size_t(i) * 8 + j / 4] >> (j % 4 * 8) & 255;
        sum.template add<Code::Call>(Affine<F>::load(multiples, 256 * j + byte));
    }
    sum.store(out, i);
}

// Makes NORMALIZE_BATCH points affine with one inversion. The running products wait in the output's x.
template <class F>
HOST_DEVICE void normalize_points(u32 batch, const u32* points, u32 count, u32* out) {
    const u32 begin = batch * cubuild::NORMALIZE_BATCH, end = smaller(begin + cubuild::NORMALIZE_BATCH, count);
    if (begin >= count) return;
    F product = F::one();
    KEEP_LOOP for (u32 i = begin; i < end; i++) {
        product.store(out, 2 * size_t(i));
        const Xyzz<F> point = Xyzz<F>::load(points, i);
        if (!point.is_infinity()) product = product * point.zzz;
    }
    F inverse = product.inverse();
    KEEP_LOOP for (u32 i = end; i-- > begin;) {
        const Xyzz<F> point = Xyzz<F>::load(points, i);
        Affine<F> affine = Affine<F>::infinity();
        if (!point.is_infinity()) {
            const F over_zzz = inverse * F::load(out, 2 * size_t(i));
            inverse = inverse * point.zzz;
            affine = {point.x * (over_zzz * point.zz).squared(), point.y * over_zzz};
        }
        affine.store(out, i);
    }
}

}  // namespace groth16
