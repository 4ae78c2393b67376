{# Declares _events, those of this step. #}
{% macro events(of) %}
const cx::Events _events({{ header(of.space) }}, {{ at_start(of.start) }}, {{ at_start(of.stop) }});
{% endmacro %}

{# Declares _queue. #}
{% macro queue(of) %}
cx::Queue _queue({{ header(of.state) }}, {{ header(of.slots) }}, {{ header(of.chunks) }});
{% endmacro %}

{# Runs the body for _k from _first up to _last, at most a block, with `index` as its element. #}
{% macro block(body, index, after="") %}
{{ body.buffers }}
{% for code in [body.gather, body.inside ~ "\n" ~ after, body.scatter] if code %}
{{ "#pragma omp simd" if body.plan.vectorised and loop.index0 == (1 if body.gather else 0) }}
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
_loop->work += _n;
const int64_t _parts = cx::share(_loop, {{ "_n >= %d" % (256 if body.plan.costly else 2048) if body.plan.independent else "false" }}, [=](int64_t _part, int64_t _parts) {
    const int64_t _from = cx::boundary(_n, _part, _parts), _to = cx::boundary(_n, _part + 1, _parts);
    {{ caller() | indent }}
});
{% endmacro %}

{# Declares _row, a monitor's first new row, and makes sure that `arrays` can take `count` more. #}
{% macro begin_rows(arrays, count) %}
int64_t _row = cx::maximum({{ pointer(op.rows) }}[0], 0);
{% for array in arrays %}
_row = cx::smaller(_row, {{ header(array) }}->length);
{% endfor %}
const int64_t _rows = _row + {{ count }};
if (_rows > INT32_MAX) return void(_loop->status = cx::TOO_MANY);
{% for array in arrays %}
if (!cx::has_room(_loop, {{ header(array) }}, _rows)) return;
{% endfor %}
{% endmacro %}

{% macro end_rows(arrays) %}
{% for array in arrays %}
cx::publish({{ header(array) }}, _rows);
{% endfor %}
__atomic_store_n({{ pointer(op.rows) }}, _rows, __ATOMIC_RELEASE);
{% endmacro %}
