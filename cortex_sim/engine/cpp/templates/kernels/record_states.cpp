{% from "macros.cpp" import begin_rows, end_rows with context %}
{% set body, arrays = make_body(), op.columns + (op.times,) %}
{{ begin_rows(arrays, 1) }}
{{ preamble }}
{{ pointer(op.times) }}[_row] = {{ at_start(op.time) }};
for (int64_t _idx = 0, _n = {{ at_start(op.size) }}; _idx < _n; _idx++) {
    {{ body.inside | indent }}
{% for column in op.columns %}
    {{ pointer(column) }}[_row * _n + _idx] = {{ body.outputs[loop.index0] }};
{% endfor %}
}
{{ end_rows(arrays) }}
