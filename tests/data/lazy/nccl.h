// Stands in for a library, with each way of passing arguments and results.
#include <stddef.h>

extern "C" {
typedef enum { ncclSuccess, ncclSystemError = 2, ncclInvalidUsage = 5 } ncclResult_t;
struct Large { long items[5]; };

ncclResult_t ncclInit(int *loads);
ncclResult_t ncclNewer(void);
const char *ncclGetErrorString(ncclResult_t result);
size_t ncclGetVersion(void);
void cudnnGetLastErrorString(char *text, size_t size);
void ncclFree(void *memory);
double ncclMany(long, long, long, long, long, long, long, long, long, long,
                double, double, double, double, double, double, double, double, double);
double ncclVariadic(int count, ...);
Large ncclLarge(Large value);
#ifdef __x86_64__
typedef double Wide __attribute__((vector_size(32)));
__attribute__((target("avx"))) double ncclWide(Wide value);
#endif
}
