const int32_t* const _bins = {{ array("_timebins") }};
const int64_t _total = {{ args.length(variable("_timebins")) }}, _n = {{ value("N") }};
const int64_t _period = {{ value("_period_bins") }};
int64_t _now = {{ value("t_in_timesteps") }}, _next = {{ value("_lastindex") }}, _count = 0;
if (_period > 0) {
    _now %= _period;
    if (_next > 0 && _next <= _total && _bins[_next - 1] >= _now) _next = 0;
}
for (; _next < _total && _bins[_next] <= _now; _next++)
    if (_count < _n) {{ array("_spikespace") }}[_count++] = {{ array("neuron_index") }}[_next];
{{ array("_spikespace") }}[_n] = _count;
{{ value("_lastindex") }} = _next;
