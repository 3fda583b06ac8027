/* Rust's library imports this, and Wine 8 lacks it. */

unsigned char SystemFunction036(void *, unsigned);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) { return SystemFunction036(to, size); }
