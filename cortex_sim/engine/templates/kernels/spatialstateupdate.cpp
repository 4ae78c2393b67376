{% from "macros.cpp" import block, blocks, reserve with context %}
{% set body, tree = make_body(distinct=[]), cable_tree() %}
// One implicit step of the cable equation, by Hines's elimination over the tree in cable.py.
// A node obeys leak * v + (axial currents) = charge.
double *const _leak = {{ attribute(tree, "leak") }}, *const _charge = {{ attribute(tree, "charge") }};
const double* const _axial = {{ args.buffer(tree.conductances) }};
const int32_t *const _order = {{ attribute(tree, "order") }}, *const _parent = {{ attribute(tree, "parent") }};
const int64_t _n = {{ value("N") }}, _nodes = {{ args.constant(tree.order | length) }};
const double _per_dt = 1 / {{ value("dt") }}, _per_Ri = 1 / {{ value("Ri") }};
{{ body.before }}
{{ reserve("_n") }}
{% set v, Cm, area = array("v"), array("Cm"), array("area") %}
{% set terms %}
_leak[_k] = {{ area }}[_k] * ({{ Cm }}[_k] * _per_dt + {{ body.name("_gtot") }});
_charge[_k] = {{ area }}[_k] * ({{ Cm }}[_k] * _per_dt * {{ v }}[_k] + {{ body.name("_I0") }});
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
    {{ array("Ic") }}[_k] = {{ Cm }}[_k] * (_charge[_k] - {{ v }}[_k]) * _per_dt;
    {{ v }}[_k] = _charge[_k];
}
