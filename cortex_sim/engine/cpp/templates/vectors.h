// Vectors as wide as the processor's, on the vector types that GCC and Clang have built in.
// A flag is a lane with all of its bits set or none. <immintrin.h> would double a compile's time.
#include <string.h>

{% set x86 = processor.x86 %}
{% set builtins = x86 and not processor.clang %}
{% set width = {2: "", 4: "256", 8: "512"}[processor.lanes] %}
#define CX_UNROLL _Pragma("GCC unroll 16")

namespace cx {

constexpr int LANES = {{ processor.lanes }};
template <class T, int N> struct Vector { typedef T type __attribute__((vector_size(N * sizeof(T)))); };
using Doubles = Vector<double, LANES>::type;
using Longs = Vector<int64_t, LANES>::type;  // also the flags that go with Doubles
using Words = Vector<uint64_t, LANES>::type;
using Floats = Vector<float, 2 * LANES>::type;
using Ints = Vector<int32_t, 2 * LANES>::type;  // the flags that go with Floats

template <class V> constexpr int lanes_of = sizeof(V) / sizeof(V{}[0]);
template <class V, class T> CX_INLINE V all(T value) { return value - V{}; }

template <class To, class From> CX_INLINE To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof(To));
    return result;
}

constexpr Longs LANE = { {{ range(processor.lanes) | join(", ") }} };
constexpr Ints NARROW_LANE = { {{ range(2 * processor.lanes) | join(", ") }} };

// Flags, to and from one bit for each lane.
{% if x86 and processor.lanes == 8 %}
CX_INLINE uint32_t flag_bits(Longs flags) { return __builtin_ia32_cvtq2mask512(Vector<long long, 8>::type(flags)); }
CX_INLINE uint32_t flag_bits(Ints flags) { return __builtin_ia32_cvtd2mask512(flags); }
{% elif x86 %}
CX_INLINE uint32_t flag_bits(Longs flags) { return __builtin_ia32_movmskpd{{ width }}(Doubles(flags)); }
CX_INLINE uint32_t flag_bits(Ints flags) { return __builtin_ia32_movmskps{{ width }}(Floats(flags)); }
{% else %}
template <class V> CX_INLINE uint32_t flag_bits(V flags) {
    uint32_t bits = 0;
    CX_UNROLL for (int k = 0; k < lanes_of<V>; k++) bits |= flags[k] & 1 << k;
    return bits;
}
{% endif %}

template <class V> CX_INLINE V flags_from(uint32_t bits) {
    if constexpr (lanes_of<V> == LANES) return (all<V>(int64_t(bits)) & 1 << LANE) != 0;
    else return (all<V>(int32_t(bits)) & 1 << NARROW_LANE) != 0;
}

// The lanes in use, if `left` elements are still to do.
CX_INLINE Longs first_lanes(int64_t left) { return LANE < all<Longs>(left); }

// A loop in single precision holds 64-bit values in two halves.
template <int H> CX_INLINE Longs half(Ints flags) { return flags_from<Longs>(flag_bits(flags) >> H * LANES); }
template <int H> CX_INLINE Doubles half(Floats x) {
    return __builtin_convertvector((Vector<float, LANES>::type{ {% for k in range(processor.lanes) %}x[H * LANES + {{ k }}], {% endfor %}}), Doubles);
}
CX_INLINE Ints join(Longs low, Longs high) { return flags_from<Ints>(flag_bits(low) | flag_bits(high) << LANES); }
CX_INLINE Floats join(Doubles low, Doubles high) {
    const auto a = __builtin_convertvector(low, Vector<float, LANES>::type), b = __builtin_convertvector(high, Vector<float, LANES>::type);
    return Floats{ {% for part in "ab" %}{% for k in range(processor.lanes) %}{{ part }}[{{ k }}], {% endfor %}{% endfor %}};
}

// Reads a whole vector. The engine's own arrays have room for that beyond their ends.
template <class V, class T> CX_INLINE V load(const T* place) {
    typename Vector<T, lanes_of<V>>::type stored;
    memcpy(&stored, place, sizeof(stored));
    return __builtin_convertvector(stored, V);
}

template <class V, class T> CX_INLINE V load(const T* place, int64_t left) {
    if (!CX_RARELY(left < lanes_of<V>)) return load<V>(place);
    V value = {};
    CX_UNROLL for (int k = 0; k < lanes_of<V> - 1; k++) if (k < left) value[k] = place[k];
    return value;
}

template <class V, class T> CX_INLINE void store(T* place, V value, int64_t left) {
    const auto stored = __builtin_convertvector(value, typename Vector<T, lanes_of<V>>::type);
    if (!CX_RARELY(left < lanes_of<V>)) return void(memcpy(place, &stored, sizeof(stored)));
{% if builtins and processor.lanes == 8 %}
    if constexpr (sizeof(stored) == 64 && sizeof(T) == 8) return __builtin_ia32_storeupd512_mask((double*)place, Doubles(stored), (1 << left) - 1);
    if constexpr (sizeof(stored) == 64 && sizeof(T) == 4) return __builtin_ia32_storeups512_mask((float*)place, Floats(stored), (1 << left) - 1);
{% endif %}
    CX_UNROLL for (int k = 0; k < lanes_of<V> - 1; k++) if (k < left) place[k] = stored[k];
}

