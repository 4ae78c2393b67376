{% from "macros.cpp" import events, grow, reserve with context %}
{% set body = make_body() %}
{{ events(eventspace_variable, value("_source_start"), value("_source_stop")) }}
if (_events.count == 0) return cx::DONE;
{{ body.before }}
const int64_t _known = {{ value("N") }};
if (_known + _events.count > INT32_MAX) return cx::OUT_OF_MEMORY;
{% for name, recorded in record_variables | dictsort %}
{{ grow("_into%d" % loop.index0, recorded, "_known + _events.count") }}
{% endfor %}
{{ value("N") }} = _known + _events.count;
{{ reserve("_events.count") }}
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _idx = _events.index[_k];
    {{ body.inside | indent }}
{% for name in record_variables | sort %}
    _into{{ loop.index0 }}[_known + _k] = {{ body.name("_to_record_" ~ name) }};
{% endfor %}
    {{ array("count") }}[_idx - {{ value("_source_start") }}]++;
}
