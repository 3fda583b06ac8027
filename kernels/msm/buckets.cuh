// The group arithmetic of an MSM: sorted entries to bucket sums, and bucket sums to one sum for each bit.
//
// The entries are cut into segments, whatever buckets they lie in, so that the threads of a warp do the same
// work for any scalars. Zeros have no entries; ones, or any other common value, are only a long bucket that many
// threads share.
#pragma once

#include "list.cuh"

namespace groth16 {

constexpr u32 NO_BUCKET = ~0u;

// How the entries are cut. Long segments leave fewer parts to join, and short ones leave less of the GPU idle while the
// last finish. So the first `long_count` are several units long, and the rest one.
class Segments {
public:
    HOST_DEVICE Segments(u32 count, u32 long_count, u32 entries) {
        // Few entries, as from small scalars, would all go to the long segments and leave threads without work.
        long_count_ = entries < (count + (LONG - 1) * long_count) * cubuild::MIN_SEGMENT ? 0 : long_count;
        const u32 units = count + (LONG - 1) * long_count_, unit = (entries + units - 1) / units;
        unit_ = unit < cubuild::MIN_SEGMENT ? cubuild::MIN_SEGMENT : unit;
    }

    HOST_DEVICE u32 start(u32 segment) const { return (segment + (LONG - 1) * smaller(segment, long_count_)) * unit_; }

    HOST_DEVICE u32 holding(u32 entry) const {
        const u32 unit = entry / unit_;
        return unit < LONG * long_count_ ? unit / LONG : unit - (LONG - 1) * long_count_;
    }

private:
    static constexpr u32 LONG = 8;
    u32 long_count_, unit_;
};

// The bucket that holds `entry`, known to be `low` or later. Usually it is `low`, but many may be empty.
HOST_DEVICE u32 find_bucket(const u32* offsets, u32 bucket_count, u32 low, u32 entry) {
    u32 high = low + 1;
    KEEP_LOOP for (u32 leap = 2; offsets[high] <= entry; leap *= 2) {
        low = high;
        high = smaller(low + leap, bucket_count);
    }
    KEEP_LOOP while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        if (offsets[middle] <= entry) low = middle;
        else high = middle;
    }
    return low;
}

// Accumulation writes every other bucket. Neighbouring threads zero neighbouring words of a run of buckets, since few
// distinct scalars leave nearly all empty.
template <class F>
HOST_DEVICE void clear_empty_buckets(u32 point, const u32* offsets, u32 bucket_count, u32* sums) {
    constexpr u32 RUN = 32, QUADS = Xyzz<F>::WORDS / 4;
    const u32 first = point / RUN * RUN;
    Quad* quads = reinterpret_cast<Quad*>(sums) + size_t(first) * QUADS;
    for (u32 quad = point % RUN; quad < RUN * QUADS; quad += RUN) {
        const u32 bucket = first + quad / QUADS;
        if (bucket < bucket_count && offsets[bucket] == offsets[bucket + 1]) quads[quad] = Quad{};
    }
}

// Bucket accumulation, for one segment. `sums` holds the buckets, and then a slot for each segment. A bucket belongs to
// the segment in which it starts; a segment that starts inside one leaves that part in its slot, and the bucket in
// `joins`.
template <class F, Code CODE>
HOST_DEVICE void accumulate_buckets(u32 segment, u32 segments, u32 long_segments, PointList<F> list, const u32* offsets,
                                    u32 bucket_count, u32* sums, u32* joins) {
    if (segment >= segments) return;
    const u32 total = offsets[bucket_count];
    const Segments cut(segments, long_segments, total);
    u32 at = cut.start(segment);
    if (at >= total) {
        joins[segment] = NO_BUCKET;
        return;
    }
    const u32 end = smaller(cut.start(segment + 1), total);
    u32 bucket = find_bucket(offsets, bucket_count, 0, at), bucket_end = offsets[bucket + 1];
    const bool inside = offsets[bucket] < at;
    joins[segment] = inside ? bucket : NO_BUCKET;
    u32 slot = inside ? bucket_count + segment : bucket;

    Xyzz<F> sum = Xyzz<F>::from(list.point(at++));
    KEEP_LOOP while (at < end) {
        // A bucket's first point costs no addition, so a lane takes it here and still adds in step with its warp.
        KEEP_LOOP while (at == bucket_end && at < end) {
            sum.store(sums, slot);
            slot = bucket = find_bucket(offsets, bucket_count, bucket + 1, at);
            bucket_end = offsets[bucket + 1];
            sum = Xyzz<F>::from(list.point(at++));
        }
        if (at < end) sum.template add<CODE>(list.point(at++));
    }
    sum.store(sums, slot);
}

