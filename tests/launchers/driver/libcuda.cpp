// A simulated driver with an H100's limits and status codes. It runs the kernels, compiled as host
// code, one thread after another, so every argument is read at the layout that C++ gives it.
//
// SIMULATED_GPU is the capability (90), SIMULATED_INIT and SIMULATED_LOAD are statuses to fail
// with, and SIMULATED_LACKS names a kernel that the loaded image does not have.
#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

struct Dim { unsigned x, y, z; };
struct float3 { float x, y, z; };
static Dim threadIdx, blockIdx, blockDim, gridDim, clusterDim;
static Dim __clusterDim() { return clusterDim; }
static void cudaGridDependencySynchronize() {}
static void atomicAdd(unsigned* to, unsigned value) { *to += value; }
unsigned space[232448 / 4];

#define __CUDA_ARCH__ 900
#define __global__
#define __device__
#define __constant__
#define __shared__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#include "../kernels/limits.cu"
#include "../kernels/shapes.cu"

struct Kernel {
    void* entry;
    void (*run)(void* entry, void** arguments);
    int max_threads = 1024, registers = 16, cluster = 1, dynamic_shared = 49152;
};

template <typename... P> static Kernel kernel(void (*entry)(P...), int threads = 1024, int registers = 16, int cluster = 1) {
    auto run = [](void* entry, void** arguments) {
        [&]<size_t... I>(std::index_sequence<I...>) {
            reinterpret_cast<void (*)(P...)>(entry)(*static_cast<P*>(arguments[I])...);
        }(std::index_sequence_for<P...>{});
    };
    return {reinterpret_cast<void*>(entry), run, threads, registers, cluster};
}

static Kernel kernels[] = {
    kernel(saxpy), kernel(echo), kernel(read_symbols), kernel(copy_or_fill), kernel(load),
    kernel(field::fillLimbs<uint32_t, 3>), kernel(field::fillLimbs<uint8_t, 8>),
    kernel<float*>(twice), kernel<double*>(twice), kernel(unusual), kernel(scale_half),
    kernel(scale_bf16), kernel(empty), kernel(bounded, 128), kernel(sum_shared),
    kernel(hungry, 512, 128), kernel(sum_limbs), kernel(clustered, 1024, 16, 2), kernel(add_cluster_size)};

static int setting(const char* name, int otherwise) {
    const char* value = getenv(name);
    return value ? atoi(value) : otherwise;
}

static void* exported(const char* name) {
    Dl_info self;
    dladdr(kernels, &self);
    return dlsym(dlopen(self.dli_fname, RTLD_NOW), name);
}

static char primary, other;
static int primary_users;
static thread_local std::vector<void*> contexts{nullptr};

static int launch(Kernel* kernel, Dim grid, Dim block, unsigned shared, void** arguments) {
    if (!contexts.back()) return 201;
    long threads = long(block.x) * block.y * block.z;
    if (!grid.x || !threads || threads > kernel->max_threads || int(shared) > kernel->dynamic_shared) return 1;
    if (grid.x % kernel->cluster) return 912;
    gridDim = grid, blockDim = block;
    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < block.x; threadIdx.x++) kernel->run(kernel->entry, arguments);
    return 0;
}

#define SUCCEEDS(name) int name() { return 0; }
#define WRITES(name, type, value) int name(type* to) { *to = value; return 0; }
#define COPIES(name) int name(void* to, const void* from, size_t size) { memcpy(to, from, size); return 0; }

