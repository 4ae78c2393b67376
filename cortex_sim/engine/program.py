"""A network's whole schedule as one compiled step loop."""

import ctypes
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from numpy.typing import NDArray

from cortex_sim.compiler import load_library
from cortex_sim.engine.kernel import Kernel
from cortex_sim.engine.support import address
from cortex_sim.engine.templating import TEMPLATES

FINISHED, PAUSED, OUT_OF_MEMORY, BAD_INDEX = -1, -2, -3, -4


@dataclass(frozen=True)
class Operation:
    """One entry of the schedule: a kernel, or Python code that the loop stops for."""

    name: str
    clock: int
    action: Kernel | Callable[[], Any]


def schedule(objects: Sequence[Any], clocks: list[Any]) -> Iterator[Operation]:
    """The operations of sorted Brian2 objects. They refer to the objects only weakly."""
    for each in objects:
        if each.active:
            plain = getattr(each.run, "__func__", None) is brian2.BrianObject.run
            for action in each.code_objects if plain else [_run_of(weakref.proxy(each))]:
                yield Operation(each.name, clocks.index(each.clock), action)


def _run_of(each: Any) -> Callable[[], Any]:
    return lambda: each.run()


class _Clock(ctypes.Structure):
    _fields_ = (
        ("timestep", ctypes.c_void_p),
        ("t", ctypes.c_void_p),
        ("times", ctypes.c_void_p),
        ("dt", ctypes.c_double),
        ("end", ctypes.c_int64),
        ("due", ctypes.c_int64),
    )


class _Loop(ctypes.Structure):
    _fields_ = (
        ("resume", ctypes.c_int64),
        ("steps", ctypes.c_int64),
        ("now", ctypes.c_double),
        ("clocks", ctypes.c_void_p),
        ("args", ctypes.c_void_p),
        ("random", ctypes.c_void_p),
        ("seconds", ctypes.c_void_p),
        ("team", ctypes.c_void_p),
        ("shared", ctypes.c_int64),
    )


class Program:
    """The compiled loop, with the addresses and constants that it works on.

    Attributes
    ----------
    loop
        Shared with C++. ``loop.steps`` is the number of steps that may still begin, and
        ``loop.now`` the time of the current one.
    seconds
        The time spent in each operation, if `profile` is set.
    """

    def __init__(
        self,
        operations: Sequence[Operation],
        clocks: Sequence[Any],
        random: NDArray[np.uint64],
        profile: bool = False,
    ) -> None:
        self.operations, self._clocks, self.profile = operations, clocks, profile
        sources = [each.action.source for each in operations if isinstance(each.action, Kernel)]
        self._arguments = [source.arguments for source in sources]
        self.draws_random = any(source.draws_random for source in sources)
        self.source = _fuse(operations, len(clocks), profile)
        options = tuple(dict.fromkeys(option for source in sources for option in source.options))
        quoted = any('"' in line for source in sources for line in source.includes)
        library = load_library("networks", self.source, options, quoted or bool(options))
        self._table = np.zeros(sum(map(len, self._arguments)), np.int64)
        self._clock_table = (_Clock * len(clocks))()
        self.seconds = np.zeros(len(operations))
        self.loop = _Loop(
            clocks=ctypes.addressof(self._clock_table),
            args=self._table.ctypes.data,
            random=random.ctypes.data,
            seconds=self.seconds.ctypes.data,
        )
        self._entry, self._loop_address = library.advance, ctypes.addressof(self.loop)
        self._entry.argtypes, self._entry.restype = [ctypes.c_void_p], ctypes.c_int64

    def bind(self) -> None:
        """Read every address and constant anew."""
        self._table[:] = [value for each in self._arguments for value in each.values()]

    def start(self, now: float) -> None:
        """Take the interval of a new run from the clocks."""
        self.loop.resume, self.loop.now = 0, now
        self.seconds[:] = 0
        for entry, clock in zip(self._clock_table, self._clocks, strict=True):
            for name in {"timestep", "t", "times"}.intersection(clock.variables):
                setattr(entry, name, address(clock.variables[name].get_value()))
            entry.dt = clock.dt_ if isinstance(clock, brian2.Clock) else 0.0
            entry.end = clock._i_end

    def advance(self) -> int:
        """Run until FINISHED or PAUSED, or up to a Python operation, whose index is returned."""
        while (status := self._entry(self._loop_address)) >= 0:
            action = self.operations[status].action
            if not isinstance(action, Kernel):
                break
            action.make_room()
            self.bind()
        if status == OUT_OF_MEMORY:
            raise MemoryError("no memory is left for more synapses or records, or there are 2**31")
        if status == BAD_INDEX:
            raise IndexError("an index or a sample size is outside allowed range")
        return int(status)


def _fuse(operations: Sequence[Operation], clocks: int, profile: bool) -> str:
    kernels: dict[str, int] = {}
    includes: dict[str, None] = {}
    calls: list[dict[str, int | None]] = []
    offset = 0
    for operation in operations:
        calls.append({"clock": operation.clock, "kernel": None, "offset": offset})
        if isinstance(operation.action, Kernel):
            source = operation.action.source
            calls[-1]["kernel"] = kernels.setdefault(source.code, len(kernels))
            includes |= dict.fromkeys(source.includes)
            offset += len(source.arguments)
    return TEMPLATES.get_template("program.cpp").render(
        kernels=kernels, includes=includes, calls=calls, clocks=clocks, profile=profile
    )
