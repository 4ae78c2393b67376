{% from "macros.cpp" import reserve with context %}
{% set body = make_body() %}
{% set times = args.growing(variable("t")) %}
const int64_t _row = {{ times }}->size(), _n = {{ args.length(variable("_indices")) }};
{% for name, recorded in _recorded_variables | dictsort %}
{{ args.growing(recorded) }}->resize_along_first(_row + 1);
auto* const _into{{ loop.index0 }} = {{ args.growing(recorded) }}->get_data_ptr() + _row * {{ args.growing(recorded) }}->stride();
{% endfor %}
{{ times }}->resize(_row + 1);
(*{{ times }})[_row] = {{ value("_clock_t") }};
{{ value("N") }} = _row + 1;
{{ body.before }}
{{ reserve("_n") }}
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = {{ array("_indices") }}[_k];
    {{ body.inside | indent }}
{% for name in _recorded_variables | sort %}
    _into{{ loop.index0 }}[_k] = {{ body.name("_to_record_" ~ name) }};
{% endfor %}
}
