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
#pragma GCC unroll 4
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = _k;
    {{ body.inside | indent }}
    {{ total }} += {{ body.name("_synaptic_var") }};
}
{% endif %}
