// One implicit step of the cable equation, on the tree in cable.py.
// A node obeys leak * v + (axial currents) = charge. Afterwards, `charge` holds each node's v.
namespace cx {

constexpr int CHAIN = {{ chain_length }}, KEPT = 3 * CHAIN + 5;  // the values kept for each chain

// Swaps the rows and columns of as many vectors as each has lanes.
CX_INLINE void transpose(Doubles* rows) {
{% for step in [1, 2, 4] if step < processor.lanes %}
    CX_UNROLL for (int k = 0; k < LANES; k++) {
        if (k & {{ step }}) continue;
        const Doubles a = rows[k], b = rows[k + {{ step }}];
        rows[k] = Doubles{ {% for j in range(processor.lanes) %}{{ "b[%d]" % (j - step) if j // step % 2 else "a[%d]" % j }}, {% endfor %}};
        rows[k + {{ step }}] = Doubles{ {% for j in range(processor.lanes) %}{{ "b[%d]" % j if j // step % 2 else "a[%d]" % (j + step) }}, {% endfor %}};
    }
{% endfor %}
}

// Reads the values of each lane's chain and of the node after it. An entry of `chains` is the node
// before a chain, and the place of the conductance that the chain leaves.
CX_INLINE void load_chains(const double* values, const int32_t* chains, Doubles* result) {
    CX_UNROLL for (int k = 0; k <= CHAIN; k += LANES) {
        CX_UNROLL for (int lane = 0; lane < LANES; lane++) result[k + lane] = load<Doubles>(values + chains[2 * lane] + 1 + k);
        transpose(result + k);
    }
}

// Chains of compartments are taken out first, one in each lane, which leaves a direct conductance
// between the nodes at their ends. Hines's elimination then solves the much smaller tree.
static inline void solve_cable(double* leak, double* charge, int64_t compartments, int64_t nodes, double per_Ri,
                               const Array* order_of, const int32_t* parent, const double* axial, double* conductance,
                               const Array* chains_of, const double* chain_axial, double* kept) {
    const int32_t *const order = (const int32_t*)order_of->data, *const chains = (const int32_t*)chains_of->data;
    const int64_t left = order_of->length, count = chains_of->length;
    for (int64_t k = compartments; k < nodes; k++) leak[k] = charge[k] = 0;
    for (int64_t k = 0; k < left; k++) conductance[k] = axial[k] * per_Ri;

    for (int64_t first = 0; first < count; first += LANES) {
        const int32_t* const chain = chains + 2 * first;
        const double* const links = chain_axial + first * (CHAIN + 1);
        Doubles back = load<Doubles>(links) * per_Ri, own = {}, held = {}, first_leak = {}, first_charge = {};
        Doubles* const memory = (Doubles*)(kept + first * KEPT);
        Doubles leaks[CHAIN + 1], charges[CHAIN + 1];
        load_chains(leak, chain, leaks), load_chains(charge, chain, charges);
        CX_UNROLL for (int k = 0; k < CHAIN; k++) {
            const Doubles ahead = load<Doubles>(links + (k + 1) * LANES) * per_Ri;
            own += leaks[k], held += charges[k];
            const Doubles inverse = 1 / (back + ahead + own), from_back = back * inverse, from_ahead = ahead * inverse;
            memory[3 * k] = held * inverse, memory[3 * k + 1] = from_back, memory[3 * k + 2] = from_ahead;
            first_leak = fused(own, from_back, first_leak), first_charge = fused(held, from_back, first_charge);
            own *= from_ahead, held *= from_ahead, back *= from_ahead;
        }
        Doubles* const ends = memory + 3 * CHAIN;
        ends[0] = first_leak, ends[1] = first_charge, ends[2] = own, ends[3] = held, ends[4] = back;
    }
    // A vector would have to wait for these stores, so they come after all of its loads.
    for (uint64_t k = 0; k < uint64_t(count); k++) {
        const double* const ends = kept + (k / LANES * KEPT + 3 * CHAIN) * LANES + k % LANES;
        const int64_t before = chains[2 * k], after = before + CHAIN + 1;
        leak[before] += ends[0], charge[before] += ends[LANES];
        leak[after] += ends[2 * LANES], charge[after] += ends[3 * LANES];
        conductance[chains[2 * k + 1]] = ends[4 * LANES];
    }

    // Fold each node into its parent. It then holds v = charge + leak * (its parent's v).
    for (int64_t k = left - 1; k > 0; k--) {
        const int64_t node = order[k], up = parent[k];
        const double g = conductance[k], own = leak[node], held = charge[node], inverse = 1 / (g + own);
        leak[up] += g * own * inverse, charge[up] += g * held * inverse;
        leak[node] = g * inverse, charge[node] = held * inverse;
    }
    charge[*order] /= leak[*order];
    for (int64_t k = 1; k < left; k++) charge[order[k]] += leak[order[k]] * charge[parent[k]];

    for (int64_t first = 0; first < count; first += LANES) {
        const int32_t* const chain = chains + 2 * first;
        const Doubles* const memory = (const Doubles*)(kept + first * KEPT);
        const auto gather = [&](int offset) { return Doubles{ {% for k in range(processor.lanes) %}charge[chain[{{ 2 * k }}] + offset], {% endfor %}}; };
        Doubles before = gather(0), v[CHAIN + 1];
        v[CHAIN] = gather(CHAIN + 1);
        CX_UNROLL for (int k = CHAIN - 1; k >= 0; k--) v[k] = fused(memory[3 * k + 2], v[k + 1], fused(memory[3 * k + 1], before, memory[3 * k]));
        CX_UNROLL for (int k = 0; k <= CHAIN; k += LANES) {
            transpose(v + k);
            CX_UNROLL for (int lane = 0; lane < LANES; lane++)
                if (first + lane < count) store(charge + chain[2 * lane] + 1 + k, v[k + lane], LANES);
        }
    }
}

}  // namespace cx