// NumPy keeps a flag in a byte. The products move one bit of each byte together, or apart.
template <class V> CX_INLINE V load_flags(const char* place) {
    uint64_t bytes[2] = {};
    memcpy(bytes, place, lanes_of<V>);
    if constexpr (lanes_of<V> == LANES) return (all<V>(int64_t(bytes[0])) & 1 << 8 * LANE) != 0;
    else return flags_from<V>(bytes[0] * 0x0102040810204080 >> 56 | bytes[1] * 0x0102040810204080 >> 56 << 8);
}

template <class V> CX_INLINE void store_flags(char* place, V flags, int64_t left) {
    const uint32_t bits = flag_bits(flags);
    const auto spread = [](uint64_t byte) { return ((byte & 127) * 0x0002040810204081 | byte >> 7 << 56) & 0x0101010101010101; };
    const uint64_t bytes[2] = {spread(bits & 255), spread(bits >> 8)};
    if (!CX_RARELY(left < lanes_of<V>)) return void(memcpy(place, bytes, lanes_of<V>));
    for (int k = 0; k < left; k++) place[k] = bits >> k & 1;
}

template <class T> CX_INLINE T select(bool test, T yes, T no) { return test ? yes : no; }
template <class V> CX_INLINE V select(Longs test, V yes, V no) { return test {{ "!=" if processor.lanes == 8 else "<" }} 0 ? yes : no; }
CX_INLINE Ints select(Ints test, Ints yes, Ints no) { return (test & yes) | (~test & no); }
CX_INLINE Floats select(Ints test, Floats yes, Floats no) { return test {{ "!=" if processor.lanes == 8 else "<" }} 0 ? yes : no; }

// Both keep a NaN in their first argument.
template <class T> CX_INLINE T minimum(T a, T b) { return a > b ? b : a; }
template <class T> CX_INLINE T maximum(T a, T b) { return a < b ? b : a; }

// `fused` is a * b + c, with one rounding where the processor has that.
{% for V, T, kind, suffix in [("Doubles", "double", "pd", ""), ("Floats", "float", "ps", "f")] %}
CX_INLINE {{ T }} fused({{ T }} a, {{ T }} b, {{ T }} c) { return {{ "__builtin_fma%s(a, b, c)" % suffix if processor.fused else "a * b + c" }}; }
{% if builtins and processor.lanes == 8 %}
CX_INLINE {{ V }} fused({{ V }} a, {{ V }} b, {{ V }} c) { return __builtin_ia32_vfmadd{{ kind }}512_mask(a, b, c, -1, 4); }
CX_INLINE {{ V }} minimum({{ V }} a, {{ V }} b) { return __builtin_ia32_min{{ kind }}512_mask(b, a, a, -1, 4); }
CX_INLINE {{ V }} maximum({{ V }} a, {{ V }} b) { return __builtin_ia32_max{{ kind }}512_mask(b, a, a, -1, 4); }
CX_INLINE {{ V }} sqrt({{ V }} x) { return __builtin_ia32_sqrt{{ kind }}512_mask(x, x, -1, 4); }
{% for name, mode in [("floor", 9), ("ceil", 10), ("trunc", 11)] %}
CX_INLINE {{ V }} {{ name }}({{ V }} x) { return __builtin_ia32_rndscale{{ kind }}_mask(x, {{ mode }}, x, -1, 4); }
{% endfor %}
{% elif builtins and processor.lanes == 4 %}
CX_INLINE {{ V }} fused({{ V }} a, {{ V }} b, {{ V }} c) { return __builtin_ia32_vfmadd{{ kind }}256(a, b, c); }
CX_INLINE {{ V }} minimum({{ V }} a, {{ V }} b) { return __builtin_ia32_min{{ kind }}256(b, a); }
CX_INLINE {{ V }} maximum({{ V }} a, {{ V }} b) { return __builtin_ia32_max{{ kind }}256(b, a); }
CX_INLINE {{ V }} sqrt({{ V }} x) { return __builtin_ia32_sqrt{{ kind }}256(x); }
{% for name, mode in [("floor", 9), ("ceil", 10), ("trunc", 11)] %}
CX_INLINE {{ V }} {{ name }}({{ V }} x) { return __builtin_ia32_round{{ kind }}256(x, {{ mode }}); }
{% endfor %}
{% else %}
CX_INLINE {{ V }} fused({{ V }} a, {{ V }} b, {{ V }} c) {
    CX_UNROLL for (int k = 0; k < lanes_of<{{ V }}>; k++) a[k] = fused(a[k], b[k], c[k]);
    return a;
}
{% for name in ["sqrt", "floor", "ceil", "trunc"] %}
CX_INLINE {{ V }} {{ name }}({{ V }} x) {
    CX_UNROLL for (int k = 0; k < lanes_of<{{ V }}>; k++) x[k] = __builtin_{{ name }}{{ suffix }}(x[k]);
    return x;
}
{% endfor %}
{% endif %}
{% endfor %}

}  // namespace cx
