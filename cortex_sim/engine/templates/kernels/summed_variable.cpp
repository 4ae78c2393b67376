{% from "macros.cpp" import block, blocks, reserve with context %}
{% set body = make_body(distinct=[]) %}
for (int64_t _k = 0; _k < {{ value(_target_size_name) }}; _k++)
    {{ args.element(_target_var, "_k + " ~ args.constant(_target_start)) }} = 0;
{{ body.before }}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
{% set total = args.element(_target_var, args.element(_index_var, "_k")) %}
{% if body.loop.vectorised and (body.gather or body.loop.costly) %}
{% call blocks("0", "_n") %}
double _terms[cx::BLOCK];
{{ block(body, "_k", "_terms[_k - _first] = %s;" % body.name("_synaptic_var")) }}
#pragma GCC unroll 4
for (int64_t _k = _first; _k < _last; _k++) {{ total }} += _terms[_k - _first];
{% endcall %}
{% else %}
{% set sources, targets = variable("_synaptic_pre"), variable("_synaptic_post") %}
{% set row = make_body(distinct=[], known={sources: "_source", targets: "(_target + _k - _first)"}) %}
{% set in_rows = _index_var is sameas targets and row.loop.vectorised
    and not (row.gather or functions.streams or row.loop.reads(_target_var)) %}
for (int64_t _first = 0, _last, _wait = 8; _first < _n; _first = _last) {
{% if in_rows %}
    // Where one neuron reaches neighbouring targets, their sums are side by side too.
    const int64_t _source = {{ args.array(sources) }}[_first], _target = {{ args.array(targets) }}[_first];
    _last = _first + cx::row_length({{ args.array(sources) }} + _first, {{ args.array(targets) }} + _first, _n - _first);
#pragma omp simd
    for (int64_t _k = _first; _k < _last; _k++) {
        const int64_t _idx = _k;
        {{ row.inside | indent(8) }}
        {{ args.element(_target_var, "_target + _k - _first") }} += {{ row.name("_synaptic_var") }};
    }
    if (_last - _first >= 16) _wait = 8;
    if (_last > _first) continue;
    _last = cx::smaller(_first + _wait, _n);
    _wait = cx::smaller(4 * _wait, int64_t(8192));  // so sparse synapses are seldom searched
{% else %}
    _last = _n;
{% endif %}
#pragma GCC unroll 4
    for (int64_t _k = _first; _k < _last; _k++) {
        const int64_t _idx = _k;
        {{ body.inside | indent(8) }}
        {{ total }} += {{ body.name("_synaptic_var") }};
    }
}
{% endif %}
