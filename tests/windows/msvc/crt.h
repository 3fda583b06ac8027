// Stands in for Microsoft's C and C++ headers, as far as NVIDIA's and the tests' need them.
// Each of these names includes this file:
// as assert.h corecrt.h crtdefs.h ctype.h limits.h math.h stddef.h stdint.h stdio.h stdlib.h
// as string.h time.h cmath cstdarg cstddef cstdint cstdio cstdlib cstring new utility
// as algorithm ciso646 functional memory type_traits
#pragma once

#define _CRTIMP
#define _ACRTIMP
#define __CRTDECL __cdecl
#define NULL 0
#define CHAR_MIN (-128)
#define INT_MAX 2147483647

// cudafe++ garbles a list of names after `__int64`.
typedef unsigned __int64 size_t;
typedef unsigned long long uintptr_t, uint64_t;
typedef long long ptrdiff_t, intptr_t, int64_t, time_t;
typedef unsigned uint32_t;
typedef int int32_t;
typedef unsigned short uint16_t;
typedef short int16_t;
typedef unsigned char uint8_t;
typedef signed char int8_t;
typedef long clock_t;
typedef struct _iobuf FILE;

#ifdef __cplusplus
extern "C" {
void exit(int);
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
unsigned short _byteswap_ushort(unsigned short);
unsigned long _byteswap_ulong(unsigned long);
unsigned __int64 _byteswap_uint64(unsigned __int64);
}

template <class T> bool isinf(T) noexcept;
template <class T> bool isnan(T) noexcept;
template <class T> bool isfinite(T) noexcept;

namespace std {
using ::ptrdiff_t;
using ::size_t;
template <bool, class T = void> using enable_if_t = T;
template <class> constexpr bool is_arithmetic_v = true;
template <class, class> using _Common_float_type_t = double;
template <class T, class U> T &&forward(U &value) { return static_cast<T &&>(value); }
template <class T> T &&move(T &value) { return static_cast<T &&>(value); }
template <bool, class A, class> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool If, class A, class B> using conditional_t = typename conditional<If, A, B>::type;
template <class I, class F> void for_each(I from, I to, F call) { while (from != to) call(*from++); }

template <class T, class Free> struct unique_ptr {
    T *pointer;
    Free free;
    ~unique_ptr() { free(pointer); }
    T *get() const { return pointer; }
    void reset(T *other) { free(pointer), pointer = other; }
};
} // namespace std
#endif
