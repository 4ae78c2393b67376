// Walks, in ascending order, through a random choice among the places 0 to size - 1.
namespace cx {

// Takes each place with probability p, by drawing the gaps between those taken.
struct EachWith {
    uint64_t random;
    int64_t size;
    double p, place = -1, scale = 1 / log1p(-p);

    bool next() {
        if (!(p > 0)) return false;
        place += p >= 1 ? 1 : 1 + floor(log(1 - uniform(next_bits(random))) * scale);
        return place < size;
    }
};

// Takes exactly `count` places, by Floyd's algorithm. `taken` has size / 64 + 1 words.
struct Exactly {
    uint64_t* taken;
    int64_t count, place = 0;

    Exactly(uint64_t random, int64_t size, int64_t count, uint64_t* taken) : taken(taken), count(count) {
        memset(taken, 0, 8 * (size / 64 + 1));
        for (int64_t top = size - count; top < size; top++) {
            int64_t pick = uniform(next_bits(random)) * (top + 1);
            if (taken[pick / 64] >> pick % 64 & 1) pick = top;
            taken[pick / 64] |= uint64_t(1) << pick % 64;
        }
    }

    bool next() {
        if (count-- == 0) return false;
        int64_t word = place / 64;
        while (!taken[word]) word++;
        place = 64 * word + __builtin_ctzll(taken[word]);
        taken[word] &= taken[word] - 1;
        return true;
    }
};

CX_INLINE EachWith each_with(uint64_t random, int64_t size, double p) { return {random, size, p}; }
CX_INLINE Exactly exactly(uint64_t random, int64_t size, int64_t count, uint64_t* taken) { return {random, size, count, taken}; }

}  // namespace cx
