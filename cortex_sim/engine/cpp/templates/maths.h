// The operators and functions of models, for one number and for a vector of them.
#include <math.h>

namespace cx {

{% for V, T, suffix in [("Doubles", "double", ""), ("Floats", "float", "f")] %}
{% set lanes = processor.lanes * (2 if suffix else 1) %}
CX_INLINE {{ T }} element({{ T }});
CX_INLINE {{ T }} element({{ V }});
{% for name in ["sqrt", "floor", "ceil", "trunc"] %}
CX_INLINE {{ T }} {{ name }}({{ T }} x) { return __builtin_{{ name }}{{ suffix }}(x); }
{% endfor %}
{% for name in library_functions %}
{% set arguments = ["x", "y"] if name == "pow" else ["x"] %}
{% set signature = "(" ~ V ~ " " ~ arguments | join(", " ~ V ~ " ") ~ ")" %}
CX_INLINE {{ T }} {{ name }}{{ signature | replace(V, T) }} { return ::{{ name }}{{ suffix }}({{ arguments | join(", ") }}); }
{% if name in processor.vector_functions %}
{% set symbol = "_ZGV" ~ {2: "b", 4: "d", 8: "e"}[processor.lanes] ~ "N" ~ lanes ~ "v" * arguments | length ~ "_" ~ name ~ suffix %}
extern "C" __attribute__((const)) {{ V }} {{ symbol }}{{ signature }} noexcept;
CX_INLINE {{ V }} {{ name }}{{ signature }} { return {{ symbol }}({{ arguments | join(", ") }}); }
{% else %}
CX_INLINE {{ V }} {{ name }}{{ signature }} {
    for (int k = 0; k < {{ lanes }}; k++) x[k] = {{ name }}({{ arguments | join("[k], ") }}[k]);
    return x;
}
{% endif %}
{% endfor %}
{% endfor %}

// Chooses without a branch, for a loop in which a branch would be mispredicted.
template <class T> CX_INLINE T blend(bool test, T yes, T no) {
    uint64_t a = 0, b = 0;
    memcpy(&a, &yes, sizeof(T));
    memcpy(&b, &no, sizeof(T));
    b ^= (a ^ b) & -uint64_t(test);
    memcpy(&no, &b, sizeof(T));
    return no;
}

// Both round towards minus infinity. Over zero they give 0, as in NumPy, and no signal.
CX_INLINE int64_t modulo(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

CX_INLINE int64_t floor_divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1) return b * a;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

CX_INLINE double remainder(double a, double b) {
    const double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

CX_INLINE double absolute(double x) { return __builtin_fabs(x); }
CX_INLINE float absolute(float x) { return __builtin_fabsf(x); }
CX_INLINE Doubles absolute(Doubles x) { return Doubles(Longs(x) & INT64_MAX); }
CX_INLINE Floats absolute(Floats x) { return Floats(Ints(x) & INT32_MAX); }
template <class T> CX_INLINE T absolute(T x) { return x < 0 ? -x : x; }

// NaN, and any number that does not fit, gives the lowest integer on every processor.
CX_INLINE int64_t to_integer(double x) { return int64_t(select(absolute(x) < 0x1p63, x, -0x1p63)); }
CX_INLINE int64_t to_integer(bool x) { return x; }
CX_INLINE Longs to_integer(Flags flags) { return select(flags, Longs{} + 1, Longs{}); }
CX_INLINE Longs to_integer(Doubles x) {
    return __builtin_convertvector(select(less(absolute(x), all<Doubles>(0x1p63)), x, all<Doubles>(-0x1p63)), Longs);
}

// For integers below 2^51, since only AVX-512 can convert a vector of any others.
template <class R, class I> CX_INLINE R small_to_float(I x) { return same_bits<R>(x + 0x4338000000000000) - 0x1.8p52; }

// x * 2^n, where the low bits of `shifted` hold n. Two factors reach further than one could.
template <class T, class Bits> CX_INLINE T scaled_by_halves(T x, T shifted) {
    constexpr int FRACTION = sizeof(element(x)) == 8 ? 52 : 23, BIAS = FRACTION == 52 ? 1023 : 127;
    const Bits n = same_bits<Bits>(shifted) + 2 * BIAS, first = n >> 1;
    return x * same_bits<T>(first << FRACTION) * same_bits<T>((n - first) << FRACTION);
}
CX_INLINE double scaled(double x, double, double shifted) { return scaled_by_halves<double, uint64_t>(x, shifted); }
CX_INLINE float scaled(float x, float, float shifted) { return scaled_by_halves<float, uint32_t>(x, shifted); }
{% if processor.x86 and not processor.clang and processor.lanes == 8 %}
CX_INLINE Doubles scaled(Doubles x, Doubles n, Doubles) { return __builtin_ia32_scalefpd512_mask(x, n, x, -1, 4); }
CX_INLINE Floats scaled(Floats x, Floats n, Floats) { return __builtin_ia32_scalefps512_mask(x, n, x, -1, 4); }
{% else %}
CX_INLINE Doubles scaled(Doubles x, Doubles, Doubles shifted) { return scaled_by_halves<Doubles, Words>(x, shifted); }
CX_INLINE Floats scaled(Floats x, Floats, Floats shifted) { return scaled_by_halves<Floats, Vector<uint32_t, 2 * LANES>::type>(x, shifted); }
{% endif %}

// exp(x) as 2^n (1 + r q), where x = n log(2) + r and q is a Chebyshev fit to (exp(r) - 1) / r.
// It is written out, and not called, so that a processor works on several at once.
template <class T> struct Exponential {
    T n, q, value;

    __attribute__((always_inline)) Exponential(T x) {
        constexpr bool WIDE = sizeof(element(x)) == 8;
        const auto c = [](double value) __attribute__((always_inline)) { return all<T>(decltype(element(T{}))(value)); };
        x = minimum(maximum(x, c(WIDE ? -746 : -104)), c(WIDE ? 710 : 89));
        const T shift = c(WIDE ? 0x1.8p52 : 0x1.8p23), shifted = fused(x, c(M_LOG2E), shift);
        n = shifted - shift;
        const T r = fused(n, c(WIDE ? -0x1.a39ef35793c76p-33 : -0x1.7f7d1cp-20), fused(n, c(WIDE ? -0x1.62e42feep-1 : -0x1.62e4p-1), x));
        const T r2 = r * r, r4 = r2 * r2;
        const auto pair = [&](double a, double b) __attribute__((always_inline)) { return fused(r, c(b), c(a)); };
        if constexpr (WIDE) {
            const T high = fused(r2, c(2.510524515390137e-08), pair(2.755725533255441e-06, 2.762640767090547e-07));
            const T middle = fused(r2, pair(1.9841269874873975e-04, 2.4801504225811066e-05), pair(0.00833333333332612, 0.0013888888932584156));
            q = fused(r4, fused(r4, high, middle), fused(r2, pair(0.1666666666666667, 0.04166666666657287), pair(1, 0.5000000000000006)));
        } else {
            q = fused(r4, pair(0.008369174671, 0.001393367373), fused(r2, pair(0.1666650502, 0.04166646471), pair(1, 0.5)));
        }
        value = scaled(fused(r, q, c(1)), n, shifted);
    }
};

template <class T> CX_INLINE T exp(T x) { return Exponential<T>(x).value; }

// (exp(x) - 1) / x, without the subtraction where that would cancel.
template <class T> CX_INLINE T exprel(T x) {
    const Exponential<T> e(x);
    return select(equal(e.n, T{}), e.q, (e.value - 1) / minimum(x, T{} + 1000));
}

template <class T> CX_INLINE T inverse_exprel(T x) {
    const Exponential<T> e(x);
    const auto near = equal(e.n, T{});
    return select(near, T{} + 1, minimum(x, T{} + 1000)) / select(near, e.q, e.value - 1);
}

template <class... T> CX_INLINE Doubles pack(T... values) { return Doubles{values...}; }

// Fills two tables, from which `decay` takes exp(rate * elapsed) for a whole number of steps.
CX_INLINE void tabulate_decay(double* memory, double rate, double dt) {
    if (!CX_RARELY(memory[0] != rate * dt || memory[1] != 1)) return;
    memory[0] = rate * dt;
    for (int k = 0; k < 256 + 1024; k++) memory[1 + k] = ::exp(rate * dt * (k < 256 ? k : (k - 256) * 256));
}

CX_INLINE double decay(const double* memory, double rate, double per_dt, double elapsed) {
    const double steps = elapsed * per_dt, shifted = steps + 0x1.8p52;  // whose low bits are then the nearest integer
    const uint64_t whole = same_bits<uint64_t>(shifted) - 0x4338000000000000;
    if (CX_RARELY(whole >= 256 * 1024 || absolute(shifted - 0x1.8p52 - steps) > 1e-6)) return ::exp(rate * elapsed);
    return memory[1 + (whole & 255)] * memory[1 + 256 + (whole >> 8)];
}

}  // namespace cx
