{% for code in functions.support %}
{{ code }}
{% endfor %}
static __attribute__((noinline)) bool _run(const cx::Argument* _args) {
    {{ (args.declarations + functions.setup) | join("\n") | indent }}
    {{ loop | indent }}
    return true;
}
