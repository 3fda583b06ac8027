// Prints the milliseconds that the driver takes to load the fatbins named: the median of 21 rounds.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 21 };

#define CALL(name, parameters, ...) \
    if ((error = ((int(*) parameters)dlsym(driver, name))(__VA_ARGS__))) return !printf("error %d", error)

static int by_value(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(int count, char **paths) {
    // Machine code that does not load must not pass for slow.
    setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context, *module;
    if (!driver) return 1;
    int error;
    CALL("cuInit", (unsigned), 0);
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CALL("cuCtxSetCurrent", (void *), context);
    double times[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int index = 1; index < count; index++) {
            double start = now();
            CALL("cuModuleLoad", (void **, const char *), &module, paths[index]);
            times[round] += now() - start;
            CALL("cuModuleUnload", (void *), module);
        }
    }
    qsort(times, ROUNDS, sizeof *times, by_value);
    printf("%.1f", times[ROUNDS / 2]);
}
