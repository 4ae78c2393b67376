{% from "macros.cpp" import events with context %}
{% set times, rates = args.growing(variable("t")), args.growing(variable("rate")) %}
{{ events(variable("_spikespace"), value("_source_start"), value("_source_stop")) }}
const int64_t _row = {{ times }}->size();
{{ rates }}->resize(_row + 1);
{{ times }}->resize(_row + 1);
(*{{ times }})[_row] = {{ value("_clock_t") }};
(*{{ rates }})[_row] = _events.count / {{ value("_clock_dt") }} / {{ value("_num_source_neurons") }};
{{ value("N") }} = _row + 1;
