{# Reserves `count` random numbers for each place in the loop that draws one. #}
{% macro reserve(count) %}
{% for stream in functions.streams %}
const uint64_t {{ stream }} = cx::reserve({{ count }});
{% endfor %}
{% endmacro %}

{% macro simd(allowed) %}
{{ "#pragma omp simd" if allowed }}
{% endmacro %}

{# Declares _events: those in `space` that belong to the neurons from `start` up to `stop`. #}
{% macro events(space, start, stop) %}
const cx::Events _events({{ args.array(space) }}, {{ args.length(space) }}, {{ start }}, {{ stop }});
{% endmacro %}
