// The parts of the step loop that are the same for every network.
#include <time.h>

namespace cx {

// Elements are always taken in the same blocks, so that the thread count changes no rounding.
constexpr int64_t BLOCK = 128;

// STRIDE times each place in a block. Without AVX-512, loading that is much quicker than multiplying.
static constexpr struct Strides {
    alignas(64) uint64_t of[BLOCK] = {};
    constexpr Strides() { for (int64_t k = 0; k < BLOCK; k++) of[k] = STRIDE * k; }
} STRIDES;

// Marks the clocks that tick next, and tells whether the run goes on.
CX_INLINE bool find_due(Loop* loop) {
    Clock *const clocks = loop->clocks, *const end = clocks + loop->clock_count, *first = clocks;
    for (Clock* clock = clocks + 1; clock < end; clock++)
        if (*clock->t < *first->t) first = clock;
    loop->now = *first->t;
    for (Clock* clock = clocks; clock < end; clock++) {
        if ((clock->due = clock == first)) continue;
        const double dt = clock->dt == 0 || (first->dt != 0 && first->dt < clock->dt) ? first->dt : clock->dt;
        clock->due = *clock->t - loop->now < (dt == 0 ? 1e-14 : 1e-4 * dt);
    }
    return *first->timestep < first->end;
}

CX_INLINE void tick(Loop* loop) {
    for (const Clock *clock = loop->clocks, *const end = clock + loop->clock_count; clock < end; clock++) {
        if (!clock->due) continue;
        const int64_t step = ++*clock->timestep;
        *clock->t = clock->times ? clock->times[step] : step * clock->dt;
    }
    loop->position = 0;
    loop->steps--;
}

CX_INLINE double wall_time() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Steps may suddenly get slow, so the time is read after any 64 of them, or sooner if they were long.
CX_INLINE bool should_pause(Loop* loop) {
    if (loop->steps <= 0) return true;
    if ((loop->work += 1 << 10) < 1 << 16) return false;
    loop->work = 0;
    return wall_time() > loop->deadline;
}

// Tells whether an array can hold `rows`. If not, Python enlarges it and runs the kernel again.
CX_INLINE bool has_room(Loop* loop, Array* array, int64_t rows) {
    if (!CX_RARELY(rows > array->capacity)) return true;
    loop->status = NEEDS_ROOM;
    loop->array = array;
    loop->detail = rows;
    return false;
}

// Shows new rows to other threads, which find them written.
CX_INLINE void publish(Array* array, int64_t rows) { __atomic_store_n(&array->length, rows, __ATOMIC_RELEASE); }

// Reports a value that is out of its limits. Of several threads, the first one wins.
static __attribute__((noinline, cold)) void fail(Loop* loop, int64_t rule, double value, double low, double high) {
    if (__atomic_exchange_n(&loop->status, BROKEN_RULE, __ATOMIC_RELAXED) != DONE) return;
    loop->detail = rule;
    loop->value = value, loop->low = low, loop->high = high;
}

// The start of the random numbers of one place in the present operation, in the present step.
CX_INLINE uint64_t stream(const Loop* loop, int64_t site) {
    const Entry& entry = loop->schedule[loop->position];
    const Clock& clock = loop->clocks[entry.clock];
    return stream(loop->seed, loop->copy, entry.operation, clock.dt, *clock.timestep - clock.first, site);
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
template <class F> CX_INLINE int64_t share(Loop* loop, bool large, const F& work) {
    loop->shared += large;
    if (!large || !loop->team || sizeof(F) > CONTEXT_BYTES) return call<F>(&work, 0, 1), 1;
    loop->team->run(loop->team, call<F>, &work, sizeof(F));
    return loop->team->size;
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

    Events(const Array* space, int64_t start, int64_t stop) {
        index = static_cast<const int32_t*>(space->data);
        const int32_t* end = index + index[space->length - 1];
        while (index < end && *index < start) index++;
        while (index < end && end[-1] >= stop) end--;
        count = end - index;
    }
};

// One bit for each of 32 flags that have all of their bits set or none.
CX_INLINE uint64_t pack(const int64_t* flags) {
    using Four = uint64_t __attribute__((vector_size(32), may_alias));
    Four mask = {};
#pragma GCC unroll 8
    for (int k = 0; k < 32; k += 4) mask |= *(const Four*)(flags + k) & Four{1, 2, 4, 8} << k;
    return mask[0] | mask[1] | mask[2] | mask[3];
}

// How many of the next `n` synapses go from one neuron to consecutive ones, or 0 if under eight do.
CX_INLINE int64_t row_length(const int32_t* sources, const int32_t* targets, int64_t n) {
    int64_t length = 0;
    for (; length + 8 <= n && targets[length + 7] - targets[0] == length + 7; length += 8) {
        int32_t odd = 0;
        for (int32_t k = 0; k < 8; k++)
            odd |= (sources[length + k] ^ sources[0]) | (targets[length + k] ^ (targets[0] + int32_t(length) + k));
        if (odd) break;
    }
    while (length && length < n && sources[length] == sources[0] && targets[length] - targets[0] == length) length++;
    return length;
}

}  // namespace cx
