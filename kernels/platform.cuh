// The few things that differ between a GPU and the host. Everything else in this folder compiles for both.
#pragma once

#include <cubuild/target.h>
#include <stddef.h>
#include <stdint.h>

// Forced inlining makes the host library no faster, and several times as slow to compile.
#ifdef __CUDA_ARCH__
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE __host__ __device__ inline
#endif
#define HOST_DEVICE_CALL __host__ __device__ __noinline__

// The host compiler does not know the pragma, and needs no unrolling to keep arrays in registers.
#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("unroll 1")
#else
#define UNROLL
#define KEEP_LOOP
#endif

namespace groth16 {

using u32 = uint32_t;
using u64 = uint64_t;

// The widest unit that one instruction loads or stores.
struct alignas(16) Quad {
    u32 word[4];
};

HOST_DEVICE u32 smaller(u32 a, u32 b) { return a < b ? a : b; }

// The low `bits` bits of `value`, in reverse order.
HOST_DEVICE u32 reverse_bits(u32 value, u32 bits) {
#ifdef __CUDA_ARCH__
    return bits == 0 ? 0 : __brev(value) >> (32 - bits);
#else
    u32 reversed = 0;
    for (u32 i = 0; i < bits; i++) reversed |= (value >> i & 1) << (bits - 1 - i);
    return reversed;
#endif
}

HOST_DEVICE void prefetch([[maybe_unused]] const u32* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

HOST_DEVICE u32 fetch_add(u32* counter, u32 amount) {
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, amount);
#else
    return (*counter += amount) - amount;
#endif
}

// Adds one to `counters[key]` and returns the old value. The lanes that share the first lane's key make one atomic
// addition between them, so that a witness full of ones does not queue at one address.
HOST_DEVICE u32 take_ticket(u32* counters, u32 key) {
#ifdef __CUDA_ARCH__
    const u32 active = __activemask(), lane = threadIdx.x % 32, leader = __ffs(active) - 1;
    const bool follows = key == __shfl_sync(active, key, leader);
    const u32 party = __ballot_sync(active, follows);
    u32 ticket = 0;
    if (!follows || lane == leader) ticket = atomicAdd(counters + key, follows ? __popc(party) : 1);
    const u32 first = __shfl_sync(active, ticket, leader);
    return follows ? first + __popc(party & ((1u << lane) - 1)) : ticket;
#else
    return counters[key]++;
#endif
}

// Runs `phase(thread)` for every thread of a block, then a barrier. Phases talk through shared memory alone, which
// lets the host run the threads one after another.
template <class Phase>
HOST_DEVICE void each_thread(Phase phase) {
#ifdef __CUDA_ARCH__
    phase(threadIdx.x);
    __syncthreads();
#else
    for (u32 thread = 0; thread < cubuild::BLOCK_THREADS; thread++) phase(thread);
#endif
}

// The points that a block works on: a G2 point takes two of a GPU's threads.
template <class F>
constexpr u32 BLOCK_POINTS = cubuild::POINT_THREADS / F::DEGREE;

// Like `each_thread`, for a block's points. These phases talk through global memory.
template <class F, class Phase>
HOST_DEVICE void each_block_point(Phase phase) {
#ifdef __CUDA_ARCH__
    phase(threadIdx.x / F::DEGREE);
    __syncthreads();
#else
    for (u32 point = 0; point < BLOCK_POINTS<F>; point++) phase(point);
#endif
}

// This thread's place in the grid.
__device__ __forceinline__ u32 grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

}  // namespace groth16
