// Calls the driver, the runtime and cuBLAS.
#include <cublas_v2.h>
#include <cuda.h>

__global__ void count_up(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = i;
}

// The sum of the squares below `n`, or the failing library's error code, negated.
extern "C" float sum_of_squares(int n) {
    if (CUresult error = cuInit(0)) return -float(error);
    cublasHandle_t blas;
    if (cublasStatus_t error = cublasCreate(&blas)) return -float(error);
    CUdeviceptr memory;
    if (CUresult error = cuMemAlloc(&memory, n * sizeof(float))) return -float(error);
    float *x = reinterpret_cast<float *>(memory), sum = 0;
    count_up<<<(n + 127) / 128, 128>>>(x, n);
    if (cublasStatus_t error = cublasSdot(blas, n, x, 1, x, 1, &sum)) return -float(error);
    cuMemFree(memory);
    cublasDestroy(blas);
    return sum;
}
