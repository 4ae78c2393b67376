{% from "macros.cpp" import events, grow with context %}
{{ events(variable("_spikespace"), value("_source_start"), value("_source_stop")) }}
const int64_t _row = {{ value("N") }};
{{ grow("_rates", variable("rate"), "_row + 1") }}
{{ grow("_times", variable("t"), "_row + 1") }}
_times[_row] = {{ value("_clock_t") }};
_rates[_row] = _events.count / {{ value("_clock_dt") }} / {{ value("_num_source_neurons") }};
{{ value("N") }} = _row + 1;
