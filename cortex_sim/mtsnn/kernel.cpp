// One pass over the neurons of series `first` to `last`. `job` holds three sizes, then addresses.
#include <stdint.h>
#include <string.h>
using real = {{ real }};
{% macro row(name, array) %}
            const int64_t {{ name }}_step = {{ "pools" if array.pooled else "positions" }} * channels;
            real* {{ name }} = (real*) *address++{% if array.steps %} + series * {{ array.steps }} * {{ name }}_step + {{ "pool" if array.pooled else "position" }} * channels{% endif %};
{% endmacro %}

extern "C" __attribute__((visibility("default")))
void rows(int64_t first, int64_t last, const int64_t* job) {
    const int64_t positions = job[0], channels = job[1], size = job[2];
    const int64_t pools = (positions + size - 1) / size;
    for (int64_t series = first; series < last; ++series)
        for (int64_t position = 0, pool = 0; position < positions; pool += ++position == (pool + 1) * size) {
            const int64_t* address = job + 3;
{% for array in inputs %}
{{ row("in%d" % loop.index0, array) }}
{% endfor %}
{% for array, _ in outputs %}
{{ row("out%d" % loop.index0, array) }}
{% if array.pooled %}
            for (int t = 0; t < {{ array.steps }} && position == pool * size; ++t)
                memset(out{{ loop.index0 }} + t * pools * channels, 0, channels * sizeof(real));
{% endif %}
{% endfor %}
{% if sums %}
            real* sums = (real*) *address + series * {{ sums|length }} * channels;
{% endif %}
            #pragma omp simd
            for (int64_t c = 0; c < channels; ++c) {
{% for name, value in statements.items() %}
                const auto {{ name }} = {{ value }};
{% endfor %}
{% for array, values in outputs %}
{% set out = "out%d" % loop.index0 %}
{% for value in values %}
                {{ out }}[{{ loop.index0 }} * {{ out }}_step + c] {{ "+=" if array.pooled else "=" }} {{ value.node.name }};
{% endfor %}
{% endfor %}
{% for value in sums %}
                sums[{{ loop.index0 }} * channels + c] += {{ value.node.name }};
{% endfor %}
            }
        }
}
