{% from "macros.cpp" import block, blocks, queue with context %}
{% set layout, wiring = op.queue.layout, op.queue.wiring %}
{% set targets, order = pointer(layout.targets), not layout.form.in_order and pointer(layout.order) %}
{% set target = at_element(wiring.targets) %}
{% set body = make_body(
    known={
        at_element(wiring.sources): "_source",
        target: "(_target + _k)" if layout.form.adjacent else "int32_t(_targets[_k])",
    },
    distinct=[target] if layout.form.ascending else none,
    scattered=([ELEMENT] if order else []) + ([] if layout.form.adjacent else [target]),
    time=op.time,
    dt=op.dt,
) %}
{# Each thread takes the synapses onto its own neurons, so sums keep their order. #}
{% set divisible = body.plan.independent and not (body.plan.vectorised and body.plan.costly) %}
{{ queue(op.queue) }}
if (_queue.skip_if_idle()) return;
if (!cx::has_room(_loop, {{ header(op.queue.due) }}, _queue.state.entries)) return;
if (!cx::has_room(_loop, {{ header(op.queue.chunks) }}, _queue.chunks_for(0))) return;
const int32_t* const _entries = {{ pointer(op.queue.due) }};
int64_t _count;
const int32_t* const _end = _queue.take({{ pointer(op.queue.due) }}, _count);
const int64_t _total = _count;
if (_entries == _end) return;
{{ preamble }}
const int64_t _neurons = {{ pointer(layout.neurons) }}[0];
_loop->work += _total;
cx::share(_loop, {{ "_neurons >= 256 && _total >= 512 && _total >= 8 * (_end - _entries)" if divisible else "false" }}, [=](int64_t _part, int64_t _parts) {
    const int64_t _low = cx::boundary(_neurons, _part, _parts), _high = cx::boundary(_neurons, _part + 1, _parts);
    for (const int32_t* _entry = _entries; _entry < _end; _entry += 2) {
        const int64_t _start = _entry[0], _n = _entry[1] - _start;
        const auto* const _targets = {{ targets }} + _start;
        if (_entry + 4 < _end) cx::prefetch({{ targets }} + _entry[4], _entry[5] - _entry[4], _part, _parts);
        if (_entry + 4 < _end) { {{ body.prefetch(order ~ "[_entry[4]]" if order else "_entry[4]") }} }
{% if order %}
        if (_entry + 8 < _end) __builtin_prefetch({{ order }} + _entry[8]);
{% endif %}
        const int64_t _source = {{ pointer(wiring.sources) }}[{{ order ~ "[_start]" if order else "_start" }}];
        const int64_t _target = *_targets;
        int64_t _from = 0, _to = _n;
{% if divisible %}
        if (_part > 0) _from = cx::locate(_targets, _n, _low);
        if (_part < _parts - 1) _to = cx::locate(_targets, _n, _high);
{% endif %}
{% set index = order ~ "[_start + _k]" if order else "_start + _k" %}
{% filter indent(8, true) %}
{% if body.plan.vectorised %}
{% call blocks("_from", "_to") %}{{ block(body, index) }}{% endcall %}
{% else %}
{{ "#pragma GCC unroll 4" if body.plan.nodes | length < 10 }}
for (int64_t _k = _from; _k < _to; _k++) {
{% if order and body.prefetch("0") %}
    if (_k + 24 < _to) { {{ body.prefetch(order ~ "[_start + _k + 24]") }} }
{% endif %}
    const int64_t _idx = {{ index }};
    {{ body.inside | indent }}
}
{% endif %}
{% endfilter %}
    }
});
