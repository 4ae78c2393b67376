{% from "macros.cpp" import block, blocks with context %}
{% set body, tree = make_body(distinct=[]), op.tree %}
// One implicit step of the cable equation, by Hines's elimination over the tree in cable.py.
// A node obeys leak * v + (axial currents) = charge.
double *const _leak = {{ pointer(tree.leak) }}, *const _charge = {{ pointer(tree.charge) }};
const double* const _axial = {{ pointer(tree.axial) }};
const int32_t *const _order = {{ pointer(tree.order) }}, *const _parent = {{ pointer(tree.parent) }};
const int64_t _n = {{ at_start(op.size) }}, _nodes = {{ header(tree.order) }}->length;
const double _per_dt = 1 / {{ at_start(op.dt) }}, _per_Ri = 1 / {{ at_start(op.resistivity) }};
{{ preamble }}
{% set v, Cm, area = pointer(op.voltage), pointer(op.capacitance), pointer(op.area) %}
{% set terms %}
_leak[_k] = {{ area }}[_k] * ({{ Cm }}[_k] * _per_dt + {{ body.outputs[0] }});
_charge[_k] = {{ area }}[_k] * ({{ Cm }}[_k] * _per_dt * {{ v }}[_k] + {{ body.outputs[1] }});
{% endset %}
{% call blocks("0", "_n") %}{{ block(body, "_k", terms) }}{% endcall %}
for (int64_t _k = _n; _k < _nodes; _k++) _leak[_k] = _charge[_k] = 0;
// Fold each node into its parent. It then holds v = charge + leak * (its parent's v).
for (int64_t _k = _nodes - 1; _k > 0; _k--) {
    const int64_t _node = _order[_k], _up = _parent[_k];
    const double _g = _axial[_k] * _per_Ri, _own = _leak[_node], _held = _charge[_node];
    const double _inverse = 1 / (_g + _own);
    _leak[_up] += _g * _own * _inverse;
    _charge[_up] += _g * _held * _inverse;
    _leak[_node] = _g * _inverse;
    _charge[_node] = _held * _inverse;
}
_charge[*_order] /= _leak[*_order];
for (int64_t _k = 1; _k < _nodes; _k++) _charge[_order[_k]] += _leak[_order[_k]] * _charge[_parent[_k]];
#pragma omp simd
for (int64_t _k = 0; _k < _n; _k++) {
    {{ pointer(op.axial_current) }}[_k] = {{ Cm }}[_k] * (_charge[_k] - {{ v }}[_k]) * _per_dt;
    {{ v }}[_k] = _charge[_k];
}
