{% from "macros.cpp" import begin_rows, end_rows, events with context %}
{% set body = make_body() %}
{{ events(op.events) }}
if (_events.count == 0) return;
{{ begin_rows(op.columns, "_events.count") }}
{{ preamble }}
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _idx = _events.index[_k];
    {{ body.inside | indent }}
{% for column in op.columns %}
    {{ pointer(column) }}[_row + _k] = {{ body.outputs[loop.index0] }};
{% endfor %}
    {{ pointer(op.counts) }}[_idx - {{ at_start(op.events.start) }}]++;
}
{{ end_rows(op.columns) }}
