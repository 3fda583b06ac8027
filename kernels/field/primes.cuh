// The four primes. Limbs are little-endian; R is 2 to the power 32 * LIMBS.
//
// `modulus(i)` is a limb of p, `one(i)` of R mod p and `r_squared(i)` of R^2 mod p; FACTOR is -1/p mod 2^32. They are
// functions so that unrolled loops turn them into immediate operands.
#pragma once

#include "../platform.cuh"

namespace groth16 {

// The base field of BN254.
struct Bn254Fq {
    static constexpr int LIMBS = 8;
    static constexpr u32 FACTOR = 0xe4866389;
    HOST_DEVICE static constexpr u32 modulus(int i) {
        constexpr u32 limbs[] = {0xd87cfd47, 0x3c208c16, 0x6871ca8d, 0x97816a91,
                                 0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 one(int i) {
        constexpr u32 limbs[] = {0xc58f0d9d, 0xd35d438d, 0xf5c70b3d, 0x0a78eb28,
                                 0x7879462c, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 r_squared(int i) {
        constexpr u32 limbs[] = {0x538afa89, 0xf32cfc5b, 0xd44501fb, 0xb5e71911,
                                 0x0a417ff6, 0x47ab1eff, 0xcab8351f, 0x06d89f71};
        return limbs[i];
    }
};

// The scalar field of BN254.
struct Bn254Fr {
    static constexpr int LIMBS = 8;
    static constexpr u32 FACTOR = 0xefffffff;
    HOST_DEVICE static constexpr u32 modulus(int i) {
        constexpr u32 limbs[] = {0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848,
                                 0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 one(int i) {
        constexpr u32 limbs[] = {0x4ffffffb, 0xac96341c, 0x9f60cd29, 0x36fc7695,
                                 0x7879462e, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 r_squared(int i) {
        constexpr u32 limbs[] = {0xae216da7, 0x1bb8e645, 0xe35c59e3, 0x53fe3ab1,
                                 0x53bb8085, 0x8c49833d, 0x7f4e44a5, 0x0216d0b1};
        return limbs[i];
    }
};

// The base field of BLS12-381.
struct Bls12381Fq {
    static constexpr int LIMBS = 12;
    static constexpr u32 FACTOR = 0xfffcfffd;
    HOST_DEVICE static constexpr u32 modulus(int i) {
        constexpr u32 limbs[] = {0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0,
                                 0xf38512bf, 0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 one(int i) {
        constexpr u32 limbs[] = {0x0002fffd, 0x76090000, 0xc40c0002, 0xebf4000b, 0x53c758ba, 0x5f489857,
                                 0x70525745, 0x77ce5853, 0xa256ec6d, 0x5c071a97, 0xfa80e493, 0x15f65ec3};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 r_squared(int i) {
        constexpr u32 limbs[] = {0x1c341746, 0xf4df1f34, 0x09d104f1, 0x0a76e6a6, 0x4c95b6d5, 0x8de5476c,
                                 0x939d83c0, 0x67eb88a9, 0xb519952d, 0x9a793e85, 0x92cae3aa, 0x11988fe5};
        return limbs[i];
    }
};

// The scalar field of BLS12-381.
struct Bls12381Fr {
    static constexpr int LIMBS = 8;
    static constexpr u32 FACTOR = 0xffffffff;
    HOST_DEVICE static constexpr u32 modulus(int i) {
        constexpr u32 limbs[] = {0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402,
                                 0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 one(int i) {
        constexpr u32 limbs[] = {0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa,
                                 0xecbc4ff5, 0x998c4fef, 0xacc5056f, 0x1824b159};
        return limbs[i];
    }
    HOST_DEVICE static constexpr u32 r_squared(int i) {
        constexpr u32 limbs[] = {0xf3f29c6d, 0xc999e990, 0x87925c23, 0x2b6cedcb,
                                 0x7254398f, 0x05d31496, 0x9f59ff11, 0x0748d9d9};
        return limbs[i];
    }
};

}  // namespace groth16
