// The timing wheel that holds a pathway's spikes in flight. queue.py owns its arrays.
namespace cx {

struct Queue {
    // A chunk is 64 words: the number of the next chunk, three unused, and then its entries.
    static constexpr int64_t WORDS = 64, HEADER = 4, CHUNK_ENTRIES = 20;
    struct Bundle { int32_t start, stop, laps; };
    struct Slot { int64_t first, end; };  // its first chunk, or 0, and the word after its last entry
    struct State { int64_t now, free_chunk, entries, slot_bits, synapses_due; };

    State& state;
    Slot* const slots;
    Array* const pool;
    int32_t* const words;
    const int64_t now, bits, mask;

    Queue(Array* of, Array* slots, Array* pool)
        : state(*(State*)of->data), slots((Slot*)slots->data), pool(pool), words((int32_t*)pool->data),
          now(state.now), bits(state.slot_bits), mask((1 << bits) - 1) {}

    Slot& slot(int64_t delay) const { return slots[(now + delay) & mask]; }

    // The size of pool that is sure to take `count` more entries, and one chunk for `take`.
    int64_t chunks_for(int64_t count) const {
        return pool->length + 1 + count / CHUNK_ENTRIES + (count < mask + 1 ? count : mask + 1);
    }

    // The caller adds the number of its pushes to state.entries.
    void push(int32_t start, int32_t stop, int64_t delay) { append(slot(delay), {start, stop, int32_t(delay >> bits)}); }

    // Moves on to the next step. Writes each start and stop that is due, and returns their number.
    int64_t take(int32_t* const due) {
        Slot &present = slot(0), listed = present;
        present = {};
        int32_t* end = due;
        int64_t total = 0;
        visit(listed, [&](const Bundle bundle) {
            if (CX_RARELY(bundle.laps)) return append(present, {bundle.start, bundle.stop, bundle.laps - 1});
            *end++ = bundle.start, *end++ = bundle.stop;
            total += bundle.stop - bundle.start;
        }, [&](int64_t chunk) {
            words[WORDS * chunk] = state.free_chunk;
            state.free_chunk = chunk;
        });
        state.entries -= (end - due) / 2;
        state.now++;
        state.synapses_due = total;
        return (end - due) / 2;
    }

    template <class F, class G> __attribute__((always_inline)) void visit(const Slot slot, F each_bundle, G after_chunk) const {
        for (int64_t chunk = slot.first, next; chunk; chunk = next) {
            next = chunk == (slot.end - 1) / WORDS ? 0 : words[WORDS * chunk];
            for (int line = 0; line < 4; line++) __builtin_prefetch(words + WORDS * next + 16 * line);
            const int32_t* const end = words + (next ? WORDS * (chunk + 1) : slot.end);
            for (const int32_t* entry = words + WORDS * chunk + HEADER; entry < end; entry += 3)
                each_bundle(Bundle{entry[0], entry[1], entry[2]});
            after_chunk(chunk);
        }
    }

    __attribute__((always_inline)) void append(Slot& slot, const Bundle bundle) {
        int64_t end = slot.end;
        if (CX_RARELY(end % WORDS == 0)) {
            int64_t chunk = state.free_chunk;
            if (chunk) state.free_chunk = words[WORDS * chunk];
            else chunk = pool->length++;
            if (end) words[end - WORDS] = chunk;
            else slot.first = chunk;
            end = WORDS * chunk + HEADER;
        }
        words[end] = bundle.start, words[end + 1] = bundle.stop, words[end + 2] = bundle.laps;
        slot.end = end + 3;
    }
};

}  // namespace cx
