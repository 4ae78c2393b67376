{% from "macros.cpp" import block, blocks with context %}
{% set body = make_body(distinct=[]) %}
{# Terms that read the totals, as in a recurrent network of rates, must see those of the last step. #}
{% set totals = scratch() if op.code.reads(op.totals) else op.totals %}
const int64_t _start = {{ at_start(op.start) }}, _stop = _start + {{ at_start(op.count) }}, _n = {{ at_start(op.size) }};
{% if totals is not sameas op.totals %}
if (!cx::has_room(_loop, {{ header(totals) }}, _stop)) return;
{% endif %}
{{ preamble }}
_loop->work += _n;
for (int64_t _k = _start; _k < _stop; _k++) {{ element(totals, "_k") }} = 0;
{% set total = element(totals, element(op.index, "_k")) %}
{% if body.plan.vectorised and (body.gather or body.plan.costly) %}
{% call blocks("0", "_n") %}
double _terms[cx::BLOCK];
{{ block(body, "_k", "_terms[_k - _first] = %s;" % body.outputs[0]) }}
#pragma GCC unroll 4
for (int64_t _k = _first; _k < _last; _k++) {{ total }} += _terms[_k - _first];
{% endcall %}
{% else %}
{% set sources, targets = pointer(op.sources), pointer(op.targets) %}
{% set known = {at_element(op.sources): "_source", at_element(op.targets): "(_target + _k - _first)"} %}
{% set row = make_body(distinct=[], known=known) %}
for (int64_t _first = 0, _last, _wait = 8; _first < _n; _first = _last) {
{% if op.index is sameas op.targets and row.plan.vectorised and not row.gather %}
    // Where one neuron reaches neighbouring targets, their sums are side by side too.
    const int64_t _source = {{ sources }}[_first], _target = {{ targets }}[_first];
    _last = _first + cx::row_length({{ sources }} + _first, {{ targets }} + _first, _n - _first);
#pragma omp simd
    for (int64_t _k = _first; _k < _last; _k++) {
        const int64_t _idx = _k;
        {{ row.inside | indent(8) }}
        {{ element(totals, "_target + _k - _first") }} += {{ row.outputs[0] }};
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
        {{ total }} += {{ body.outputs[0] }};
    }
}
{% endif %}
{% if totals is not sameas op.totals %}
for (int64_t _k = _start; _k < _stop; _k++) {{ element(op.totals, "_k") }} = {{ element(totals, "_k") }};
{% endif %}
