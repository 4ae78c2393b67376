// What a network's loop shares with Python (program.py) and with support.cpp.
#include <stdint.h>

#define CX_INLINE static inline __attribute__((always_inline))
#define CX_EXPORT extern "C" __attribute__((visibility("default")))

namespace cx {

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

constexpr int64_t CONTEXT_BYTES = 16384, MOST_THREADS = 64;
using Task = void (*)(const void* context, int64_t part, int64_t parts);

struct Team {
    int64_t size;
    void (*run)(Team*, Task, const void* context, int64_t bytes);
};

struct Loop {
    int64_t resume, steps;
    double now;
    Clock* clocks;
    const Argument* args;
    uint64_t* random;
    double* seconds;
    Team* team;  // null for one thread
    int64_t shared;  // counts the tasks that were large enough to share among threads
};

// Resizes one of Brian2's arrays, and returns its first element, or null if memory has run out.
using Grow = void* (*)(void* array, int64_t rows);

// Traces decay into denormal numbers, which are slow. Flush them, but only while the loop runs.
struct FlushDenormals {
#ifdef __SSE__
    const unsigned saved = __builtin_ia32_stmxcsr();
    FlushDenormals() { __builtin_ia32_ldmxcsr(saved | 0x8000); }
    ~FlushDenormals() { __builtin_ia32_ldmxcsr(saved); }
#endif
};

}  // namespace cx
