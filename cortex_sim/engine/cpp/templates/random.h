// Random numbers as a function of a key, so that no number depends on those drawn before it.
// Each part of the key picks a value of a SplitMix64 sequence, which starts the next part's sequence.
namespace cx {

constexpr uint64_t STRIDE = 0x9e3779b97f4a7c15;

CX_INLINE uint64_t bits(uint64_t start, int64_t k) {
    uint64_t z = start + STRIDE * k;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

// An element's random number is bits(stream(...), element). A step's number only counts with its dt.
CX_INLINE uint64_t stream(uint64_t seed, int64_t copy, int64_t operation, double dt, int64_t step, int64_t site) {
    int64_t grid;
    memcpy(&grid, &dt, 8);
    return bits(bits(bits(bits(bits(seed, copy), operation), grid), step), site);
}

// For an element that needs more numbers: a sequence of its own, which its bits start.
CX_INLINE uint64_t next_bits(uint64_t& position) { return bits(position += STRIDE, 0); }

// In [0, 1), from the top 52 bits.
CX_INLINE double uniform(uint64_t z) {
    const uint64_t pattern = z >> 12 | 0x3ff0000000000000;
    double from_one_to_two;
    memcpy(&from_one_to_two, &pattern, 8);
    return from_one_to_two - 1;
}

// Box and Muller's transform: 40 bits give the radius (up to 7.4) and 24 the angle.
CX_INLINE double normal(uint64_t z) {
    const double radius = sqrt(-2 * log(1 - uniform(z >> 24 << 24)));
    return radius * cos(M_PI * uniform(z << 40 | 1ull << 39));
}

// Walker's alias method. The low bits pick an entry, which holds a threshold over another value.
CX_INLINE int32_t tabulated(uint64_t z, const uint64_t* table, uint64_t mask) {
    const uint64_t entry = table[z & mask];
    return select(int64_t(z >> 16) < int64_t(entry >> 16), z, entry) & mask;
}

// By inversion for a small mean, and else by Hörmann's transformed rejection (1993).
static inline int64_t poisson(uint64_t position, double mean) {
    if (mean < 10) {
        int64_t k = 0;
        for (double mass = exp(-mean), rest = uniform(position) - mass; rest >= 0 && mass > 0; rest -= mass)
            mass *= mean / ++k;
        return k;
    }
    const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
    for (;;) {
        const double u = uniform(next_bits(position)) - 0.5, v = uniform(next_bits(position));
        const double margin = 0.5 - fabs(u), k = floor((2 * a / margin + b) * u + mean + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
        if (k < 0 || (margin < 0.013 && v > margin)) continue;
        const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (log(height) <= k * log(mean) - mean - lgamma(k + 1)) return k;
    }
}

// For users' C++ functions.
static thread_local uint64_t foreign_position;
CX_INLINE double rand(int) { return uniform(next_bits(foreign_position)); }
CX_INLINE double randn(int) { return normal(next_bits(foreign_position)); }

}  // namespace cx
