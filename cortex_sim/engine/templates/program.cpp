{% for line in includes %}
{{ line }}
{% else %}
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS  // C's own <math.h>, which is much quicker to parse
{% endfor %}
{% for header in ["shared.h", "maths.h", "random.h", "sample.h", "loop.h"] %}
{% include header %}

{% endfor %}
{% for code in kernels %}

namespace kernel{{ loop.index0 }} {
{{ code }}
}
{% endfor %}

// Returns a status, or the index of an operation that needs Python. The next call resumes there.
CX_EXPORT int64_t advance(cx::Loop& loop) {
    const cx::FlushDenormals flush;
    for (;; loop.resume = 0) {
        switch (loop.resume) {
        case 0:
            if (!cx::find_due<{{ clocks }}>(loop)) return cx::FINISHED;
            if (loop.steps == 0) return cx::PAUSED;
            loop.steps--;
{% for call in calls %}
        case {{ loop.index }}:
            if ({{ "loop.clocks[%d].due" % call.clock if clocks > 1 else "true" }}) {
    {% if call.kernel is none %}
                loop.resume = {{ loop.index + 1 }};
                return {{ loop.index0 }};
    {% else %}
        {% if profile %}
                const cx::Stopwatch watch{loop.seconds[{{ loop.index0 }}]};
        {% endif %}
                if (const int64_t status = kernel{{ call.kernel }}::_run(loop, loop.args + {{ call.offset }})) {
                    loop.resume = {{ loop.index }};
                    return status == cx::QUEUE_FULL ? {{ loop.index0 }} : status;
                }
    {% endif %}
            }
{% endfor %}
        default:
            cx::tick<{{ clocks }}>(loop);
        }
    }
}
