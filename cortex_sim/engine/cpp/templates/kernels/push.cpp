{% from "macros.cpp" import events, queue with context %}
{% set layout = op.queue.layout %}
{{ events(op.events) }}
if (_events.count == 0) return;
{{ queue(op.queue) }}
const int32_t *const _bundles = {{ pointer(layout.first_bundle) }}, *const _start = {{ pointer(layout.bundle_start) }};
const int64_t _first = {{ at_start(op.events.start) }};
int64_t _count = 0;
for (int64_t _k = 0; _k < _events.count; _k++)
    _count += _bundles[_events.index[_k] - _first + 1] - _bundles[_events.index[_k] - _first];
if (!cx::has_room(_loop, {{ header(op.queue.chunks) }}, _queue.chunks_for(_count))) return;
_loop->work += _count;
_queue.state.entries += _count;
for (int64_t _k = 0; _k < _events.count; _k++) {
    const int64_t _source = _events.index[_k] - _first;
    for (int32_t _bundle = _bundles[_source], _last = _bundles[_source + 1]; _bundle < _last; _bundle++)
        _queue.push(_start[_bundle], _start[_bundle + 1], {{ pointer(layout.bundle_delay) }}[_bundle]);
}
