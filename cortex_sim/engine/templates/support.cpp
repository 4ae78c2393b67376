// Compiled once for each machine. It keeps the slow standard headers out of networks' own code.
#include <algorithm>
#include <atomic>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include "dynamic_array.h"
{% include "shared.h" %}

{% for kind in ["char", "int32_t", "int64_t", "float", "double"] %}
CX_EXPORT void* grow_1_{{ kind }}(DynamicArray1D<{{ kind }}>& array, int64_t rows) try {
    return array.resize(rows), array.get_data_ptr();
} catch (...) { return nullptr; }

CX_EXPORT void* grow_2_{{ kind }}(DynamicArray2D<{{ kind }}>& array, int64_t rows) try {
    return array.resize_along_first(rows), array.cols() ? (void*)array.get_data_ptr() : &array;
} catch (...) { return nullptr; }

{% endfor %}
// Tells whether an array has changed, without a copy of it.
CX_EXPORT uint64_t fingerprint(const uint64_t* words, int64_t bytes) {
    uint64_t sum = bytes % 8 ? reinterpret_cast<const uint32_t*>(words)[bytes / 4 - 1] : 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t k = 0; k < bytes / 8; k++) {
        const uint64_t z = (words[k] ^ words[k] >> 32) + 0x9e3779b97f4a7c15 * (k + 1);
        const uint64_t mixed = (z ^ z >> 29) * 0xbf58476d1ce4e5b9;
        sum += mixed ^ mixed >> 32;
    }
    return sum + bytes;
}

CX_EXPORT void count_keys(const int32_t* keys, int64_t n, int32_t* counts) {
    for (int64_t k = 0; k < n; k++) counts[keys[k]]++;
}

// The second half of a counting sort. `next` holds the first position of each key.
CX_EXPORT void place_keys(const int32_t* keys, int64_t n, int32_t* next, int32_t* order) {
    for (int64_t k = 0; k < n; k++) order[next[keys[k]]++] = k;
}

namespace {

// Threads that wait by spinning, because a task lasts microseconds. A cache line that passes
// between cores costs a good part of that, so each has one writer. The caller does any part that
// its thread is slow to claim, so a busy machine slows the run but does not stall it.
struct Crew : cx::Team {
    struct Member {
        alignas(128) std::atomic<int64_t> claimed{0};
        alignas(128) std::atomic<int64_t> done{0};
        alignas(128) Crew* crew = nullptr;
        pthread_t thread;
    } members[cx::MOST_THREADS];
    alignas(128) int64_t rounds = 0;
    bool absent[cx::MOST_THREADS] = {};
    alignas(128) std::atomic<int64_t> round{0};
    cx::Task task;
    alignas(16) char context[cx::CONTEXT_BYTES];

    bool attempt(Member& member, int64_t current) {
        int64_t previous = current - 1;
        if (!member.claimed.compare_exchange_strong(previous, current)) return false;
        task(context, &member - members, size);
        member.done.store(current, std::memory_order_release);
        return true;
    }
};

void relax() {
#ifdef __SSE__
    __builtin_ia32_pause();  // leaves the core to its other hardware thread
#endif
}

template <class F> void wait_until(F ready) {
    for (int64_t spins = 0; !ready(); spins++)
        if (spins > 12000) usleep(50);
        else if (spins > 10000) sched_yield();
        else relax();
}

void* serve(void* argument) {
    const cx::FlushDenormals flush;
    Crew::Member& member = *static_cast<Crew::Member*>(argument);
    for (int64_t seen = 0;;) {
        wait_until([&] { return member.crew->round.load(std::memory_order_acquire) != seen; });
        for (int line = 0; line < 4; line++) __builtin_prefetch(member.crew->context + 64 * line);
        if ((seen = member.crew->round.load(std::memory_order_acquire)) < 0) return nullptr;
        member.crew->attempt(member, seen);
    }
}

void run(cx::Team* team, cx::Task task, const void* context, int64_t bytes) {
    Crew& crew = *static_cast<Crew*>(team);
    const int64_t round = ++crew.rounds;
    memcpy(crew.context, context, bytes);
    crew.task = task;
    crew.round.store(round, std::memory_order_release);
    task(context, 0, crew.size);
    for (int64_t part = 1; part < crew.size; part++) {
        const auto done = [&] { return crew.members[part].done.load(std::memory_order_acquire) == round; };
        for (int patience = crew.absent[part] ? 0 : 500; patience > 0 && !done(); patience--) relax();
        crew.absent[part] = !done() && crew.attempt(crew.members[part], round);
        wait_until(done);
    }
}

}  // namespace

CX_EXPORT cx::Team* start_team(int64_t size) {
    Crew* crew = new Crew();
    crew->size = size;
    crew->run = run;
    for (Crew::Member* member = crew->members + 1; member < crew->members + size; member++) {
        member->crew = crew;
        if (pthread_create(&member->thread, nullptr, serve, member)) member->crew = nullptr;
    }
    return crew;
}

CX_EXPORT void stop_team(cx::Team* team) {
    Crew* crew = static_cast<Crew*>(team);
    crew->round = -1;
    for (Crew::Member& member : crew->members)
        if (member.crew) pthread_join(member.thread, nullptr);
    delete crew;
}
