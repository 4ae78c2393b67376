{% for code in functions.support %}
{{ code }}
{% endfor %}
static __attribute__((noinline)) cx::Status _run(cx::Loop& _loop, const cx::Argument* _args) {
    {{ (args.declarations + functions.setup) | join("\n") | indent }}
    {{ loop | indent }}
    return cx::DONE;
}
