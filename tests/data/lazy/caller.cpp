// Makes the call that its argument names, which is then the one that loads the library.
#include <nccl.h>
#include <stdio.h>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#ifdef __x86_64__
__attribute__((target("avx"))) static double wide() { return ncclWide(Wide{1, 2, 3, 4}); }
#endif

int main(int, char **args) {
    std::string what = args[1];
    for (int round = 0; round < 2; round++) {
        if (what == "many") printf("%.1f ", ncclMany(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9.5));
        if (what == "variadic") printf("%.1f ", ncclVariadic(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.5));
        if (what == "large") printf("%ld ", ncclLarge({{1, 2, 3, 4, 5}}).items[4]);
#ifdef __x86_64__
        if (what == "wide") printf("%.1f ", __builtin_cpu_supports("avx") ? wide() : 5);
#endif
        if (what == "free") ncclFree(nullptr);
    }
    if (what == "codes") printf("%d %zu %s", ncclNewer(), ncclGetVersion(), ncclGetErrorString(ncclSystemError));
    if (what == "buffer") {
        char text[2];
        cudnnGetLastErrorString(text, sizeof text);
        printf("%s", text);
    }
    if (what == "threads") {
        std::atomic<int> codes{0}, loads{0};
        std::vector<std::thread> threads;
        for (int i = 0; i < 16; i++) {
            threads.emplace_back([&] {
                int count = 0;
                codes += ncclInit(&count);
                loads += count;
            });
        }
        for (auto &thread : threads) thread.join();
        printf("%d %d", codes.load(), loads.load());
    }
}
