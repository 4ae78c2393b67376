"""Gives each of Brian2's variables an array of the engine's own."""

from weakref import WeakKeyDictionary

import numpy as np
from brian2 import Synapses, get_device
from brian2.core.variables import ArrayVariable, DynamicArrayVariable, Variable
from brian2.groups.group import VariableOwner

from cortex_sim.engine.storage.buffers import Array, Buffer, Column, IndexBuffer, WatchedBuffer

SOURCES, TARGETS = "_synaptic_pre", "_synaptic_post"
_borrowed: WeakKeyDictionary[ArrayVariable, Buffer] = WeakKeyDictionary()


class GrowingVariable(DynamicArrayVariable):
    """A variable whose size is always that of its array, which a kernel may have added rows to."""

    @property
    def size(self) -> int | tuple[int, ...]:
        shape: tuple[int, ...] = self.device.arrays[self].contents.shape
        return shape if len(shape) > 1 else shape[0]

    @size.setter
    def size(self, _: object) -> None:
        """Brian2 assigns the size after it has resized the array."""


def new_buffer(variable: ArrayVariable) -> Buffer:
    """Return a buffer of zeros for `variable`, whose size follows the buffer from then on."""
    if not isinstance(variable, DynamicArrayVariable):
        return Buffer(int(variable.size), variable.dtype)
    kinds = {SOURCES: IndexBuffer, TARGETS: IndexBuffer, "delay": WatchedBuffer}
    kind = kinds.get(variable.name, Buffer) if isinstance(variable.owner, Synapses) else Buffer
    buffer = kind(variable.size, variable.dtype)
    variable.__class__ = GrowingVariable
    return buffer


def array_of(variable: ArrayVariable) -> Array:
    """Return the array of `variable`, which may have been made on Brian2's runtime device."""
    arrays = variable.device.arrays
    array = arrays[variable]
    if isinstance(array, Buffer):
        if variable.dynamic and not len(array) and (together := _stored_with(variable)):
            table = Buffer((0, len(together)), np.float64)
            arrays.update({other: Column(table, k) for k, other in enumerate(together)})
    elif isinstance(array, np.ndarray):
        return _borrowed.setdefault(variable, Buffer.around(array))
    elif not isinstance(array, Column):
        # Brian2's own growing arrays free memory that views still use, so the values move here.
        values, variable.device = variable.get_value(), get_device()
        variable.size, arrays = (
            values.shape if values.ndim > 1 else len(values),
            get_device().arrays,
        )
        arrays[variable] = new_buffer(variable)
        arrays[variable][:] = values
    result: Array = arrays[variable]
    return result


def buffer_of(variable: ArrayVariable) -> Buffer:
    """Return the array of a variable that is not part of a synapse's state."""
    array = array_of(variable)
    assert isinstance(array, Buffer)
    return array


def creation_order(owner: VariableOwner) -> int:
    """Return a number that orders objects by when they were made, whatever their names."""
    own = owner.variables.get(SOURCES, owner.variables.get("_sub_idx", owner.variables.get("i")))
    if not isinstance(own, ArrayVariable):
        own = owner.variables["N"]
    return buffer_of(own).serial_number if isinstance(own, ArrayVariable) else -1


def _stored_with(variable: Variable) -> list[Variable]:
    """Return the state of event-driven synapses, if `variable` is part of it.

    Each spike reads and writes all of that state, and a spike of the target neuron finds its
    synapses far apart. Side by side, one synapse's values cost one cache miss, not one each.
    But where other variables change on every step, the loops over all synapses cost more than
    the spikes, and want each parameter in an array of its own.
    """
    try:
        attributes = vars(variable.owner) if isinstance(variable.owner, Synapses) else {}
    except ReferenceError:
        return []
    if attributes.get("event_driven") is None or "equations" not in attributes:
        return []
    owner = variable.owner
    on_spikes = owner.event_driven
    names = on_spikes.diff_eq_names if owner.equations.diff_eq_names else on_spikes.names
    own = (
        owner.variables[name] for name in sorted({"lastupdate", *names} - owner._linked_variables)
    )
    found = [x for x in own if isinstance(x, GrowingVariable) and x.dtype == np.float64]
    return found if any(other is variable for other in found) else []
