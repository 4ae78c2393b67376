"""Where state variables lie in memory. To users they are NumPy arrays, as in runtime mode."""

from typing import Any

import numpy as np
from brian2 import Synapses
from brian2.core.variables import DynamicArrayVariable
from numpy.typing import DTypeLike, NDArray

from cortex_sim.engine.support import address

_CACHE_LINE = 64


def aligned(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line: a vector that straddles two takes longer to load."""
    length = size * np.dtype(dtype).itemsize
    memory = np.zeros(length + _CACHE_LINE, np.uint8)
    start = -address(memory) % _CACHE_LINE
    return memory[start : start + length].view(dtype)


def record_with(variable: Any) -> list[Any]:
    """The state of event-driven synapses, if `variable` is part of it.

    Each spike reads and writes all of that state, and a spike of the target neuron finds its
    synapses far apart. Side by side, one synapse's values cost one cache miss, not one each.
    But where other variables change on every step, the loops over all synapses cost more than
    the spikes, and want each parameter in an array of its own.
    """
    owner = variable.owner
    if not isinstance(owner, Synapses) or (on_spikes := vars(owner).get("event_driven")) is None:
        return []
    names = on_spikes.diff_eq_names if owner.equations.diff_eq_names else on_spikes.names
    own = (owner.variables[k] for k in sorted({"lastupdate", *names} - owner._linked_variables))
    found = [k for k in own if isinstance(k, DynamicArrayVariable) and k.dtype == np.float64]
    return found if any(each is variable for each in found) else []


class Records:
    """A table with a row for each synapse and a `Field` for each variable."""

    def __init__(self) -> None:
        self.table = np.zeros((0, 0))

    def add_field(self) -> "Field":
        """A new column. All are added before the first synapse."""
        self.table = np.zeros((0, self.table.shape[1] + 1))
        return Field(self, self.table.shape[1] - 1)

    def reserve(self, rows: int) -> None:
        """Make room for `rows`. The system commits spare rows only once they are written."""
        old, width = self.table.shape
        if rows > old:
            table = aligned(max(rows, 2 * old) * width, np.float64).reshape(-1, width)
            table[:old] = self.table
            self.table = table


class Field:
    """One column of `Records`, with the methods that Brian2 calls on a dynamic array."""

    def __init__(self, records: Records, column: int) -> None:
        self.records, self.column, self._size = records, column, 0

    @property
    def data(self) -> NDArray[np.float64]:
        return self.records.table[: self._size, self.column]

    def resize(self, size: int) -> None:
        self.data[size:] = 0
        self.records.reserve(size)
        self._size = size

    def __setitem__(self, item: Any, value: Any) -> None:
        self.data[item] = value


def field_of(variable: Any) -> Field | None:
    """The `Field` that holds `variable`, if one does."""
    store = (
        variable.device.arrays.get(variable) if isinstance(variable, DynamicArrayVariable) else None
    )
    return store if isinstance(store, Field) else None
