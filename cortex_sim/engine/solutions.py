"""Solved equations, kept on disk: SymPy takes a second or more for a typical model."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import brian2
from brian2 import BrianObject, Equations, Function, StateUpdateMethod
from brian2.groups.group import CodeRunner
from brian2.utils.logger import get_logger

from cortex_sim.compiler import cache_folder, digest
from cortex_sim.engine import feedforward

_STOCK = {
    name: method for name, method in StateUpdateMethod.stateupdaters.items() if "gsl" not in name
}
_VERSION = (brian2.__version__, digest(Path(feedforward.__file__).read_bytes()))


@contextmanager
def cached_methods(objects: Sequence[BrianObject]) -> Iterator[None]:
    """Within the block, state updaters with one of Brian2's own methods look here first."""
    runners = (each for each in objects if isinstance(each, CodeRunner))
    methods = {each: each.method_choice for each in runners if "method_choice" in vars(each)}
    try:
        for updater, choice in methods.items():
            names = tuple(choice) if isinstance(choice, list | tuple) else (choice,)
            if names and all(
                isinstance(n, str)
                and n in _STOCK
                and StateUpdateMethod.stateupdaters[n] is _STOCK[n]
                for n in names
            ):
                vars(updater)["method_choice"] = _Cached(choice, names[0], updater.group.name)
        yield
    finally:
        for updater, choice in methods.items():
            vars(updater)["method_choice"] = choice


@dataclass(eq=False)
class _Cached:
    choice: str | Sequence[str]
    first: str
    group: str

    __hash__ = None  # type: ignore[assignment]  # keeps Brian2 from storing each instance for good

    def __call__(self, equations: Equations, variables: Mapping[str, Any], options: Any) -> str:
        facts = [_VERSION, self.choice, options, *_facts(equations, variables)]
        path = cache_folder() / "equations" / digest(repr(facts).encode())
        with suppress(OSError, ValueError, TypeError):
            checksum, code = json.loads(path.read_bytes())
            if checksum == digest(repr(code).encode()):
                return str(code)
        code = self._solve(equations, variables, options)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump([digest(repr(code).encode()), code], file)
        os.replace(file.name, path)  # noqa: PTH105
        return str(code)

    def _solve(self, equations: Equations, variables: Mapping[str, Any], options: Any) -> str:
        if (
            self.first in ("exact", "linear")
            and not options
            and (code := feedforward.solve(equations, variables))
        ):
            if not isinstance(self.choice, str):
                message = (
                    f"No numerical integration method specified for group '{self.group}', "
                    "using method 'exact'."
                )
                get_logger("brian2.stateupdaters.base").info(message, "method_choice")
            return code
        return str(
            StateUpdateMethod.apply_stateupdater(
                equations, variables, self.choice, options, self.group
            )
        )


def _facts(equations: Equations, variables: Mapping[str, Any]) -> Iterator[Any]:
    """All that a solution depends on. The values of constants are not among it."""
    for each in equations.ordered:
        yield each.varname, each.type, each.var_type, str(each.expr), each.flags, each.dim._dims
    dt = variables["dt"].get_value()[0] if "dt" in variables else None
    for name, value in sorted(variables.items()):
        if isinstance(value, Function):
            yield name, value.stateless, value.is_locally_constant(dt), str(value.sympy_func)
        else:
            yield (
                name,
                type(value).__name__,
                str(value.dtype),
                value.scalar,
                value.constant,
                getattr(value, "expr", ""),
            )
