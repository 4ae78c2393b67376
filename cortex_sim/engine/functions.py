"""The C++ form of each function that a model calls."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, Function, TimedArray
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator
from brian2.input.timedarray import _find_K
from brian2.utils.stringtools import deindent, get_identifiers, word_substitute

from cortex_sim.engine import binomial
from cortex_sim.engine.arguments import Arguments, stored_type

_FROM_LIBM = "sin cos tan sinh cosh tanh exp expm1 log log1p log10 sqrt ceil floor"
_BUILT_IN = {
    **{name: name for name in _FROM_LIBM.split()},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan")},
    **{name: f"cx::{name}" for name in ("clip", "exprel", "sign", "timestep")},
    "abs": "cx::absolute",
    "int": "cx::truncate",
}
_SAMPLERS = {"rand": "cx::uniform", "randn": "cx::normal"}
_CHEAP = {"abs", "ceil", "clip", "floor", "int", "sign", "timestep"}
_INCLUDE = re.compile(r"^\s*#\s*include\b.*$", re.MULTILINE)
# What Brian2's standalone mode offers to users' code without their asking.
_USUAL_HEADERS = ("algorithm", "cmath", "cstdint", "cstdlib", "iostream", "vector")
_DEFAULT_NAMES = {id(function): name for name, function in DEFAULT_FUNCTIONS.items()}


def has_form(function: Function, language: str) -> bool:
    """Whether `function` has an implementation in "cpp" or "cython"."""
    return _default_name(function) is not None or language in function.implementations


def is_pure(function: Function) -> bool:
    """Whether the engine has its own form of `function`, which keeps no state."""
    return (
        type(function) is TimedArray
        or _default_name(function) in {*_BUILT_IN, *_SAMPLERS}
        or binomial.parameters(function) is not None
    )


def is_fixed(function: Function) -> bool:
    """Whether the C++ form of `function` is sure to be the same in the next run."""
    return is_pure(function) or _default_name(function) is not None


class Functions:
    """Renders the calls of one kernel, and gathers the code that they need.

    Attributes
    ----------
    pure
        False if any function is foreign C++, which may keep state and so must be called
        once for each element, in order.
    setup
        Lines for the start of the kernel.
    streams
        One name for each place that draws a random number for every element of the loop.
    support, includes, options
        Foreign code, its ``#include`` lines, and the compiler options that it asks for.
    """

    def __init__(self, variables: Mapping[str, Any], owner: Any, arguments: Arguments) -> None:
        self._variables, self._owner, self._arguments = variables, owner, arguments
        self._names: dict[int, str] = {}
        self.pure = all(
            is_pure(value) for value in variables.values() if isinstance(value, Function)
        )
        self.draws_random = False
        self.setup: list[str] = []
        self.streams: list[str] = []
        self.support: list[str] = []
        self.includes: list[str] = []
        self.options: list[str] = []

    def is_costly(self, expression: str) -> bool:
        """Whether `expression` calls anything slower than a few multiplications."""
        called = (self._variables.get(name) for name in get_identifiers(expression))
        return "**" in expression or any(
            isinstance(each, Function)
            and type(each) is not TimedArray
            and _default_name(each) not in _CHEAP
            for each in called
        )

    def call(self, name: str, terms: list[str], counter: str | None) -> str:
        """The C++ for ``name(*terms)``, in a loop whose iterations `counter` numbers."""
        function = self._variables[name]
        default = _default_name(function)
        if default in _BUILT_IN:
            return f"{_BUILT_IN[default]}({', '.join(terms)})"
        if default in _SAMPLERS:
            return f"{_SAMPLERS[default]}({self._random_bits(counter)})"
        if parameters := binomial.parameters(function):
            return self._binomial(parameters, self._random_bits(counter))
        if id(function) not in self._names:
            define = self._timed_array if type(function) is TimedArray else self._foreign
            self._names[id(function)] = define(function, name)
        if function.auto_vectorise:
            terms = [*terms, "_idx" if counter else "-1"]
        return f"{self._names[id(function)]}({', '.join(terms)})"

    def _random_bits(self, counter: str | None) -> str:
        self.draws_random = True
        if counter is None:
            return "cx::next_bits(_loop.random)"
        self.streams.append(f"_stream{len(self.streams)}")
        return f"cx::bits({self.streams[-1]}, {counter})"

    def _binomial(self, parameters: Mapping[str, float], bits: str) -> str:
        constant = self._arguments.constant
        if "loc" in parameters:
            mean, deviation = constant(parameters["loc"]), constant(parameters["scale"])
            return f"({mean} + {deviation} * cx::normal({bits}))"
        smallest, table = binomial.alias_table(**parameters)
        entries, mask = self._arguments.buffer(lambda: table), constant(len(table) - 1)
        offset = self._arguments.number(np.int32, lambda: smallest)
        return f"({offset} + cx::tabulated({bits}, {entries}, {mask}))"

    def _timed_array(self, function: TimedArray, _: str) -> str:
        values = np.ascontiguousarray(function.values)

        def current() -> np.ndarray:
            if values is not function.values and not np.may_share_memory(values, function.values):
                values[...] = function.values
            return values

        fine = _find_K(self._owner.clock.dt_, function.dt)
        fields = [function.dt / fine, 1 / fine, len(values), values.size // len(values)]
        terms = [self._arguments.buffer(current), *map(self._arguments.constant, fields)]
        name = f"_table{len(self._names)}"
        self.setup.append(f"const cx::TimedArray {name}{{{', '.join(terms)}}};")
        return name

    def _foreign(self, function: Function, name: str) -> str:
        """Add a function's own C++ code after that of the functions it depends on."""
        form = function.implementations[CPPCodeGenerator]
        own_name = form.name or name
        renames = {}
        for alias, needed in form.dependencies.items():
            if (default := _default_name(needed)) in _SAMPLERS:
                renames[alias] = renames[f"_{default}"] = f"cx::{default}"
                self.setup.append("cx::foreign_position = _loop.random;")
                self.draws_random = True
            elif default in _BUILT_IN:
                renames[alias] = renames[f"_{default}"] = _BUILT_IN[default]
            else:
                if id(needed) not in self._names:
                    self._names[id(needed)] = self._foreign(needed, alias)
                renames[alias] = self._names[id(needed)]
        code = form.get_code(self._owner) or ""
        if not isinstance(code, str):
            code = "\n".join(code.get(part, "") for part in ("hashdefine_code", "support_code"))
        for key, values in (form.get_namespace(self._owner) or {}).items():
            self._add_array(key, np.ascontiguousarray(values))
        self.includes += [
            *(f"#include <{name}>" for name in _USUAL_HEADERS),
            *_INCLUDE.findall(code),
        ]
        self.support.append("using namespace std;")
        self.support.append(word_substitute(deindent(_INCLUDE.sub("", code)), renames))
        self._add_options(form.compiler_kwds)
        return str(own_name)

    def _add_array(self, key: str, values: np.ndarray) -> None:
        self.support.append(f"static {stored_type(values.dtype)}* _namespace{key};")
        self.setup.append(f"_namespace{key} = {self._arguments.buffer(lambda: values)};")

    def _add_options(self, keywords: Mapping[str, list[str]]) -> None:
        self.includes += [f"#include {header}" for header in keywords.get("headers", [])]
        prefixes = {
            "sources": "",
            "include_dirs": "-I",
            "library_dirs": "-L",
            "libraries": "-l",
            "runtime_library_dirs": "-Wl,-rpath,",
        }
        self.options += [
            f"{prefix}{value}"
            for key, prefix in prefixes.items()
            for value in keywords.get(key, [])
        ]


def _default_name(function: Function) -> str | None:
    return _DEFAULT_NAMES.get(id(function))
