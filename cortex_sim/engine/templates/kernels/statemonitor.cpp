{% from "macros.cpp" import grow, reserve with context %}
{% set body = make_body() %}
const int64_t _row = {{ value("N") }}, _n = {{ args.length(variable("_indices")) }};
{% for name, recorded in _recorded_variables | dictsort %}
{{ grow("_into%d" % loop.index0, recorded, "_row + 1") }}
{% endfor %}
{{ grow("_times", variable("t"), "_row + 1") }}
_times[_row] = {{ value("_clock_t") }};
{{ value("N") }} = _row + 1;
{{ body.before }}
{{ reserve("_n") }}
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = {{ array("_indices") }}[_k];
    {{ body.inside | indent }}
{% for name in _recorded_variables | sort %}
    _into{{ loop.index0 }}[_row * _n + _k] = {{ body.name("_to_record_" ~ name) }};
{% endfor %}
}
