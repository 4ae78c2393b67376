{% from "macros.cpp" import block, blocks, reserve, shared with context %}
{% set body = make_body(distinct=[]) %}
{{ body.before }}
{% if body.inside %}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
{% call shared(body) %}
{% call blocks("_from", "_to") %}{{ block(body, "_k") }}{% endcall %}
{% endcall %}
{% endif %}
