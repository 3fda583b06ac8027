// Modular inversion by Bernstein and Yang's division steps. It takes about as long as 40 products, mostly on the adder,
// where Fermat's little theorem would take 570 on the multiplier, which is the unit that limits an MSM.
#pragma once

#include "../platform.cuh"

namespace groth16 {

template <class Prime>
class Inversion {
    static constexpr int N = Prime::LIMBS, STEPS = 30, DIGITS = (32 * N + STEPS - 1) / STEPS;
    static constexpr int32_t MASK = (1 << STEPS) - 1;

    // A signed number in digits of STEPS bits. Only the last may be negative or wider.
    struct Number {
        int32_t digit[DIGITS];
    };

    // What a round of steps does: (f, g) becomes (u f + v g, q f + r g) / 2^STEPS.
    struct Matrix {
        int32_t u, v, q, r;
    };

public:
    // Replaces x by R^2 / x, which inverts it in Montgomery form. Zero stays zero.
    HOST_DEVICE static void invert(u32 (&x)[N]) {
        Number f = modulus(), g = split([&](int i) { return x[i]; });
        // Throughout, d x = f R^2 and e x = g R^2, modulo the prime.
        Number d{}, e = split([](int i) { return Prime::r_squared(i); });
        KEEP_LOOP for (int32_t delta = 1; !is_zero(g);) {
            const Matrix matrix = steps(delta, f.digit[0], g.digit[0]);
            apply<false>(matrix, f, g);
            apply<true>(matrix, d, e);
        }
        // Now f is 1 or -1, and d lies within a few multiples of the prime.
        add_modulus(d, is_negative(f) ? -1 : 1, 0);
        KEEP_LOOP while (!is_negative(d)) add_modulus(d, 1, -1);
        KEEP_LOOP while (is_negative(d)) add_modulus(d, 1, 1);
        UNROLL for (int i = 0; i < N; i++) {
            const int at = 32 * i / STEPS, skip = 32 * i % STEPS;
            x[i] = u32(d.digit[at]) >> skip | u32(d.digit[at + 1]) << (STEPS - skip);
        }
    }

private:
    template <class Limb>
    HOST_DEVICE static Number split(Limb limb) {
        Number out;
        UNROLL for (int i = 0; i < DIGITS; i++) {
            const int at = STEPS * i / 32;
            out.digit[i] = (u64(at + 1 < N ? limb(at + 1) : 0) << 32 | limb(at)) >> (STEPS * i % 32) & MASK;
        }
        return out;
    }

    HOST_DEVICE static Number modulus() {
        return split([](int i) { return Prime::modulus(i); });
    }

    HOST_DEVICE static bool is_negative(const Number& number) { return number.digit[DIGITS - 1] < 0; }

    HOST_DEVICE static bool is_zero(const Number& number) {
        int32_t any = 0;
        UNROLL for (int i = 0; i < DIGITS; i++) any |= number.digit[i];
        return any == 0;
    }

    // The lowest digits decide a whole round.
    HOST_DEVICE static Matrix steps(int32_t& delta, u32 f, u32 g) {
        Matrix m{1, 0, 0, 1};
        UNROLL for (int step = 0; step < STEPS; step++) {
            const bool odd = g & 1, swap = odd && delta > 0;
            const u32 sum = swap ? g - f : odd ? g + f : g;
            const int32_t q = swap ? m.q - m.u : odd ? m.q + m.u : m.q, r = swap ? m.r - m.v : odd ? m.r + m.v : m.r;
            m = {2 * (swap ? m.q : m.u), 2 * (swap ? m.r : m.v), q, r};
            f = swap ? g : f;
            g = sum >> 1;
            delta = 2 + (swap ? -delta : delta);
        }
        return m;
    }

    // If MODULAR, the division is made exact by adding the smallest multiple of the prime that clears the lowest digit.
    template <bool MODULAR>
    HOST_DEVICE static void apply(const Matrix& m, Number& a, Number& b) {
        const Number prime = modulus();
        const auto clearing = [](int64_t sum) { return int32_t(u32(sum) * Prime::FACTOR << 2) >> 2; };
        int64_t first = 0, second = 0;
        int32_t first_multiple = 0, second_multiple = 0;
        UNROLL for (int i = 0; i < DIGITS; i++) {
            first += int64_t(m.u) * a.digit[i] + int64_t(m.v) * b.digit[i];
            second += int64_t(m.q) * a.digit[i] + int64_t(m.r) * b.digit[i];
            if (MODULAR && i == 0) first_multiple = clearing(first), second_multiple = clearing(second);
            first += int64_t(first_multiple) * prime.digit[i];
            second += int64_t(second_multiple) * prime.digit[i];
            if (i > 0) a.digit[i - 1] = first & MASK, b.digit[i - 1] = second & MASK;
            first >>= STEPS, second >>= STEPS;
        }
        a.digit[DIGITS - 1] = int32_t(first), b.digit[DIGITS - 1] = int32_t(second);
    }

    // number = sign * number + times * p, for factors of at most one.
    HOST_DEVICE static void add_modulus(Number& number, int32_t sign, int32_t times) {
        const Number prime = modulus();
        int32_t carry = 0;
        UNROLL for (int i = 0; i < DIGITS; i++) {
            carry += sign * number.digit[i] + times * prime.digit[i];
            number.digit[i] = i + 1 < DIGITS ? carry & MASK : carry;
            carry >>= STEPS;
        }
    }
};

}  // namespace groth16
