{% from "macros.cpp" import block, blocks, reserve with context %}
{% set queue = pathway.queue %}
{% set layout = queue.layout %}
{% set targets = attribute(layout, "targets") %}
{% set order = attribute(layout, "order") if layout.order is not none %}
{% set body = make_body(
    known={
        pathway.synapse_sources: "_source",
        pathway.synapse_targets: "(_target + _k)" if layout.adjacent else "int32_t(_targets[_k])",
    },
    distinct=[pathway.synapse_targets] if layout.ascending else none,
    scattered=(["_idx"] if order else []) + ([] if layout.adjacent else [pathway.synapse_targets]),
    dt=owner.clock.dt_,
) %}
{# Each thread takes the synapses onto its own neurons, so sums keep their order. #}
{% set divisible = body.loop.independent and not (body.loop.vectorised and body.loop.costly) %}
int64_t* const _cursor = {{ attribute(queue, "cursor") }};
int64_t* const _filled = {{ attribute(queue, "filled") }} + *_cursor;
const int32_t* const _entries = {{ attribute(queue, "ring") }} + 2 * *_cursor * {{ capacity(queue) }};
const int32_t* const _end = _entries + 2 * *_filled;
*_filled = 0;
if (++*_cursor == {{ slots(queue) }}) *_cursor = 0;
if (_entries == _end) return cx::DONE;
{{ body.before }}
int64_t _total = 0;
for (const int32_t* _entry = _entries; _entry < _end; _entry += 2) _total += _entry[1] - _entry[0];
const int64_t _neurons = {{ args.constant(layout.neurons) }};
{{ reserve("_total") }}
cx::share(_loop, {{ "_neurons >= 256 && _total >= 512 && _total >= 8 * (_end - _entries)" if divisible else "false" }}, [=](int64_t _part, int64_t _parts) {
    const int64_t _low = cx::boundary(_neurons, _part, _parts), _high = cx::boundary(_neurons, _part + 1, _parts);
    int64_t _drawn = 0;
    for (const int32_t* _entry = _entries; _entry < _end; _entry += 2) {
        const int64_t _start = _entry[0], _n = _entry[1] - _start;
        const auto* const _targets = {{ targets }} + _start;
        if (_entry + 4 < _end) cx::prefetch({{ targets }} + _entry[4], _entry[5] - _entry[4], _part, _parts);
        if (_entry + 4 < _end) { {{ body.prefetch(order ~ "[_entry[4]]" if order else "_entry[4]") }} }
{% if order %}
        if (_entry + 8 < _end) __builtin_prefetch({{ order }} + _entry[8]);
{% endif %}
        const int64_t _source = {{ args.array(pathway.synapse_sources) }}[{{ order ~ "[_start]" if order else "_start" }}];
        const int64_t _target = *_targets;
        int64_t _from = 0, _to = _n;
{% if divisible %}
        if (_part > 0) _from = cx::locate(_targets, _n, _low);
        if (_part < _parts - 1) _to = cx::locate(_targets, _n, _high);
{% endif %}
{% for stream in functions.streams %}
        const uint64_t {{ stream }}_here = {{ stream }} + cx::STRIDE * _drawn, {{ stream }} = {{ stream }}_here;
{% endfor %}
        _drawn += _n;
{% set index = order ~ "[_start + _k]" if order else "_start + _k" %}
{% filter indent(8, true) %}
{% if body.loop.vectorised %}
{% call blocks("_from", "_to") %}{{ block(body, index) }}{% endcall %}
{% else %}
{{ "#pragma GCC unroll 4" if body.inside.count("\n") < 8 }}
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
