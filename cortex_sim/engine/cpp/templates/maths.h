// The operators that C does not have, written without branches so that loops vectorise.
#include <math.h>
#include <stdint.h>
#include <string.h>

// glibc has vector forms of these, but declares them only under -ffast-math.
#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__)
#define CX_VECTOR extern "C" __attribute__((simd("notinbranch"), const))
CX_VECTOR double exp(double) noexcept;
CX_VECTOR double log(double) noexcept;
CX_VECTOR double sin(double) noexcept;
CX_VECTOR double cos(double) noexcept;
CX_VECTOR double pow(double, double) noexcept;
#if __GLIBC_PREREQ(2, 35)
CX_VECTOR double tanh(double) noexcept;
#endif
#endif

namespace cx {

template <class T> CX_INLINE T select(bool test, T yes, T no) { return test ? yes : no; }

// The same for a loop that is not vectorised, where a compiler would branch and mispredict.
template <class T> CX_INLINE T blend(bool test, T yes, T no) {
    uint64_t a = 0, b = 0;
    memcpy(&a, &yes, sizeof(T));
    memcpy(&b, &no, sizeof(T));
    b ^= (a ^ b) & -uint64_t(test);
    memcpy(&no, &b, sizeof(T));
    return no;
}

// Both round towards minus infinity. Over zero they give 0, as in NumPy, and no signal.
template <class A, class B> CX_INLINE auto modulo(A a, B b) {
    const auto rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class A, class B> CX_INLINE int64_t floor_divide(A a, B b) {
    if (b == 0 || b == -1) return b * int64_t(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

CX_INLINE double remainder(double a, double b) {
    const double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Both keep a NaN in their first argument.
template <class T> CX_INLINE T minimum(T a, T b) { return a > b ? b : a; }
template <class T> CX_INLINE T maximum(T a, T b) { return a < b ? b : a; }

CX_INLINE double absolute(double x) { return fabs(x); }
CX_INLINE int64_t absolute(int64_t x) { return x < 0 ? -x : x; }

// NaN, and any number that does not fit, gives the lowest integer on every processor.
CX_INLINE int64_t to_integer(double x) { return int64_t(select(fabs(x) < 0x1p63, x, -0x1p63)); }
CX_INLINE int32_t to_integer(bool x) { return x; }

// (exp(x) - 1) / x. Near 0, where the subtraction would cancel, its Taylor series.
CX_INLINE double exprel(double x) {
    const double tail = 1. / 120 + x * (1. / 720 + x * (1. / 5040 + x * (1. / 40320 + x * (1. / 362880))));
    const double series = 1 + x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * tail)));
    return select(fabs(x) < 0.08, series, (exp(x) - 1) / minimum(x, 1e3));
}

// exp(rate * elapsed), from two tables where `elapsed` is a whole number of steps.
struct Decay {
    const double *fine, *coarse;
    double rate, per_dt;

    Decay(double* memory, double rate, double dt) : fine(memory + 1), coarse(fine + 256), rate(rate), per_dt(1 / dt) {
        if (memory[0] == rate * dt && fine[0] == 1) return;
        memory[0] = rate * dt;
        for (int k = 0; k < 256 + 1024; k++) memory[1 + k] = exp(rate * dt * (k < 256 ? k : (k - 256) * 256));
    }

    double operator()(double elapsed) const {
        const double steps = elapsed * per_dt, shifted = steps + 0x1.8p52;  // whose low bits are then the nearest integer
        uint64_t whole;
        memcpy(&whole, &shifted, 8);
        whole -= 0x4338000000000000;
        if (__builtin_expect(whole >= 256 * 1024 || fabs(shifted - 0x1.8p52 - steps) > 1e-6, 0)) return exp(rate * elapsed);
        return fine[whole & 255] * coarse[whole >> 8];
    }
};

}  // namespace cx
