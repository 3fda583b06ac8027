// A driver whose calls succeed and do nothing, until the file `fault` exists. Then all fail, as after a bad address.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ILLEGAL_ADDRESS = 700, MAX_THREADS_PER_BLOCK = 0, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };

static int status(void) { return access("fault", F_OK) == 0 ? ILLEGAL_ADDRESS : 0; }
static int count(int* devices) { return *devices = 1, status(); }
static int version(int* number) { return *number = 13000, status(); }
static int name(char* text) { return strcpy(text, "simulated"), status(); }
static int attribute(int* value, int which) {
    return *value = which == MINOR ? 0 : which == MAJOR || which == MULTIPROCESSORS ? 9 : 1 << 16, status();
}
static int kernel(int* value, int which) { return *value = which == MAX_THREADS_PER_BLOCK ? 1024 : 0, status(); }
static int memory(size_t* unused, size_t* total) { return *unused = *total = 1ul << 33, status(); }
static int allocate(void** address, size_t size) { return *address = calloc(size, 1), status(); }
static int elapsed(float* time) { return *time = 0, status(); }
static int describe(int code, const char** text) { return *text = "an illegal memory access was encountered", 0; }

// Preloaded, this answers for every driver function, whichever the prover uses.
void* dlsym(void* library, const char* symbol) {
    static const struct {
        const char* prefix;
        void* function;
    } FUNCTIONS[] = {
        {"cuDeviceGetCount", count}, {"cuDriverGetVersion", version}, {"cuDeviceGetName", name},
        {"cuDeviceGetAttribute", attribute}, {"cuFuncGetAttribute", kernel}, {"cuMemGetInfo", memory},
        {"cuMemAlloc", allocate}, {"cuMemHostAlloc", allocate}, {"cuEventElapsedTime", elapsed},
        {"cuGetError", describe}, {"cu", status},
    };
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
        if (strncmp(symbol, FUNCTIONS[i].prefix, strlen(FUNCTIONS[i].prefix)) == 0) return FUNCTIONS[i].function;
    }
    return NULL;
}
