// The points of all buckets, end to end.
#pragma once

#include "../curve/point.cuh"

namespace groth16 {

// Either the sort's entries, which name points of the table, or, if `entries` is null, the points themselves.
template <class F>
struct PointList {
    // Pads a bucket, and stands for infinity.
    static constexpr u32 PADDING = ~0u;

    const u32* points;
    const u32* entries;

    HOST_DEVICE F x(u32 at) const {
        const u32 entry = entry_at(at);
        return entry == PADDING ? F::zero() : F::load(points, 2 * size_t(entry >> 1));
    }

    HOST_DEVICE Affine<F> point(u32 at) const {
        const u32 entry = entry_at(at);
        const Affine<F> point = entry == PADDING ? Affine<F>::infinity() : Affine<F>::load(points, entry >> 1);
        return {point.x, F::select(entry & 1, -point.y, point.y)};
    }

    HOST_DEVICE void prefetch(u32 at) const {
        const u32 entry = entry_at(at);
        if (entry == PADDING) return;
        const u32* point = points + size_t(entry >> 1) * Affine<F>::WORDS;
        groth16::prefetch(point);
        groth16::prefetch(point + Affine<F>::WORDS - 1);
    }

private:
    HOST_DEVICE u32 entry_at(u32 at) const { return entries ? entries[at] : at << 1; }
};

}  // namespace groth16
