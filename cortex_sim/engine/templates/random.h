// Random numbers from the SplitMix64 sequence, whose k-th value needs none of those before it.
// A loop reserves a stretch of the sequence, so its iterations can run in any order.
namespace cx {

constexpr uint64_t STRIDE = 0x9e3779b97f4a7c15;

CX_INLINE uint64_t reserve(uint64_t* position, int64_t count) {
    *position += STRIDE * count;
    return *position - STRIDE * count;
}

CX_INLINE uint64_t bits(uint64_t start, int64_t k) {
    uint64_t z = start + STRIDE * k;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

CX_INLINE uint64_t next_bits(uint64_t* position) { return bits(reserve(position, 1), 0); }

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

// For users' C++ functions.
static thread_local uint64_t* foreign_position;
CX_INLINE double rand(int) { return uniform(next_bits(foreign_position)); }
CX_INLINE double randn(int) { return normal(next_bits(foreign_position)); }

}  // namespace cx
