// Carry chains: PTX on the GPU, 64-bit arithmetic on the host.
#pragma once

#include "../platform.cuh"

namespace groth16 {

// A run of additions, or of subtractions, each taking the carry of the one before. The GPU has one carry flag, so two
// chains must not interleave. Loops over a chain are unrolled, which makes `started_` a constant.
class Chain {
public:
    HOST_DEVICE u32 add(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
        if (continues()) asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
        else asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
        return a;
#else
        const u64 sum = u64(a) + b + carry_;
        carry_ = u32(sum >> 32);
        return u32(sum);
#endif
    }

    HOST_DEVICE u32 sub(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
        if (continues()) asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
        else asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
        return a;
#else
        const u64 difference = u64(a) - b - carry_;
        carry_ = u32(difference >> 63);
        return u32(difference);
#endif
    }

    // Ends a subtraction: whether it went below zero.
    HOST_DEVICE bool borrowed() { return sub(0, 0) != 0; }

    // (high, low) += a * b. ptxas fuses each pair into one wide multiply-add.
    HOST_DEVICE void multiply_add(u32& low, u32& high, u32 a, u32 b) {
#ifdef __CUDA_ARCH__
        if (continues()) {
            asm volatile("madc.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                         : "+r"(low), "+r"(high) : "r"(a), "r"(b));
        } else {
            asm volatile("mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.cc.u32 %1, %2, %3, %1;"
                         : "+r"(low), "+r"(high) : "r"(a), "r"(b));
        }
#else
        const u64 product = u64(a) * b;
        low = add(low, u32(product));
        high = add(high, u32(product >> 32));
#endif
    }

private:
    HOST_DEVICE bool continues() {
        const bool started = started_;
        started_ = true;
        return started;
    }

    bool started_ = false;
    u32 carry_ = 0;
};

}  // namespace groth16
