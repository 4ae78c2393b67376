"""What a kernel receives at run time.

Every address and constant is an argument, named by its position. Source code therefore holds
no value and no object name, and one compile serves every network of the same shape.
"""

import ctypes
import struct
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from brian2.core.variables import ArrayVariable
from numpy.typing import DTypeLike, NDArray

from cortex_sim.engine import support
from cortex_sim.engine.storage import field_of

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def c_type(dtype: DTypeLike) -> str:
    """The C++ type that computes with `dtype`."""
    name = np.dtype(dtype).name
    return {"bool": "bool", "float32": "float", "float64": "double"}.get(name, f"{name}_t")


def stored_type(dtype: DTypeLike) -> str:
    """The C++ type of an array element. Compilers vectorise ``char``, but not ``bool``."""
    return c_type(dtype).replace("bool", "char")


class Arguments:
    """The argument list of one kernel. Each method adds one and returns its C++ name."""

    def __init__(self) -> None:
        self.declarations: list[str] = []
        self.growing: list[ArrayVariable] = []
        self._readers: list[Callable[[], int]] = []
        self._names: dict[Hashable, str] = {}

    def __len__(self) -> int:
        return len(self._readers)

    def values(self) -> list[int]:
        """The current value of each argument, as the 64 bits that C++ reads."""
        return [read() for read in self._readers]

    def number(self, dtype: DTypeLike, read: Callable[[], Any]) -> str:
        """A number, which `read` gives anew for each run."""
        kind = c_type(dtype)
        if np.dtype(dtype).kind == "f":
            return self._add(
                kind,
                "real",
                lambda: int.from_bytes(struct.pack("<d", read()), "little", signed=True),
            )
        return self._add(kind, "integer", lambda: int(read()))

    def constant(self, value: float) -> str:
        """A number that is fixed for the life of the kernel."""
        return self.number(np.asarray(value).dtype, lambda: value)

    def buffer(self, read: Callable[[], NDArray[Any]], key: Hashable = None) -> str:
        """The address of a contiguous array that its owner keeps alive."""
        kind = stored_type(read().dtype)
        return self._add(f"{kind}*", "address", lambda: support.address(read()), key)

    def scratch(self, length: int) -> str:
        """Doubles, at first 0, that the kernel keeps from call to call."""
        memory = np.zeros(length)
        return self.buffer(lambda: memory)

    def array(self, variable: ArrayVariable) -> str:
        """The address of a Brian2 variable. Two names for one variable share one pointer."""
        return self.buffer(variable.get_value, key=id(variable))

    def element(self, variable: ArrayVariable, index: str) -> str:
        """One element of any Brian2 variable, even if its elements are not contiguous."""
        if (field := field_of(variable)) is None:
            return f"{self.array(variable)}[{index}]"
        records = field.records
        table = self.buffer(lambda: records.table, key=id(records))
        return f"{table}[int64_t({index}) * {records.table.shape[1]} + {field.column}]"

    def length(self, variable: ArrayVariable) -> str:
        """The number of elements of a Brian2 variable."""
        return self.number(np.int64, lambda: len(variable.get_value()))

    def grown(self, variable: ArrayVariable, rows: str) -> str:
        """Code that resizes a dynamic array to `rows`, and gives its first element."""
        self.growing.append(variable)
        name, kind = f"DynamicArray{variable.ndim}D".encode(), stored_type(variable.dtype)
        grow = self._add("cx::Grow", "address", lambda: support.grower(variable.ndim, kind))
        array = self._add(
            "void*", "address", lambda: _capsule_pointer(variable.get_capsule(), name)
        )
        return f"({kind}*){grow}({array}, {rows})"

    def _add(self, kind: str, member: str, read: Callable[[], int], key: Hashable = None) -> str:
        if key in self._names:
            return self._names[key]
        name = f"_a{len(self)}"
        self.declarations.append(f"{kind} const {name} = ({kind})_args[{len(self)}].{member};")
        self._readers.append(read)
        if key is not None:
            self._names[key] = name
        return name
