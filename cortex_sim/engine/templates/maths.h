// Brian2's operators and functions, written without branches so that loops vectorise.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

#define CX_INLINE static inline __attribute__((always_inline))

// glibc has vector forms of these, but declares them only under -ffast-math.
#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__)
#define CX_VECTOR extern "C" __attribute__((simd("notinbranch"), const))
CX_VECTOR double exp(double) noexcept;
CX_VECTOR double log(double) noexcept;
CX_VECTOR double sin(double) noexcept;
CX_VECTOR double cos(double) noexcept;
CX_VECTOR double pow(double, double) noexcept;
#if __GLIBC_PREREQ(2, 35)
CX_VECTOR double expm1(double) noexcept;
CX_VECTOR double tanh(double) noexcept;
#endif
#endif

namespace cx {

template <class A, class B>
constexpr bool integers = std::is_integral_v<A> && std::is_integral_v<B>;

template <class T> CX_INLINE T select(bool test, T yes, T no) { return test ? yes : no; }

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
    const double raised = x < low ? low : x;
    if constexpr (std::is_integral_v<T>) return x < low || x > high ? T(raised > high ? high : raised) : x;
    else return raised > high ? high : raised;
}

template <class T> CX_INLINE auto absolute(T x) { return std::abs(+x); }
template <class T> CX_INLINE int sign(T x) { return (x > 0) - (x < 0); }

template <class T> CX_INLINE auto truncate(T x) {
    if constexpr (std::is_integral_v<T>) return +x;
    else return int64_t(x);
}

CX_INLINE double exprel(double x) {
    return select(fabs(x) < 1e-16, 1.0, select(x > 717, double(INFINITY), expm1(x) / x));
}

CX_INLINE int64_t timestep(double t, double dt) { return int64_t((t + 1e-3 * dt) / dt); }

// timestep(t, dt) >= steps. The cast in timestep rounds towards zero.
CX_INLINE bool steps_reach(double t, double dt, double steps) {
    const double whole = ceil(steps);
    return t + 1e-3 * dt >= select(whole > 0, whole, whole - 1) * dt;
}

struct TimedArray {
    const double* values;
    double tick, ticks_to_rows;
    int64_t rows, columns;

    int64_t row(double t) const { return clip((t / tick + 0.5) * ticks_to_rows, 0, rows - 1); }
    double operator()(double t) const { return values[row(t)]; }
    double operator()(double t, int64_t i) const {
        const bool valid = (i >= 0) & (i < columns);
        return select(valid, values[row(t) * columns + valid * i], double(NAN));
    }
};

}  // namespace cx
