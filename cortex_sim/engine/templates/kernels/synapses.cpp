{% from "macros.cpp" import reserve, simd with context %}
{% set queue = pathway.queue %}
{% set adjacent = queue.is_run(pathway.synapse_targets.get_value()) %}
{% set known = {pathway.synapse_sources: "_source"} %}
{% if adjacent and known.update({pathway.synapse_targets: "(_target + _k)"}) %}{% endif %}
{% set body = make_body(known) %}
{% set order = attribute(queue, "order") if queue.order is not none %}
int64_t* const _cursor = {{ attribute(queue, "cursor") }};
int64_t* const _filled = {{ attribute(queue, "filled") }} + *_cursor;
const int32_t* _entry = {{ attribute(queue, "ring") }} + 2 * *_cursor * {{ capacity(queue) }};
const int32_t* const _end = _entry + 2 * *_filled;
*_filled = 0;
if (++*_cursor == {{ slots(queue) }}) *_cursor = 0;
if (_entry == _end) return true;
{{ body.before }}
for (; _entry < _end; _entry += 2) {
    const int64_t _start = _entry[0], _n = _entry[1] - _start;
    const int64_t _head = {{ order ~ "[_start]" if order else "_start" }};
    const int64_t _source = {{ args.array(pathway.synapse_sources) }}[_head];
    const int64_t _target = {{ args.array(pathway.synapse_targets) }}[_head];
    {{ reserve("_n") }}
    {{ simd(adjacent and body.independent(["_postsynaptic_idx" if pathway.prepost == "pre" else "_presynaptic_idx"])) }}
    for (int64_t _k = 0; _k < _n; _k++) {
        const int64_t _idx = {{ order ~ "[_start + _k]" if order else "_start + _k" }};
        {{ body.inside | indent(8) }}
    }
}
