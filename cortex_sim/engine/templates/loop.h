// The parts of the step loop that are the same for every network.
#include <time.h>

namespace cx {

enum Status : int64_t { DONE = 0, QUEUE_FULL = 1, FINISHED = -1, PAUSED = -2, OUT_OF_MEMORY = -3, BAD_INDEX = -4 };

// Elements are always taken in the same blocks, so that the thread count changes no rounding.
constexpr int64_t BLOCK = 128;

// Marks the clocks that tick next, and tells whether the run goes on.
template <int N> CX_INLINE bool find_due(Loop& loop) {
    if (N == 0) return true;
    const Clock* first = loop.clocks;
    for (int c = 1; c < N; c++)
        if (*loop.clocks[c].t < *first->t) first = loop.clocks + c;
    loop.now = *first->t;
    for (int c = 0; c < N; c++) {
        Clock& clock = loop.clocks[c];
        const double dt = clock.dt == 0 || (first->dt != 0 && first->dt < clock.dt) ? first->dt : clock.dt;
        clock.due = &clock == first || *clock.t - loop.now < (dt == 0 ? 1e-14 : 1e-4 * dt);
    }
    return *first->timestep < first->end;
}

template <int N> CX_INLINE void tick(Loop& loop) {
    for (int c = 0; c < N; c++) {
        const Clock& clock = loop.clocks[c];
        if (!clock.due) continue;
        const int64_t step = ++*clock.timestep;
        *clock.t = clock.times ? clock.times[step] : step * clock.dt;
    }
}

CX_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// Where a thread's share of n elements begins.
CX_INLINE int64_t boundary(int64_t n, int64_t part, int64_t parts) {
    if (part == 0 || part == parts) return part ? n : 0;
    return smaller((n * part / parts + BLOCK / 2) & -BLOCK, n);
}

template <class F> static __attribute__((noinline)) void call(const void* work, int64_t part, int64_t parts) {
    const F local = *static_cast<const F*>(work);  // a copy, which no store can alias
    local(part, parts);
}

// Runs work(part, parts) on every thread if it is `large`, and returns the number of parts.
template <class F> CX_INLINE int64_t share(Loop& loop, bool large, const F& work) {
    loop.shared += large;
    if (!large || !loop.team || sizeof(F) > CONTEXT_BYTES) return call<F>(&work, 0, 1), 1;
    loop.team->run(loop.team, call<F>, &work, sizeof(F));
    return loop.team->size;
}

// Asks for the part of a row that this thread is about to need, and the ends that `locate` reads.
template <class T> CX_INLINE void prefetch(const T* row, int32_t n, int32_t part, int32_t parts) {
    __builtin_prefetch(row);
    __builtin_prefetch(row + n - 1);
    if (n < 64) return;
    const int32_t share = n / parts;
    for (int32_t k = 0; k < share && k < 1024; k += 64 / sizeof(T)) __builtin_prefetch(row + share * part + k);
}

// The first of n ascending values that reaches `goal`, searched from where it is likely to be.
template <class T> CX_INLINE int64_t locate(const T* values, int64_t n, int64_t goal) {
    if (goal <= values[0]) return 0;
    if (goal > values[n - 1]) return n;
    int64_t k = (goal - values[0]) * (n - 1) / (values[n - 1] - values[0]);
    while (values[k] < goal) k++;
    while (values[k - 1] >= goal) k--;
    return k;
}

// The events of a group that fall within [start, stop). They are sorted; their count comes last.
struct Events {
    const int32_t* index;
    int64_t count;

    Events(const int32_t* space, int64_t length, int64_t start, int64_t stop) {
        index = space;
        const int32_t* end = space + space[length - 1];
        while (index < end && *index < start) index++;
        while (index < end && end[-1] >= stop) end--;
        count = end - index;
    }
};

// One bit for each of 64 bytes that are 0 or 1.
CX_INLINE uint64_t pack(const char* flags) {
    uint64_t words[8], any = 0, mask = 0;
    memcpy(words, flags, 64);
    for (uint64_t word : words) any |= word;
    if (any)
        for (int w = 0; w < 8; w++) mask |= (words[w] * 0x0102040810204080 >> 56) << 8 * w;
    return mask;
}

struct Stopwatch {
    double& total;
    static double now() {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec + 1e-9 * time.tv_nsec;
    }
    const double started = now();
    ~Stopwatch() { total += now() - started; }
};

// How many of the next `n` synapses, in eights, go from one neuron to consecutive ones.
CX_INLINE int64_t row_length(const int32_t* sources, const int32_t* targets, int64_t n) {
    int64_t length = 0;
    for (; length + 8 <= n && targets[length + 7] - targets[0] == length + 7; length += 8) {
        int32_t odd = 0;
        for (int32_t k = 0; k < 8; k++)
            odd |= (sources[length + k] ^ sources[0]) | (targets[length + k] ^ (targets[0] + int32_t(length) + k));
        if (odd) break;
    }
    return length;
}

}  // namespace cx
