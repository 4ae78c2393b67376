// The timing wheel that holds a pathway's spikes in flight. queue.py owns its arrays.
namespace cx {

struct Queue {
    static constexpr int32_t CHUNK_ENTRIES = 20;
    struct Bundle { int32_t start, stop, laps; };
    struct Chunk { int32_t next, unused[3]; Bundle bundles[CHUNK_ENTRIES]; };
    struct Slot { int32_t first, last, room; };  // Only the last chunk has room. Chunk 0 stands for none.
    struct State { int64_t now, free_chunk, entries, slot_bits; };

    State& state;
    Slot* const slots;
    Array* const pool;
    Chunk* const chunks;
    const int64_t bits, mask;

    Queue(Array* state, Array* slots, Array* pool)
        : state(*(State*)state->data), slots((Slot*)slots->data), pool(pool), chunks((Chunk*)pool->data),
          bits(this->state.slot_bits), mask((1 << bits) - 1) {}

    Slot& slot(int64_t delay) const { return slots[(state.now + delay) & mask]; }
    int64_t entries() const { return state.entries; }

    // The size of pool that is sure to take `count` more entries, and one chunk for `take`.
    int64_t chunks_for(int64_t count) const {
        return pool->length + 1 + count / CHUNK_ENTRIES + (count < mask + 1 ? count : mask + 1);
    }

    void push(int32_t start, int32_t stop, int64_t delay) {
        append(slot(delay), {start, stop, int32_t(delay >> bits)});
        state.entries++;
    }

    // Moves on to the next step, if this one has no entry.
    bool skip_if_idle() { return slot(0).first == 0 && ++state.now; }

    // Moves on to the next step. Writes each start and stop that is due, and returns where they end.
    int32_t* take(int32_t* const due) {
        Slot &present = slot(0), listed = present;
        present = {};
        int32_t* end = due;
        visit(listed, [&](const Bundle& bundle) {
            if (CX_RARELY(bundle.laps)) return append(present, {bundle.start, bundle.stop, bundle.laps - 1});
            *end++ = bundle.start, *end++ = bundle.stop;
        }, [&](int32_t chunk) {
            chunks[chunk].next = state.free_chunk;
            state.free_chunk = chunk;
        });
        state.entries -= (end - due) / 2;
        state.now++;
        return end;
    }

    template <class F, class G> void visit(const Slot& slot, F each_bundle, G after_chunk) const {
        for (int32_t chunk = slot.first, next; chunk; chunk = next) {
            next = chunk == slot.last ? 0 : chunks[chunk].next;
            for (int line = 0; line < 4; line++) __builtin_prefetch((const char*)(chunks + next) + 64 * line);
            const int32_t count = CHUNK_ENTRIES - (next ? 0 : slot.room);
            for (int32_t k = 0; k < count; k++) each_bundle(chunks[chunk].bundles[k]);
            after_chunk(chunk);
        }
    }

    void append(Slot& slot, const Bundle bundle) {
        if (slot.room == 0) {
            int32_t chunk = state.free_chunk;
            if (chunk) state.free_chunk = chunks[chunk].next;
            else chunk = pool->length++;
            (slot.first ? chunks[slot.last].next : slot.first) = chunk;
            slot.last = chunk, slot.room = CHUNK_ENTRIES;
        }
        chunks[slot.last].bundles[CHUNK_ENTRIES - slot.room--] = bundle;
    }
};

}  // namespace cx
