"""The functions that a model can call: Brian2's own, tables of values, and users' functions."""

import inspect
import re
from collections.abc import Mapping, Sequence

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, BinomialFunction, Function, TimedArray
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.groups.group import Group
from brian2.input.timedarray import _find_K
from brian2.utils.stringtools import deindent, word_substitute
from numpy.lib.stride_tricks import as_strided

from cortex_sim.engine.adapter.cython import TYPES, CythonFunction
from cortex_sim.engine.cpp.arguments import stored_type
from cortex_sim.engine.ir import sampling
from cortex_sim.engine.ir.arithmetic import (
    ZERO,
    add,
    compare,
    divide,
    load,
    minimum,
    multiply,
    select,
    to_integer,
)
from cortex_sim.engine.ir.nodes import (
    CppForm,
    Literal,
    Node,
    OnArrays,
    Parameter,
    Site,
    Type,
    UserFunction,
)
from cortex_sim.engine.storage.buffers import Buffer

_DEFAULT_NAMES = {id(function): name for name, function in DEFAULT_FUNCTIONS.items()}
_INCLUDE = re.compile(r"^\s*#\s*include\b.*$", re.MULTILINE)
# Brian2's standalone mode offers these to users' code without their asking.
_USUAL_HEADERS = ("algorithm", "cmath", "cstdint", "cstdlib", "iostream", "vector")
_OPTION_PREFIXES = {
    "sources": "",
    "include_dirs": "-I",
    "library_dirs": "-L",
    "libraries": "-l",
    "runtime_library_dirs": "-Wl,-rpath,",
}


def default_name(function: Function) -> str | None:
    """Return the name of one of Brian2's own functions, or None for any other."""
    return _DEFAULT_NAMES.get(id(function))


def binomial(function: BinomialFunction, site: Site, element: Node) -> Node:
    """Return a draw of `function`, by the normal approximation where Brian2 takes that."""
    sampler = function.implementations["numpy"].get_code(None)
    found = {key: float(x) for key, x in inspect.getclosurevars(sampler).nonlocals.items()}
    if "loc" in found:
        return sampling.normal(site, element, found["loc"], found["scale"])
    return sampling.binomial(site, element, found["n"], found["p"])


class Table:
    """A ``TimedArray``, read where its values lie, so that an edit to them is seen at once."""

    def __init__(self, function: TimedArray, group_dt: float) -> None:
        values = np.asarray(function.values, np.float64)
        if not values.size:
            raise ValueError(f"the TimedArray '{function.name}' has no values")
        if any(stride % values.itemsize for stride in values.strides):
            values = function.values = values.copy()
        values = values.reshape(len(values), -1) if values.ndim == 1 else values
        self._strides = [stride // values.itemsize for stride in values.strides]
        reach = [
            (size - 1) * stride for size, stride in zip(values.shape, self._strides, strict=True)
        ]
        lowest = values[tuple(slice(-1, None) if span < 0 else slice(1) for span in reach)]
        self._memory = Buffer.around(
            as_strided(lowest, [sum(map(abs, reach)) + 1], [values.itemsize])
        )
        self._origin = Parameter(-sum(min(span, 0) for span in reach))
        self.last_column = Parameter(values.shape[1] - 1)
        self._last_row = Parameter(len(values) - 1.0)
        # Like Brian2, this rounds the time to a fine grid, and then takes the row that it is in.
        ticks = _find_K(group_dt, function.dt)
        self._tick, self._rows_in_tick = Parameter(function.dt / ticks), Parameter(1 / ticks)

    def value(self, time: Node, column: Node | None) -> Node:
        """Return the value at `time`. Before the first row and after the last, those rows hold."""
        place = multiply(add(divide(time, self._tick), Literal(0.5)), self._rows_in_tick)
        row = select(compare("greater", place, ZERO), minimum(place, self._last_row), ZERO)
        index = add(self._origin, multiply(to_integer(row), Parameter(self._strides[0])))
        if column is not None:
            stride = self._strides[1]
            index = add(index, column if stride == 1 else multiply(column, Parameter(stride)))
        return load(self._memory, index)


def result_type(function: Function, arguments: Sequence[Node]) -> Type:
    """Return the type of a function's result for these arguments."""
    declared = "boolean" if function._returns_bool else function._return_type
    if declared == "highest":
        return max(argument.type for argument in arguments)
    return TYPES.get(declared, Type.FLOAT)


def user_function(function: Function, name: str, owner: Group, result: Type) -> UserFunction:
    """Describe a user's function, whose result has the given type."""
    cpp = _CppReader(owner).read(function, name) if "cpp" in function.implementations else None
    python: OnArrays
    if cpp is None and "cython" in function.implementations:
        python = CythonFunction(function, name, owner, result)
    else:
        if NumpyCodeObject not in function.implementations:
            function.implementations.add_numpy_implementation(function.pyfunc)
        python = function.implementations[NumpyCodeObject].get_code(owner)
    return UserFunction(name, result, not function.stateless, function.auto_vectorise, cpp, python)


class _CppReader:
    """Gathers the C++ of a function and of all that it depends on."""

    def __init__(self, owner: Group) -> None:
        self._owner, self._draws_random = owner, False
        self._definitions = ["using namespace std;"]
        self._includes = [f"#include <{header}>" for header in _USUAL_HEADERS]
        self._options: list[str] = []
        self._arrays: dict[str, Buffer] = {}

    def read(self, function: Function, name: str) -> CppForm:
        name = self._add(function, name)
        lists = tuple(self._definitions), tuple(self._includes), tuple(self._options)
        return CppForm(name, *lists, self._arrays, self._draws_random)

    def _add(self, function: Function, name: str) -> str:
        """Add a function's code after that of its dependencies, and return its name in C++."""
        if (default := default_name(function)) in ("rand", "randn"):
            self._draws_random = True
            return f"cx::{default}"
        form = function.implementations[CPPCodeGenerator]
        renames = {}
        for alias, needed in form.dependencies.items():
            renames[alias] = self._add(needed, alias)
            if default_name(needed) in ("rand", "randn"):
                renames[f"_{default_name(needed)}"] = renames[alias]
        for key, values in (form.get_namespace(self._owner) or {}).items():
            self._arrays[f"_namespace{key}"] = array = Buffer.around(np.ascontiguousarray(values))
            self._definitions.append(f"static {stored_type(array.dtype)}* _namespace{key};")
        code = form.get_code(self._owner) or ""
        if not isinstance(code, str):
            code = "\n".join(code.get(part, "") for part in ("hashdefine_code", "support_code"))
        self._includes += _INCLUDE.findall(code)
        self._definitions.append(word_substitute(deindent(_INCLUDE.sub("", code)), renames))
        self._add_options(form.compiler_kwds)
        return str(form.name or default or name)

    def _add_options(self, keywords: Mapping[str, list[str]]) -> None:
        self._includes += [f"#include {header}" for header in keywords.get("headers", [])]
        for key, prefix in _OPTION_PREFIXES.items():
            self._options += [f"{prefix}{value}" for value in keywords.get(key, [])]
