{% from "macros.cpp" import begin_rows, end_rows, events with context %}
{{ events(op.events) }}
{{ begin_rows(op.columns, 1) }}
{{ pointer(op.columns[0]) }}[_row] = {{ at_start(op.time) }};
{{ pointer(op.columns[1]) }}[_row] = _events.count / {{ at_start(op.dt) }} / ({{ at_start(op.events.stop) }} - {{ at_start(op.events.start) }});
{{ end_rows(op.columns) }}
