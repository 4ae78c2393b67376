{# Reserves `count` random numbers for each place in the loop that draws one. #}
{% macro reserve(count) %}
{% for stream in functions.streams %}
const uint64_t {{ stream }} = cx::reserve(_loop.random, {{ count }});
{% endfor %}
{% endmacro %}

{# Declares _events: those in `space` that belong to the neurons from `start` up to `stop`. #}
{% macro events(space, start, stop) %}
const cx::Events _events({{ args.array(space) }}, {{ args.length(space) }}, {{ start }}, {{ stop }});
{% endmacro %}

{# Runs the body for _k from _first up to _last, at most a block, with `index` as its element. #}
{% macro block(body, index, after="") %}
{{ body.buffers }}
{% for code in [body.gather, body.inside ~ "\n" ~ after, body.scatter] if code %}
{{ "#pragma omp simd" if body.loop.vectorised and loop.index0 == (1 if body.gather else 0) }}
for (int64_t _k = _first; _k < _last; _k++) {
    const int64_t _idx = {{ index }};
    {{ code | indent }}
}
{% endfor %}
{% endmacro %}

{% macro blocks(start, stop) %}
for (int64_t _first = {{ start }}, _stop = {{ stop }}; _first < _stop; _first += cx::BLOCK) {
    const int64_t _last = cx::smaller(_first + cx::BLOCK, _stop);
    {{ caller() | indent }}
}
{% endmacro %}

{# Shares the elements 0 to _n among the threads. #}
{% macro shared(body) %}
const int64_t _parts = cx::share(_loop, {{ "_n >= %d" % (256 if body.loop.costly else 2048) if body.loop.independent else "false" }}, [=](int64_t _part, int64_t _parts) {
    const int64_t _from = cx::boundary(_n, _part, _parts), _to = cx::boundary(_n, _part + 1, _parts);
    {{ caller() | indent }}
});
{% endmacro %}

{# Declares `name`: the first element of a monitor's array, once it has `rows` rows. #}
{% macro grow(name, variable, rows) %}
auto* const {{ name }} = {{ args.grown(variable, rows) }};
if (!{{ name }}) return cx::OUT_OF_MEMORY;
{% endmacro %}
