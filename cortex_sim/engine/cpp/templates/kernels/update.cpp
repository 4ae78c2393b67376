{% from "macros.cpp" import block, blocks, shared with context %}
{% set body = make_body(distinct=op.distinct, size=op.size) %}
{{ preamble }}
{% if body.inside or body.gather %}
const int64_t _n = {{ at_start(op.size) }};
{% call shared(body) %}
{% call blocks("_from", "_to") %}{{ block(body, "_k") }}{% endcall %}
{% endcall %}
{% endif %}
