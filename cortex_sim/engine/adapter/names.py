"""Finds what the names in an object's code refer to."""

import numbers
import weakref
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from brian2 import Function, get_dimensions
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import Constant, Variable
from brian2.groups.group import Group
from brian2.units.fundamentalunits import Dimension

from cortex_sim.engine.ir.nodes import Number, Parameter
from cortex_sim.engine.storage.buffers import Buffer

type Namespace = Mapping[str, object]


def as_number(value: object) -> Number | None:
    """Return `value` as a plain number, or None if it is not a single real one."""
    if not isinstance(value, numbers.Number | np.ndarray | np.generic) or np.asarray(value).ndim:
        return None
    number = np.asarray(value).item()
    if not isinstance(number, bool | int | float):
        return None
    return number if abs(number) < 2**63 else float(number)


@dataclass
class External:
    """A name that the code takes from a namespace: that of its `owner`, or else the run's.

    If it is a number, `parameter` and `dimensions` are its own. Otherwise `found` is what the
    namespace held.
    """

    owner: Group
    name: str
    found: object = None
    parameter: Parameter | None = None
    dimensions: Dimension | None = None

    def look_up(self, namespace: Namespace) -> object:
        """Return what the name refers to now."""
        own = self.owner.namespace
        return own[self.name] if own and self.name in own else namespace.get(self.name)

    def renew(self, namespace: Namespace) -> bool:
        """Take the name's present value. Return False if that needs other code."""
        value = self.look_up(namespace)
        if self.parameter is None:
            return value is self.found
        number = as_number(value)
        if number is None or type(number) is not type(self.parameter.value):
            return False
        self.parameter.value = number
        return get_dimensions(value) is self.dimensions


@dataclass
class Resolver:
    """The variables of one piece of code.

    Attributes
    ----------
    variables
        Those that Brian2 has found. Those of the equations, which it has not seen, are added on
        demand.
    indices
        The name of each variable's index.
    externals
        The names that came from a namespace.
    """

    owner: Group
    variables: dict[str, Variable | Function]
    indices: Mapping[str, str]
    namespace: Namespace
    externals: dict[str, External] = field(default_factory=dict)
    _parameters: dict[str | Buffer, Parameter] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Variable | Function:
        if name not in self.variables:
            self.variables |= self.owner.resolve_all([name], self.namespace, user_identifiers=set())
        fixed = (self.owner.variables, DEFAULT_CONSTANTS, DEFAULT_UNITS, DEFAULT_FUNCTIONS)
        if name not in self.externals and not any(name in names for names in fixed):
            external = External(weakref.proxy(self.owner.__repr__.__self__), name)
            external.found = external.look_up(self.namespace)
            if external.found is not None:
                self.externals[name] = external
        return self.variables[name]

    def resolve_users(self, names: Collection[str]) -> Mapping[str, Variable | Function]:
        """Resolve names that a user wrote, with Brian2's warning for any that are ambiguous."""
        self.variables = self.owner.resolve_all(sorted(names), self.namespace) | self.variables
        return self.variables

    def known(self, name: str) -> Variable | Function | None:
        """Return the variable that an assignment to `name` writes, or None if it is temporary."""
        return self.variables.get(name, self.owner.variables.get(name))

    def reindex(self, name: str, index: Variable | None) -> None:
        """Make a variable be read at the value of `index`, or else at its first element."""
        alias = "0" if index is None else f"{name}_index"
        self.indices = defaultdict(lambda: "_idx", {**self.indices, name: alias})
        if index is not None:
            self.variables[alias] = index

    def first_value(self, buffer: Buffer) -> Parameter:
        """Return the parameter for the first of a buffer's consecutive values."""
        return self._parameters.setdefault(buffer, Parameter(buffer.consecutive_from or 0))

    def parameter(self, name: str, constant: Constant) -> Parameter:
        """Return the parameter that stands for a constant."""
        if name not in self._parameters:
            if (number := as_number(constant.value)) is None:
                raise TypeError(f"'{name}' must be a real number, not {constant.value!r}")
            self._parameters[name] = Parameter(number)
            if (external := self.externals.get(name)) and not isinstance(external.found, Variable):
                external.parameter, external.dimensions = self._parameters[name], constant.dim
        return self._parameters[name]
