{% from "macros.cpp" import reserve, simd with context %}
{% set body = make_body() %}
{{ body.before }}
{% if body.inside %}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
{{ simd(body.independent(["_sub_idx"])) }}
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = _k;
    {{ body.inside | indent }}
}
{% endif %}
