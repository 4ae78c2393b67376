"""The arrays that hold a simulation's state.

All memory belongs to NumPy arrays, and C++ never allocates or frees any of it. So a view that a
user holds keeps its memory alive, whatever becomes of the array that it came from. Kernels find
the present memory through a small header that never moves, so they cannot hold a stale address.
"""

import itertools
import weakref
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cortex_sim.engine.cpp import support

type Values = np.ndarray
"""An array with the type of its variable, which is only known at run time."""

_CACHE_LINE = 64
_ADDRESS, _LENGTH, _CAPACITY = range(3)  # as in `cx::Array`
_serial_numbers = itertools.count()


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Values:
    """Return zeros that start on a cache line, since a vector that straddles two is slow to load.

    The system commits the memory only once it is written. Even an empty array has room for one
    element, which is what a masked load reads.
    """
    size = prod(shape) * dtype.itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -support.address(memory) % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class Buffer:
    """An array that can grow along its first axis.

    Attributes
    ----------
    header
        The address, the length and the capacity, which C++ reads. A kernel that adds rows writes
        the new length here, after the rows themselves.
    serial_number
        Orders buffers by their creation.
    consecutive_from
        The first value, if the buffer is known to hold consecutive integers for good.
    """

    def __init__(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> None:
        self.dtype: np.dtype[np.generic] = np.dtype(dtype)
        self.header = np.zeros(3, np.int64)
        self.serial_number = next(_serial_numbers)
        self.consecutive_from: int | None = None
        self._version = 0
        shape = shape if isinstance(shape, tuple) else (shape,)
        self._use(_aligned_zeros(shape, self.dtype), shape[0])

    @classmethod
    def around(cls, values: Values) -> Self:
        """Return a buffer whose memory is that of `values`, a contiguous array."""
        buffer = cls(0, values.dtype)
        buffer.take(values)
        return buffer

    def __len__(self) -> int:
        return self.header.item(_LENGTH)

    @property
    def contents(self) -> Values:
        """A view of the rows, for the engine's own use."""
        # The length is read first. The memory that another thread finds after that is no shorter.
        length = self.header.item(_LENGTH)
        memory = self._memory
        return memory if length == len(memory) else memory[:length]

    @property
    def data(self) -> Values:
        """A view of the rows, for users and for Brian2."""
        return self.contents

    @property
    def version(self) -> int:
        """Goes up when the buffer is resized or given new contents as a whole."""
        return self._version

    def __setitem__(self, item: slice, values: ArrayLike) -> None:
        self.contents[item] = values
        self._version += 1

    def take(self, values: Values) -> None:
        """Make `values`, a contiguous array, the buffer's memory."""
        self.dtype = values.dtype
        self._use(values, len(values))
        self._version += 1

    def renew(self, values: ArrayLike) -> None:
        """Write `values` to new memory if they differ, so that views keep the old values."""
        old = self.contents
        if not np.array_equal(old, values):
            memory = _aligned_zeros(old.shape, self.dtype)
            memory[:] = values
            self.take(memory)

    def reserve(self, rows: int) -> None:
        """Make room for `rows`. Room grows by a factor, so adding rows takes linear time."""
        if rows > len(self._memory):
            self._move(max(rows, 2 * len(self._memory)), len(self))

    def resize(self, shape: int | tuple[int, ...]) -> None:
        """Change the number of rows. New rows are zero, and views of dropped rows keep theirs."""
        rows = int(shape[0] if isinstance(shape, tuple) else shape)
        if rows == len(self):
            return
        if rows < len(self):
            self._move(rows, rows)
        else:
            self.reserve(rows)
            self.header[_LENGTH] = rows
        self._version += 1

    def _move(self, capacity: int, length: int) -> None:
        memory = _aligned_zeros((capacity, *self._memory.shape[1:]), self.dtype)
        memory[:length] = self._memory[:length]
        self._use(memory, length)

    def _use(self, memory: Values, length: int) -> None:
        header = support.address(memory), length, len(memory)
        # No call stands between the two assignments, so Ctrl-C cannot part them.
        self._memory, self.header[:] = memory, header

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_memory": self.contents}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._move(len(self._memory), len(self._memory))


class IndexBuffer(Buffer):
    """The sources or targets of synapses. Kernels trust them, so users' views are read-only."""

    @property
    def data(self) -> Values:
        view = self.contents.view()
        view.flags.writeable = False
        return view


class WatchedBuffer(Buffer):
    """A buffer whose `version` also goes up when a user writes through a view of it.

    NumPy reports no writes. So the contents are compared by a checksum, but only if a view has
    been out since the last comparison.

    Attributes
    ----------
    lent
        Whether a view has been out since then.
    """

    def __init__(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> None:
        super().__init__(shape, dtype)
        self.lent, self._checksum = False, 0
        self._loans: list[weakref.ref[Values]] = []

    @property
    def data(self) -> Values:
        # Behind a memoryview, the new array is the base of all views made from it, so it lives
        # exactly as long as any of them.
        loan = np.asarray(self.contents.data)
        self._loans = [*(held for held in self._loans if held() is not None), weakref.ref(loan)]
        self.lent = True
        return loan

    @property
    def version(self) -> int:
        if self.lent:
            self.lent = any(held() is not None for held in self._loans)
            before, self._checksum = self._checksum, support.checksum(self.contents)
            self._version += before != self._checksum
        return self._version

    def __setitem__(self, item: slice, values: ArrayLike) -> None:
        self.data[item] = values

    def resize(self, shape: int | tuple[int, ...]) -> None:
        super().resize(shape)
        self.lent = (
            True  # The checksum must be taken again, for the next write to be compared with.
        )

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_loans": []}


@dataclass(frozen=True, eq=False)
class Column:
    """One variable of a `table` that has a row for each synapse. It acts as a `Buffer` does."""

    table: Buffer
    position: int

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type of the values."""
        return self.table.dtype

    def __len__(self) -> int:
        return len(self.table)

    @property
    def contents(self) -> Values:
        """A view of the values, which is not contiguous."""
        return self.table.contents[:, self.position]

    data = contents

    def __setitem__(self, item: slice, values: ArrayLike) -> None:
        self.contents[item] = values

    def resize(self, shape: int | tuple[int, ...]) -> None:
        """Change the number of rows of the whole table."""
        self.table.resize(shape)


type Array = Buffer | Column
