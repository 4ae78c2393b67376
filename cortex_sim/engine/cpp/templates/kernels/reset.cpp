{% from "macros.cpp" import events with context %}
{% set body = make_body() %}
{{ events(op.events) }}
if (_events.count == 0) return;
{{ preamble }}
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _idx = _events.index[_k];
    {{ body.inside | indent }}
}
