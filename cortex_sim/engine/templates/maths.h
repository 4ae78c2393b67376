// Brian2's operators and functions, written without branches so that loops vectorise.
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <type_traits>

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

template <class A, class B>
constexpr bool integers = std::is_integral_v<A> && std::is_integral_v<B>;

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

template <class A, class B> CX_INLINE auto divide(A a, B b) {
    if constexpr (integers<A, B>) return double(a) / double(b);
    else return a / b;
}

// Both round towards minus infinity. An integer over zero gives 0, as in NumPy, and no signal.
template <class A, class B> CX_INLINE auto floor_divide(A a, B b) {
    if constexpr (integers<A, B>) return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
    else return floor(a / b);
}

template <class A, class B> CX_INLINE auto modulo(A a, B b) {
    if constexpr (integers<A, B>) return b == 0 ? 0 : a - b * floor_divide(a, b);
    else return a - b * floor(a / b);
}

template <int N> CX_INLINE double power(double x) {
    if constexpr (N == 1) return x;
    else return power<N / 2>(x) * power<N - N / 2>(x);
}

template <class T> CX_INLINE T clip(T x, double low, double high) {
    const double raised = x < low ? low : x, clipped = raised > high ? high : raised;
    if constexpr (std::is_integral_v<T>) return clipped == x ? x : T(clipped);
    else return clipped;
}

template <class T> CX_INLINE T absolute(T x) {
    if constexpr (std::is_integral_v<T>) return x < 0 ? -x : x;
    else return fabs(x);
}

template <class T> CX_INLINE int sign(T x) { return (x > 0) - (x < 0); }

template <class T> CX_INLINE auto truncate(T x) {
    if constexpr (std::is_integral_v<T>) return +x;
    else return int64_t(x);
}

// (exp(x) - 1) / x. Near 0, where the subtraction would cancel, its Taylor series.
CX_INLINE double exprel(double x) {
    const double tail = 1. / 120 + x * (1. / 720 + x * (1. / 5040 + x * (1. / 40320 + x * (1. / 362880))));
    const double series = 1 + x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * tail)));
    return select(fabs(x) < 0.08, series, (exp(x) - 1) / select(x > 1e3, 1e3, x));
}

CX_INLINE int64_t timestep(double t, double dt) { return int64_t((t + 1e-3 * dt) / dt); }

// timestep(t, dt) >= steps. The cast in timestep rounds towards zero.
CX_INLINE bool steps_reach(double t, double dt, double steps) {
    const double whole = ceil(steps);
    return t + 1e-3 * dt >= select(whole > 0, whole, whole - 1) * dt;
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

struct TimedArray {
    const double* values;
    double tick, ticks_to_rows;
    int64_t rows, columns;

    int64_t row(double t) const {
        const double place = (t / tick + 0.5) * ticks_to_rows;
        return int32_t(select(place > 0, select(place < rows - 1, place, rows - 1.0), 0.0));
    }
    double operator()(double t) const { return values[row(t)]; }
    double operator()(double t, int64_t i) const {
        const bool valid = (i >= 0) & (i < columns);
        return select(valid, values[row(t) * columns + select<int64_t>(valid, i, 0)], double(NAN));
    }
};

}  // namespace cx
