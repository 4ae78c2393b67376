{% from "macros.cpp" import events with context %}
{% set queue = owner.queue %}
{% set first = args.constant(queue.source_start) %}
{{ events(eventspace_variable, first, args.constant(queue.source_stop)) }}
if (_events.count == 0) return cx::DONE;
int64_t* const _cursor = {{ attribute(queue, "cursor") }};
const int64_t _capacity = {{ capacity(queue) }}, _slots = {{ slots(queue) }}, _now = _cursor[0];
int64_t _fullest = _cursor[1];
if (_fullest + _events.count > _capacity) return cx::QUEUE_FULL;  // a spike adds at most one entry to a slot
const int32_t* const _bundles = {{ attribute(queue.layout, "first_bundle") }} - {{ first }};
const int32_t* const _start = {{ attribute(queue.layout, "bundle_start") }};
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int32_t _source = _events.index[_k], _last = _bundles[_source + 1];
    for (int32_t _bundle = _bundles[_source]; _bundle < _last; _bundle++) {
        int64_t _slot = _now + {{ attribute(queue.layout, "bundle_delay") }}[_bundle];
        _slot -= _slot >= _slots ? _slots : 0;
        const int64_t _entry = {{ attribute(queue, "filled") }}[_slot]++;
        memcpy({{ attribute(queue, "ring") }} + 2 * (_slot * _capacity + _entry), _start + _bundle, 8);
        _fullest = _entry >= _fullest ? _entry + 1 : _fullest;
    }
}
_cursor[1] = _fullest;
