{% for text in definitions %}
{{ text }}
{% endfor %}
static __attribute__((noinline)) void _run(cx::Loop* const _loop, const cx::Argument* const _args) {
    {{ start | join("\n") | indent }}
    {{ loop | indent }}
}