extern "C" {
int cuInit() { return setting("SIMULATED_INIT", 0); }
WRITES(cuDriverGetVersion, int, 13000)
WRITES(cuDeviceGetCount, int, 1)
WRITES(cuCtxGetDevice, int, 0)
int cuDeviceGet(int* device, int ordinal) { return *device = 0, ordinal ? 101 : 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Simulated GPU"), 0; }
int cuDeviceGetAttribute(int* value, int attribute) {
    int gpu = setting("SIMULATED_GPU", 90);
    std::map<int, int> values{{1, 1024}, {2, 1024}, {3, 1024}, {4, 64}, {5, 2147483647}, {6, 65535},
        {7, 65535}, {8, 49152}, {12, 65536}, {16, 132}, {75, gpu / 10}, {76, gpu % 10}, {97, 232448}};
    return *value = values[attribute], 0;
}
int cuGetErrorName(int, const char** name) { return *name = "CUDA_ERROR_SIMULATED", 0; }
int cuGetErrorString(int, const char** text) { return *text = "a simulated failure", 0; }

int cuDevicePrimaryCtxRetain(void** context) { return primary_users++, *context = &primary, 0; }
int cuDevicePrimaryCtxRelease_v2() { return primary_users--, 0; }
int cuDevicePrimaryCtxGetState(int, unsigned*, int* active) { return *active = primary_users > 0, 0; }
int cuCtxCreate_v2(void** context) { return contexts.push_back(*context = &other), 0; }
int cuCtxCreate_v3(void** context) { return cuCtxCreate_v2(context); }
int cuCtxDestroy_v2() { return contexts.back() = nullptr, 0; }
WRITES(cuCtxGetCurrent, void*, contexts.back())
int cuCtxSetCurrent(void* context) { return contexts.back() = context, 0; }
int cuCtxPushCurrent_v2(void* context) { return contexts.push_back(context), 0; }
int cuCtxPopCurrent_v2(void** context) { return *context = contexts.back(), contexts.pop_back(), 0; }
SUCCEEDS(cuCtxSynchronize)

int cuModuleLoadDataEx(void** module, const unsigned* image) {
    bool readable = *image == 0xba55ed50 || *image == 0x464c457f || strstr((const char*)image, ".entry");
    return *module = kernels, readable ? setting("SIMULATED_LOAD", 0) : 200;
}
SUCCEEDS(cuModuleUnload)
int cuModuleGetFunction(Kernel** function, void*, const char* name) {
    const char* lacking = getenv("SIMULATED_LACKS");
    if (lacking && !strcmp(lacking, name)) return 500;
    for (Kernel& kernel : kernels)
        if (kernel.entry == exported(name)) return *function = &kernel, 0;
    return 500;
}
int cuModuleGetGlobal_v2(void** address, size_t* size, void*, const char* name) {
    Dl_info info;
    void* symbol;
    if (!(*address = exported(name)) || !dladdr1(*address, &info, &symbol, RTLD_DL_SYMENT)) return 500;
    return *size = static_cast<ElfW(Sym)*>(symbol)->st_size, 0;
}
int cuFuncGetAttribute(int* value, int attribute, Kernel* kernel) {
    std::map<int, int> values{{0, kernel->max_threads}, {4, kernel->registers}, {5, setting("SIMULATED_GPU", 90)}, {8, kernel->dynamic_shared}};
    return *value = values[attribute], 0;
}
int cuFuncSetAttribute(Kernel* kernel, int attribute, int value) {
    return attribute == 8 && value <= 232448 ? kernel->dynamic_shared = value, 0 : 1;
}
WRITES(cuOccupancyMaxActiveBlocksPerMultiprocessor, int, 2)
int cuLaunchKernel(Kernel* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void*, void** arguments) {
    return launch(kernel, {gx, gy, gz}, {bx, by, bz}, shared, arguments);
}
int cuLaunchCooperativeKernel(Kernel* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                              unsigned by, unsigned bz, unsigned shared, void*, void** arguments) {
    return gx > 2 * 132 ? 720 : launch(kernel, {gx, gy, gz}, {bx, by, bz}, shared, arguments);
}
struct Attribute { int id; alignas(8) unsigned value[16]; };
struct Config { Dim grid, block; unsigned shared; void* stream; Attribute* attributes; unsigned count; };
int cuLaunchKernelEx(const Config* config, Kernel* kernel, void** arguments) {
    clusterDim = {1, 1, 1};
    for (Attribute* it = config->attributes; it < config->attributes + config->count; it++) {
        if (it->id == 4) clusterDim = {it->value[0], it->value[1], it->value[2]};
        else if (it->id != 2 && it->id != 6) return 1;
    }
    if (clusterDim.x * clusterDim.y * clusterDim.z > 8) return 912;
    return launch(kernel, config->grid, config->block, config->shared, arguments);
}
int cuGetProcAddress(const char* name, void** address) { return *address = exported(name), *address ? 0 : 500; }

int cuMemAlloc_v2(void** address, size_t size) { return posix_memalign(address, 256, size); }
int cuMemFree_v2(void* address) { return free(address), 0; }
COPIES(cuMemcpyHtoD_v2) COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoH_v2) COPIES(cuMemcpyDtoHAsync_v2)
WRITES(cuStreamCreate, void*, &other) WRITES(cuStreamCreateWithPriority, void*, &other)
WRITES(cuEventCreate, void*, &other)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventDestroy_v2)
}
