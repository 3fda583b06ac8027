/* What Microsoft's start-up code gives a Rust program, which otherwise needs only ucrtbase.dll. */

int main(int, char **);
void exit(int);
void mainCRTStartup(void) { exit(main(0, 0)); }

/* mingw's import library has only the pointer. */
extern double (*__imp_pow)(double, double);
double pow(double x, double y) { return __imp_pow(x, y); }

int _fltused;
void *type_info_vtable[1] __asm__("??_7type_info@@6B@");

/* Wine commits a thread's stack page by page, as Windows does. */
__asm__(".text\n.globl __chkstk\n__chkstk:\n"
        "push %rcx; push %rax; lea 24(%rsp), %rcx\n"
        "1: cmp $4096, %rax; jb 2f; sub $4096, %rcx; test %rcx, (%rcx); sub $4096, %rax; jmp 1b\n"
        "2: sub %rax, %rcx; test %rcx, (%rcx); pop %rax; pop %rcx; ret");

/* The linker sorts sections by what follows the `$`, so these enclose Rust's own. */
__attribute__((section(".tls"))) char tls_start = 0;
__attribute__((section(".tls$ZZZ"))) char tls_end = 0;
__attribute__((section(".CRT$XLA"))) void *const tls_callbacks = 0;
__attribute__((section(".CRT$XLZ"))) void *const tls_callbacks_end = 0;
unsigned _tls_index;
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zeros, flags;
} _tls_used = {&tls_start, &tls_end, &_tls_index, &tls_callbacks + 1, 0, 0};
