{% from "macros.cpp" import reserve, simd with context %}
{% set body = make_body() %}
{% set space = args.array(eventspace_variable) %}
{{ body.before }}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
int64_t _count = 0;
// Test a block with vector instructions, then search the few blocks that hold an event.
for (int64_t _first = 0; _first < _n; _first += 64) {
    const int64_t _last = _first + 64 < _n ? _first + 64 : _n;
    alignas(64) char _fired[64] = {};
    {{ simd(body.independent()) }}
    for (int64_t _k = _first; _k < _last; _k++) {
        const int64_t _idx = _k;
        {{ body.inside | indent(8) }}
        _fired[_k - _first] = {{ body.name("_cond") }};
    }
    for (uint64_t _mask = cx::pack(_fired); _mask; _mask &= _mask - 1)
        {{ space }}[_count++] = _first + __builtin_ctzll(_mask);
}
{{ space }}[_n] = _count;
{% if _uses_refractory %}
for (int64_t _k = 0; _k < _count; _k++) {
    {{ array("not_refractory") }}[{{ space }}[_k]] = false;
    {{ array("lastspike") }}[{{ space }}[_k]] = {{ value("t") }};
}
{% endif %}
