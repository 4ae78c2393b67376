"""Decides which code becomes a kernel, and which goes to one of Brian2's own targets."""

from collections.abc import Mapping
from typing import Any

from brian2 import CythonCodeObject, Function, NumpyCodeObject

from cortex_sim.engine.functions import has_form, is_fixed
from cortex_sim.engine.kernel import ASSIGN, CONNECT, OPERATIONS, PUSH, Kernel
from cortex_sim.engine.queue import Queue
from cortex_sim.engine.storage import field_of

# Code that runs once is only worth a compile above these sizes.
LARGE_ASSIGNMENT = 500_000  # elements
LARGE_CONNECTION = 30_000_000  # pairs of neurons


class _InCython(CythonCodeObject):
    """Cython, for a function that has no other compiled form.

    A class of its own, because the device takes a request for plain Cython as no preference.
    """


def target_for(owner: Any, template: str, variables: dict[str, Any], asked: Any) -> Any:
    """The class of code object. `asked` is NumPy's unless the model names another."""
    queue = owner.queue if template == PUSH else variables.get("_queue")
    made_elsewhere = queue is not None and not isinstance(queue, Queue)  # on another device
    if made_elsewhere or asked is not NumpyCodeObject:
        return asked
    functions = [each for each in variables.values() if isinstance(each, Function)]
    foreign = not all(map(is_fixed, functions))
    compilable = template in OPERATIONS and all(has_form(each, "cpp") for each in functions)
    if compilable and (foreign or _is_large(owner, template, variables)):
        return Kernel
    contiguous = template != "synapses" and not any(map(field_of, variables.values()))
    if foreign and contiguous and all(has_form(each, "cython") for each in functions):
        needed = getattr(CythonCodeObject.templater, template).variables - set(variables)
        variables.update(owner.resolve_all(needed, run_namespace={}, user_identifiers=set()))
        return _InCython
    return asked


def _is_large(owner: Any, template: str, variables: Mapping[str, Any]) -> bool:
    if template == ASSIGN:
        return bool(variables["N"].item() >= LARGE_ASSIGNMENT)
    return template != CONNECT or len(owner.source) * len(owner.target) >= LARGE_CONNECTION
