// Adds to `partners` those of the next neurons, and to `counts` how many each has. It leaves off
// after a while, so that Python can take them away and answer Ctrl-C.
{{ preamble }}
cx::Array *const _partners = {{ header(partners) }}, *const _counts = {{ header(counts) }};
for (int64_t _idx = _counts->length, _work = 0; _idx < {{ at_start(op.size) }} && _work < 1 << 20; _counts->length = ++_idx) {
    int64_t _count = _partners->length;
    {{ pointer(counts) }}[_idx] = 0;
    {{ compute(op.wanted) | indent }}
    if (!{{ value(op.wanted) }}) continue;
    {{ compute(op.first, op.stride, op.candidates, op.random_bits, op.sample_size or op.probability) | indent }}
{% if op.sample_size %}
{% set bitmap = scratch() %}
    if (!cx::has_room(_loop, {{ header(bitmap) }}, {{ value(op.candidates) }} / 64 + 1)) return;
    cx::Exactly _sample({{ value(op.random_bits) }}, {{ value(op.candidates) }}, {{ value(op.sample_size) }}, (uint64_t*){{ pointer(bitmap) }});
{% else %}
    cx::EachWith _sample{ {{ value(op.random_bits) }}, {{ value(op.candidates) }}, {{ value(op.probability) }} };
{% endif %}
    for (; _sample.next(); _work++) {
        const int64_t _candidate = {{ value(op.first) }} + {{ value(op.stride) }} * int64_t(_sample.place);
{% for test in [op.possible, op.code.condition] %}
        {{ compute(test) | indent(8) }}
        if (!{{ value(test) }}) continue;
{% endfor %}
        {{ compute(*op.code.outputs) | indent(8) }}
        const int64_t _copies = {{ value(op.code.outputs[1]) }};
        if (_count + _copies > INT32_MAX) return void(_loop->status = cx::TOO_MANY);
        if (!cx::has_room(_loop, _partners, _count + _copies)) return;
        for (int64_t _copy = 0; _copy < _copies; _copy++) {{ pointer(partners) }}[_count++] = {{ value(op.code.outputs[0]) }};
    }
    {{ pointer(counts) }}[_idx] = _count - _partners->length;
    _work += _count - _partners->length;
    _partners->length = _count;
}
