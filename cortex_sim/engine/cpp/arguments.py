"""What a kernel receives at run time.

Every array and number is an argument, named by its position. Source code therefore holds no
value and no object name, and one compile serves every network of the same shape.
"""

import struct

import numpy as np
from numpy.typing import DTypeLike

from cortex_sim.engine.cpp.support import address
from cortex_sim.engine.ir.nodes import Literal, Parameter, Type
from cortex_sim.engine.storage.buffers import Array, Buffer, Column

C_TYPES = {Type.BOOLEAN: "bool", Type.INTEGER: "int64_t", Type.FLOAT: "double"}


def stored_type(dtype: DTypeLike) -> str:
    """Return the C++ type of an array's element. Compilers vectorise ``char``, but not ``bool``."""
    name = np.dtype(dtype).name
    return {"bool": "char", "float32": "float", "float64": "double"}.get(name, f"{name}_t")


class Arguments:
    """The argument list of one kernel. Each method adds one, if it is new, and returns C++."""

    def __init__(self) -> None:
        self._names: dict[Buffer | Literal | Parameter, str] = {}
        self.declarations: list[str] = []

    def __len__(self) -> int:
        return len(self._names)

    def values(self) -> list[int]:
        """Return the present value of each argument, as the 64 bits that C++ reads."""
        return [_bits(argument) for argument in self._names]

    def buffer_at(self, header: int) -> Buffer:
        """Return the buffer whose header has that address."""
        return next(x for x in self._names if isinstance(x, Buffer) and _bits(x) == header)

    def number(self, number: Literal | Parameter) -> str:
        """Return the name of a number."""
        if number not in self._names:
            member = "real" if number.type is Type.FLOAT else "integer"
            self._add(number, f"const {C_TYPES[number.type]} {{name}} = _args[{{place}}].{member};")
        return self._names[number]

    def pointer(self, buffer: Buffer) -> str:
        """Return the name of a pointer to the first element of a buffer."""
        if buffer not in self._names:
            kind = stored_type(buffer.dtype)
            self._add(buffer, f"{kind}* const {{name}} = ({kind}*)_args[{{place}}].array->data;")
        return self._names[buffer]

    def header(self, array: Array) -> str:
        """Return a pointer to the ``cx::Array`` that has an array's length and capacity."""
        buffer = array.table if isinstance(array, Column) else array
        return f"_args[{self.pointer(buffer).removeprefix('_a')}].array"

    def element(self, array: Array, index: str) -> str:
        """Return one element of an array, even if its elements are not contiguous."""
        if isinstance(array, Buffer):
            return f"{self.pointer(array)}[{index}]"
        width = array.table.contents.shape[1]
        return f"{self.pointer(array.table)}[int64_t({index}) * {width} + {array.position}]"

    def _add(self, argument: Buffer | Literal | Parameter, declaration: str) -> None:
        place = len(self._names)
        self._names[argument] = f"_a{place}"
        self.declarations.append(declaration.format(name=f"_a{place}", place=place))


def _bits(argument: Buffer | Literal | Parameter) -> int:
    if isinstance(argument, Buffer):
        return address(argument.header)
    if argument.type is Type.FLOAT:
        return int.from_bytes(struct.pack("<d", argument.value), "little", signed=True)
    return int(argument.value)
