// What Python needs of C++ outside the step loop. It is compiled once for each machine.
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
{% for header in ["shared.h", "vectors.h", "maths.h", "exponential.h", "random.h", "sample.h", "queue.h"] %}
{% include header %}

{% endfor %}
// Tells whether an array has changed, without a copy of it.
CX_EXPORT uint64_t checksum(const uint64_t* words, int64_t bytes) {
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

// Each entry is a start, a stop and a delay.
CX_EXPORT void fill_queue(cx::Array* state, cx::Array* slots, cx::Array* chunks, const int64_t* entries, int64_t n) {
    cx::Queue queue(state, slots, chunks);
    for (int64_t k = 0; k < 3 * n; k += 3) queue.push(entries[k], entries[k + 1], entries[k + 2]);
    queue.state.entries += n;
}

// Lists the entries of the next `count` slots in that form, and returns their number.
CX_EXPORT int64_t list_queue(cx::Array* state, cx::Array* slots, cx::Array* chunks, int64_t count, int64_t* entries) {
    cx::Queue queue(state, slots, chunks);
    int64_t* next = entries;
    for (int64_t delay = 0; delay < count; delay++)
        queue.visit(queue.slot(delay), [&](const cx::Queue::Bundle& bundle) {
            *next++ = bundle.start, *next++ = bundle.stop;
            *next++ = delay + (int64_t(bundle.laps) << queue.bits);
        }, [](int64_t) {});
    return (next - entries) / 3;
}

// The random numbers that a kernel would draw for `elements`.
CX_EXPORT uint64_t stream(uint64_t seed, int64_t copy, int64_t operation, double dt, int64_t step, int64_t site) {
    return cx::stream(seed, copy, operation, dt, step, site);
}

{% for name, kind, value in [
    ("bits", "uint64_t", "z"),
    ("uniform", "double", "cx::uniform(z)"),
    ("normal", "double", "cx::normal(z)"),
    ("poisson", "int64_t", "cx::poisson(z, ((const double*)parameters)[k])"),
    ("tabulated", "int64_t", "cx::tabulated(z, (const uint64_t*)parameters, count - 1)"),
] %}
CX_EXPORT void draw_{{ name }}(uint64_t stream, const int64_t* elements, int64_t n, const void* parameters, int64_t count, {{ kind }}* values) {
    for (int64_t k = 0; k < n; k++) {
        const uint64_t z = cx::bits(stream, elements[k]);
        values[k] = {{ value }};
    }
}

{% endfor %}
// Makes n samples as a kernel would, of `wanted` places each if there is a bitmap, else with that probability.
CX_EXPORT int64_t sample(const uint64_t* bits, const int64_t* sizes, const double* wanted, int64_t n, uint64_t* bitmap, int64_t* counts, int64_t* places) {
    int64_t total = 0;
    for (int64_t k = 0; k < n; k++) {
        const auto list = [&](auto sample) {
            for (counts[k] = 0; sample.next(); counts[k]++) places[total++] = sample.place;
        };
        if (bitmap) list(cx::Exactly(bits[k], sizes[k], wanted[k], bitmap));
        else if (wanted[k] >= 1) for (counts[k] = 0; counts[k] < sizes[k]; total++) places[total] = counts[k]++;
        else list(cx::EachWith{bits[k], sizes[k], wanted[k]});
    }
    return total;
}

CX_EXPORT void exponentials(int64_t size, const double* matrices, int64_t n, double* results) {
    for (int64_t k = 0; k < n * size * size; k += size * size) cx::exponential(size, matrices + k, results + k);
}
