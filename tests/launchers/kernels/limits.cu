// Kernels that meet each limit of a launch.
#include "shapes.cuh"

extern "C" __global__ void empty() {}

extern "C" __global__ void __launch_bounds__(128) bounded() {}

// Fills `words` of dynamic shared memory and sums them.
extern "C" __global__ void sum_shared(unsigned words, unsigned* sum) {
    extern __shared__ unsigned space[];
    volatile unsigned* kept = space;
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) kept[i] = i;
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) atomicAdd(sum, kept[i]);
}

// Keeps 96 values alive at once, which takes more registers than 1,024 threads can each have.
extern "C" __global__ void hungry(volatile float* data) {
    float held[96];
#pragma unroll
    for (int i = 0; i < 96; i++) held[i] = data[i];
#pragma unroll
    for (int i = 0; i < 96; i++) data[i] = held[95 - i];
}

// Takes a struct of the other source.
extern "C" __global__ void sum_limbs(const field::Limbs<3>* limbs, unsigned* sum) {
    *sum = limbs->limb[0] + limbs->limb[1] + limbs->limb[2];
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 1, 1) clustered() {}

extern "C" __global__ void add_cluster_size(unsigned* sum) {
    cudaGridDependencySynchronize();
    if (blockIdx.x == 0) *sum += __clusterDim().x;
}
#endif
