// One implicit step of the cable equation, on the tree in cable.py.
// A node obeys leak * v + (axial currents) = charge. Afterwards, `charge` holds each node's v.
namespace cx {

constexpr int CHAIN = {{ chain_length }};

// Chains of compartments are taken out first, one in each lane, which leaves a direct conductance
// between the nodes at their ends. Hines's elimination then solves the much smaller tree.
static inline void solve_cable(double* leak, double* charge, int64_t compartments, int64_t nodes, double per_Ri,
                               const Array* order_of, const int32_t* parent, const double* axial, double* conductance,
                               const Array* chains_of, const double* chain_axial, double* kept) {
    const int32_t *const order = (const int32_t*)order_of->data, *const chains = (const int32_t*)chains_of->data;
    const int64_t left = order_of->length, count = chains_of->length;
    for (int64_t k = compartments; k < nodes; k++) leak[k] = charge[k] = 0;
    for (int64_t k = 0; k < left; k++) conductance[k] = axial[k] * per_Ri;

    // A chain has two entries: the node before it, and the place of the conductance that it leaves.
    const auto gather = [](const double* values, const int32_t* chain, int offset) __attribute__((always_inline)) {
        return Doubles{ {% for k in range(processor.lanes) %}values[chain[{{ 2 * k }}] + offset], {% endfor %}};
    };
    for (int64_t first = 0; first < count; first += LANES) {
        const int32_t* const chain = chains + 2 * first;
        const double* const links = chain_axial + first * (CHAIN + 1);
        Doubles back = load<Doubles>(links) * per_Ri, own = {}, held = {}, first_leak = {}, first_charge = {};
        Doubles* const memory = (Doubles*)(kept + first * 3 * CHAIN);
        CX_UNROLL for (int k = 0; k < CHAIN; k++) {
            const Doubles ahead = load<Doubles>(links + (k + 1) * LANES) * per_Ri;
            own += gather(leak, chain, k + 1), held += gather(charge, chain, k + 1);
            const Doubles inverse = 1 / (back + ahead + own), from_back = back * inverse, from_ahead = ahead * inverse;
            memory[3 * k] = held * inverse, memory[3 * k + 1] = from_back, memory[3 * k + 2] = from_ahead;
            first_leak = fused(own, from_back, first_leak), first_charge = fused(held, from_back, first_charge);
            own *= from_ahead, held *= from_ahead, back *= from_ahead;
        }
        for (int k = 0; k < LANES && first + k < count; k++) {
            const int64_t before = chain[2 * k], after = before + CHAIN + 1;
            leak[before] += first_leak[k], charge[before] += first_charge[k];
            leak[after] += own[k], charge[after] += held[k];
            conductance[chain[2 * k + 1]] = back[k];
        }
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
        const Doubles *const memory = (const Doubles*)(kept + first * 3 * CHAIN), before = gather(charge, chain, 0);
        Doubles v[CHAIN + 1];
        v[CHAIN] = gather(charge, chain, CHAIN + 1);
        CX_UNROLL for (int k = CHAIN - 1; k >= 0; k--) v[k] = fused(memory[3 * k + 2], v[k + 1], fused(memory[3 * k + 1], before, memory[3 * k]));
        for (int lane = 0; lane < LANES && first + lane < count; lane++)
            CX_UNROLL for (int k = 0; k < CHAIN; k++) charge[chain[2 * lane] + 1 + k] = v[k][lane];
    }
}

}  // namespace cx
