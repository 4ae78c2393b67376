{% from "macros.cpp" import events, reserve with context %}
{% set body = make_body() %}
{{ events(eventspace_variable, value("_source_start"), value("_source_stop")) }}
if (_events.count == 0) return true;
{{ body.before }}
const int64_t _known = {{ value("N") }};
if (_known + _events.count > INT32_MAX) throw std::bad_alloc();
{% for name, recorded in record_variables | dictsort %}
{{ args.growing(recorded) }}->resize(_known + _events.count);
{% endfor %}
{{ value("N") }} = _known + _events.count;
{{ reserve("_events.count") }}
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _idx = _events.index[_k];
    {{ body.inside | indent }}
{% for name, recorded in record_variables | dictsort %}
    (*{{ args.growing(recorded) }})[_known + _k] = {{ body.name("_to_record_" ~ name) }};
{% endfor %}
    {{ array("count") }}[_idx - {{ value("_source_start") }}]++;
}
