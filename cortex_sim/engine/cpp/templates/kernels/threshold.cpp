{% from "macros.cpp" import block, blocks, shared with context %}
{% set body, on_event = make_body(distinct=[]), make_body(op.on_event) %}
{% set space = pointer(op.space) %}
{{ preamble }}
const int64_t _n = {{ at_start(op.size) }};
{{ space }}[_n] = 0;
{% for flag in body.preconditions %}
if (!{{ flag }}) return;
{% endfor %}
int64_t _ends[cx::MOST_THREADS][16], (*const _end)[16] = _ends;
{% call shared(body) %}
int64_t _count = _from;
{% call blocks("_from", "_to") %}
// Test a block with vector instructions, then search the few that hold an event. The flags are as
// wide as the values that they come from, since narrowing them would cost more than the test.
alignas(64) int64_t _fired[cx::BLOCK];
{{ block(body, "_k", "_fired[_k - _first] = -int64_t(%s);" % body.outputs[0]) }}
for (int64_t _k = _last - _first; _k % 32; _k++) _fired[_k] = 0;
for (int64_t _word = 0; _word < _last - _first; _word += 32)
    for (uint64_t _mask = cx::pack(_fired + _word); _mask; _mask &= _mask - 1) {
        const int64_t _idx = _first + _word + __builtin_ctzll(_mask);
        {{ on_event.inside | indent(8) }}
        {{ space }}[_count++] = _idx;
    }
{% endcall %}
*_end[_part] = _count;
{% endcall %}
if (_loop->status) return;
int64_t _count = *_end[0];
for (int64_t _part = 1; _part < _parts; _part++) {
    const int64_t _from = cx::boundary(_n, _part, _parts);
    memmove({{ space }} + _count, {{ space }} + _from, 4 * (*_end[_part] - _from));
    _count += *_end[_part] - _from;
}
{{ space }}[_n] = _count;
