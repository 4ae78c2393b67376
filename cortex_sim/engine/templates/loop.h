// What the step loop shares with Python (program.py), and the rules that advance its clocks.
#include <new>
#include <time.h>

namespace cx {

enum : int64_t { FINISHED = -1, PAUSED = -2, OUT_OF_MEMORY = -3 };

union Argument {
    void* address;
    double real;
    int64_t integer;
};

struct Clock {
    int64_t* timestep;
    double* t;
    const double* times;  // of an EventClock, which has a dt of 0
    double dt;
    int64_t end, due;
};

struct Loop {
    int64_t resume, steps;
    double now;
    Clock* clocks;
    const Argument* args;
    uint64_t* random;
    double* seconds;
};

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
        clock.due = *clock.t - loop.now < (dt == 0 ? 1e-14 : 1e-4 * dt);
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

// Traces decay into denormal numbers, which are slow. Flush them, but only while the loop runs.
struct FlushDenormals {
#ifdef __SSE__
    const unsigned saved = __builtin_ia32_stmxcsr();
    FlushDenormals() { __builtin_ia32_ldmxcsr(saved | 0x8000); }
    ~FlushDenormals() { __builtin_ia32_ldmxcsr(saved); }
#endif
};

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

}  // namespace cx
