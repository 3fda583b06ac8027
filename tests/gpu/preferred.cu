// One source with a guarded fast path. It prints the path that ran, and then a 64 x 8 product.

#include <cubuild/target.h>
#include <cuda_fp16.h>

#include <cstdio>

struct Answer {
    float product[64][8];
    bool used_wgmma;
};

// Small integers, so that every sum is exact.
__host__ __device__ float element(unsigned row, unsigned k) { return (row * 37 + k * k * 11) % 13 - 6.0f; }

__global__ void multiply(Answer *answer) {
    const unsigned row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
    float sum[4] = {};
#if CUBUILD_HAS(wgmma)
    // A's 64 rows and then B's 8, in the blocks of 8 x 8 that wgmma reads.
    __shared__ alignas(128) __half rows[9][2][8][8];
    for (unsigned i = threadIdx.x; i < 72 * 16; i += blockDim.x)
        rows[i / 128][i / 8 % 2][i / 16 % 8][i % 8] = __float2half(element(i / 16, i % 16));
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    const uint64_t a = (__cvta_generic_to_shared(rows) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
    asm volatile(
        "wgmma.fence.sync.aligned;\n"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
        "wgmma.commit_group.sync.aligned;\n"
        "wgmma.wait_group.sync.aligned 0;"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "l"(a), "l"(a + 8 * sizeof rows[0] / 16)
        : "memory");
    answer->used_wgmma = true;
#else
    for (unsigned i = 0; i < 4; i++)
        for (unsigned k = 0; k < 16; k++) sum[i] += element(row + i / 2 * 8, k) * element(64 + column + i % 2, k);
    answer->used_wgmma = false;
#endif
    for (unsigned i = 0; i < 4; i++) answer->product[row + i / 2 * 8][column + i % 2] = sum[i];
}

int main() {
    Answer answer, *on_gpu = nullptr;
    if (cudaMalloc(&on_gpu, sizeof answer)) return 2;
    multiply<<<1, 128>>>(on_gpu);
    if (cudaGetLastError() || cudaMemcpy(&answer, on_gpu, sizeof answer, cudaMemcpyDeviceToHost)) return 2;
    std::puts(answer.used_wgmma ? "wgmma" : "fallback");
    for (unsigned i = 0; i < 64 * 8; i++) {
        float expected = 0;
        for (unsigned k = 0; k < 16; k++) expected += element(i / 8, k) * element(64 + i % 8, k);
        if (answer.product[i / 8][i % 8] != expected) return 1;
        std::printf("%g\n", answer.product[i / 8][i % 8]);
    }
}
