{% include "maths.h" %}

{% include "random.h" %}

{% include "loop.h" %}

{% for line in includes %}
{{ line }}
{% endfor %}
{% for code in kernels %}

namespace kernel{{ loop.index0 }} {
{{ code }}
}
{% endfor %}

// Returns the index of an operation that needs Python. The next call resumes from there.
extern "C" __attribute__((visibility("default"))) int64_t advance(cx::Loop& loop) try {
    const cx::FlushDenormals flush;
    cx::position = loop.random;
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
                if (!kernel{{ call.kernel }}::_run(loop.args + {{ call.offset }})) {
                    loop.resume = {{ loop.index }};
                    return {{ loop.index0 }};
                }
    {% endif %}
            }
{% endfor %}
        default:
            cx::tick<{{ clocks }}>(loop);
        }
    }
} catch (const std::bad_alloc&) {
    return cx::OUT_OF_MEMORY;
}