template <class F>
HOST_DEVICE void add_slot(u32* sums, u32 to, u32 from) {
    const Xyzz<F> addend = Xyzz<F>::load(sums, from);
    if (addend.is_infinity()) return;
    Xyzz<F> sum = Xyzz<F>::load(sums, to);
    sum.add(addend);
    sum.store(sums, to);
}

// Adds the parts of each bucket into it, by a binary tree. A block joins as many neighbouring parts as it has points,
// so the next launch takes only each block's first: `stride` runs through 1, BLOCK_POINTS, BLOCK_POINTS^2, ...
template <class F>
HOST_DEVICE void join_segments(u32 block, u32 segments, u32 long_segments, u32 stride, const u32* offsets,
                               u32 bucket_count, const u32* joins, u32* sums) {
    const u32 first = block * BLOCK_POINTS<F>;
    const Segments cut(segments, long_segments, offsets[bucket_count]);
    KEEP_LOOP for (u32 reach = 1; reach < BLOCK_POINTS<F>; reach *= 2) {
        each_block_point<F>([&](u32 point) {
            const u32 part = first + point, segment = part * stride;
            if (segment >= segments || joins[segment] == NO_BUCKET) return;
            // The tree's root is the bucket itself, if it starts in this block.
            const u32 bucket = joins[segment], start = cut.holding(offsets[bucket]) / stride;
            const u32 rank = smaller(part - start, point), slot = bucket_count + segment;
            if ((rank & (2 * reach - 1)) != reach) return;
            add_slot<F>(sums, part - reach == start ? bucket : slot - reach * stride, slot);
        });
    }
}

// Bucket reduction, for sets of 2^bits buckets. Each step adds the upper half of the array at 0 to its lower half, and
// does the same to every upper half that earlier steps left behind. After `bits` steps slot 0 holds the sum of the set,
// and slot 2^j the sum of the buckets whose index has bit j: two additions a bucket, as with running sums, but only
// `bits` deep.
//
// A launch takes `steps` steps after the first `done`. They sum the columns of an array of 2^steps rows, so a block
// takes some whole columns of one array.
template <class F>
HOST_DEVICE void reduce_buckets(u32 block, u32 bits, u32 done, u32 steps, u32* sums) {
    const u32 columns = 1u << (bits - done - steps), width = smaller(columns, BLOCK_POINTS<F> >> (steps - 1));
    const u32 blocks = columns / width, array = block / blocks % (done + 1), set = block / blocks / (done + 1);
    const u32 start = (set << bits) + (array == 0 ? 0 : 1u << (bits - array)) + block % blocks * width;
    KEEP_LOOP for (u32 step = 0; step < steps; step++) {
        each_block_point<F>([&](u32 point) {
            const u32 rows = 1u << (steps - 1 - step), half = rows * columns, left_behind = point / width / rows;
            if (left_behind > (array == 0 ? step : 0)) return;
            const u32 slot = start + (left_behind == 0 ? 0 : half << left_behind) + point / width % rows * columns +
                             point % width;
            add_slot<F>(sums, slot, slot + half);
        });
    }
}

// Collects slots 0, 1, 2, 4, ... of each reduced set, for the host to combine.
template <class F>
HOST_DEVICE void gather_sums(u32 thread, u32 sets, u32 bits, const u32* sums, u32* out) {
    const u32 set = thread / (bits + 1), place = thread % (bits + 1);
    if (set < sets) Xyzz<F>::load(sums, (set << bits) + (1u << place >> 1)).store(out, thread);
}

}  // namespace groth16
