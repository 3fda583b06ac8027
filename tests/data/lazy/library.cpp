#include <nccl.h>
#include <stdarg.h>
#include <unistd.h>

static int loads;

// It is slow, so that threads race, and overwrites the vector registers, as any code may.
__attribute__((constructor)) static void start() {
    usleep(20000);
    loads++;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroall");
#else
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7\nmovi v\\n\\().2d, 0\n.endr\nmov x8, 0");
#endif
}

ncclResult_t ncclInit(int *count) { *count = loads; return ncclSuccess; }
#ifndef OLDER
ncclResult_t ncclNewer() { return ncclSuccess; }
#endif
const char *ncclGetErrorString(ncclResult_t) { return "its own text"; }
size_t ncclGetVersion() { return 7; }
void cudnnGetLastErrorString(char *, size_t) {}
void ncclFree(void *) {}

double ncclMany(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                double k, double l, double m, double n, double o, double p, double q, double r, double s) {
    double all[] = {double(a), double(b), double(c), double(d), double(e), double(f), double(g), double(h),
                    double(i), double(j), k, l, m, n, o, p, q, r, s}, sum = 0;
    for (double item : all) sum = 2 * sum + item;
    return sum;
}

double ncclVariadic(int count, ...) {
    va_list items;
    va_start(items, count);
    double sum = 0;
    while (count--) sum = 2 * sum + va_arg(items, double);
    va_end(items);
    return sum;
}

Large ncclLarge(Large value) { value.items[4] += value.items[0]; return value; }
#ifdef __x86_64__
__attribute__((target("avx"))) double ncclWide(Wide value) { return value[0] + value[3]; }
#endif
