{% from "macros.cpp" import reserve with context %}
{% set condition, statement = make_body("condition"), make_body("statement") %}
{{ condition.before }}
{{ statement.before }}
const int64_t _n = {{ value("N") }};
{{ reserve("_n") }}
for (int64_t _k = 0; _k < _n; _k++) {
    const int64_t _idx = _k;
    {{ condition.inside | indent }}
    if (!{{ condition.name("_cond") }}) continue;
    {{ statement.inside | indent }}
}
