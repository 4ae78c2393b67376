const int32_t* const _steps = {{ pointer(op.steps) }};
const int64_t _total = {{ header(op.steps) }}->length, _n = {{ header(op.space) }}->length - 1;
const int64_t _period = {{ at_start(op.period) }};
const int64_t _now = _period > 0 ? {{ at_start(op.step) }} % _period : {{ at_start(op.step) }};
// The position is only a hint. It is wrong after a period, a pause or a change of dt.
int64_t _next = cx::minimum<int64_t>(cx::maximum({{ pointer(op.position) }}[0], 0), _total);
if (_next > 0 && _steps[_next - 1] >= _now) _next = 0;
while (_next < _total && _steps[_next] < _now) _next++;
int64_t _count = 0;
while (_next + _count < _total && _steps[_next + _count] == _now) _count++;
if (_count > _n) return cx::fail(_loop, {{ rule_number(op.rule) }}, _count, 0, _n);
memcpy({{ pointer(op.space) }}, {{ pointer(op.neurons) }} + _next, 4 * _count);
{{ pointer(op.space) }}[_n] = _count;
{{ pointer(op.position) }}[0] = _next + _count;
