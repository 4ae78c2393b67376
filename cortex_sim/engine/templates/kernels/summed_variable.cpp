{% from "macros.cpp" import reserve with context %}
{% set body = make_body() %}
{% set total = args.array(_target_var) %}
for (int64_t _k = 0; _k < {{ value(_target_size_name) }}; _k++)
    {{ total }}[_k + {{ args.constant(_target_start) }}] = 0;
{{ body.before }}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = _k;
    {{ body.inside | indent }}
    {{ total }}[{{ args.array(_index_var) }}[_idx]] += {{ body.name("_synaptic_var") }};
}
