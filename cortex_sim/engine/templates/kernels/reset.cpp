{% from "macros.cpp" import events, reserve with context %}
{% set body = make_body() %}
{{ events(eventspace_variable, 0, "INT32_MAX") }}
if (_events.count == 0) return cx::DONE;
{{ body.before }}
{{ reserve("_events.count") }}
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _idx = _events.index[_k];
    {{ body.inside | indent }}
}
