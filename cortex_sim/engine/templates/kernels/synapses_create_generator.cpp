{% from "macros.cpp" import grow with context %}
{% set given = {
    "_" ~ outer_index: "_outer", "_raw" ~ outer_index_array: "_here", inner_variable: "_inner",
    "_" ~ result_index: "_result", "_raw" ~ result_index_array: "_there",
} %}
{% set setup, element = make_body("setup_iterator", given=given), make_body("generator_expr", given=given) %}
{% set test, update = make_body("create_cond", given=given), make_body("update", given=given) %}
{% set reject = "continue" if skip_if_invalid else "return cx::BAD_INDEX" %}
{% set check %}if (_result < 0 || _result >= {{ value(result_index_size) }}) {{ reject }};{% endset %}
{% set condition = test.inside ~ "\nif (!%s) continue;" % test.name("_cond") if test.inside else "" %}
{{ [setup.before, element.before, test.before, update.before] | join("\n") }}
// Partners wait in a buffer until all are known, so that Brian2's arrays grow only once.
const int64_t _known = {{ value("N") }}, _outers = {{ value(outer_index_size) }}, _idx = 0;
int64_t _count = 0, _room = 0;
cx::Heap _partners, _ends, _bitmap;
if (!_ends.resize(8 * _outers)) return cx::OUT_OF_MEMORY;
int64_t* const _end = (int64_t*)_ends.memory;
for (int32_t _outer = 0; _outer < _outers; _end[_outer++] = _count) {
    const int32_t _here = _outer + {{ value(outer_index_offset) }};
    {{ condition | indent if not result_index_condition }}
    {{ setup.inside | indent }}
    const int64_t _low = {{ setup.name("_iter_low") }}, _step = {{ setup.name("_iter_step") }};
    const int64_t _size = -cx::smaller(cx::floor_divide(_low - {{ setup.name("_iter_high") }}, _step), 0);
{% if iterator_func == "sample" and iterator_kwds["sample_size"] == "fixed" %}
    const int64_t _wanted = {{ setup.name("_iter_size") }};
    if (_wanted < 0 {{ "|| _wanted > _size" if not skip_if_invalid }}) {{ reject }};
    if (!_bitmap.resize(_size / 8 + 8)) return cx::OUT_OF_MEMORY;
    memset(_bitmap.memory, 0, _size / 8 + 8);
    cx::Exactly _sample(_loop.random, _size, cx::smaller(_wanted, _size), (uint64_t*)_bitmap.memory);
{% else %}
    cx::EachWith _sample{_loop.random, _size, {{ setup.name("_iter_p") if iterator_func == "sample" else 1 }}};
{% endif %}
    while (_sample.next()) {
        const int32_t _inner = _low + _step * int64_t(_sample.place);
        {{ element.inside | indent(8) }}
        const int32_t _there = _result + {{ value(result_index_offset) }};
        {{ check if result_index_used }}
        {{ condition | indent(8) if result_index_condition }}
        {{ check if not result_index_used }}
        {{ update.inside | indent(8) }}
        for (int32_t _copy = 0; _copy < {{ update.name("_n") }}; _copy++) {
            if (_count == _room) {
                _room = cx::smaller(2 * _room + 1024, INT32_MAX - _known);
                if (_count == _room || !_partners.resize(4 * _room)) return cx::OUT_OF_MEMORY;
            }
            ((int32_t*)_partners.memory)[_count++] = _there;
        }
    }
}
if (_count == 0) return cx::DONE;
{% set near, far = ("pre", "post") if outer_index == "i" else ("post", "pre") %}
{{ grow("_far", variable("_synaptic_" ~ far), "_known + _count") }}
memcpy(_far + _known, _partners.memory, 4 * _count);
_partners.resize(0);
{{ grow("_near", variable("_synaptic_" ~ near), "_known + _count") }}
for (int64_t _outer = 0, _k = 0; _outer < _outers; _outer++)
    for (; _k < _end[_outer]; _k++) _near[_known + _k] = _outer + {{ value(outer_index_offset) }};
