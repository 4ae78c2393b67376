"""Calls the Cython form of a user's function on arrays."""

import numpy as np
from brian2 import CythonCodeObject, Function
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.core.variables import Variables
from brian2.groups.group import Group
from numpy.typing import ArrayLike

from cortex_sim.engine.ir.nodes import Type

TYPES = {"boolean": Type.BOOLEAN, "integer": Type.INTEGER}
"""The types that a function can declare, other than float."""

_AT_ONCE = 4096  # elements


class InCython(CythonCodeObject):
    """Cython. The device takes a request for plain Cython as no preference, but not for this."""


class CythonFunction:
    """Calls a function that has a Cython form, through a loop that Brian2 compiles for it."""

    def __init__(self, function: Function, name: str, owner: Group, result: Type) -> None:
        self._variables = variables = Variables(owner)
        kinds = [TYPES.get(kind, Type.FLOAT) for kind in function._arg_types]
        self._names = [f"_argument{number}" for number in range(len(kinds))]
        for key, kind in zip([*self._names, "_result"], [*kinds, result], strict=True):
            variables.add_array(key, _AT_ONCE, dtype=kind.dtype.type)
        variables.add_constant("N", 0)
        variables.indices.update(dict.fromkeys([*self._names, "_result"], "_idx"))
        variables._add_variable(name, function)
        self._loop = create_runner_codeobj(
            owner,
            f"_result = {name}({', '.join(self._names)})",
            "stateupdate",
            run_namespace={},
            user_code="",
            check_units=False,
            additional_variables=variables,
            codeobj_class=InCython,
        )

    def __call__(self, *arguments: ArrayLike) -> ArrayLike:
        columns = [x.ravel() for x in np.broadcast_arrays(*arguments, np.zeros(1))]
        variables, parts = self._variables, []
        for first in range(0, len(columns[-1]), _AT_ONCE):
            count = min(len(columns[-1]) - first, _AT_ONCE)
            for name, column in zip(self._names, columns, strict=False):
                variables[name].get_value()[:count] = column[first : first + count]
            self._loop(N=count)
            parts.append(variables["_result"].get_value()[:count].copy())
        return np.concatenate(parts)
