"""A schedule of kernels as one compiled step loop."""

import ctypes
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate

import numpy as np

from cortex_sim.compiler import load_library
from cortex_sim.engine.cpp.kernel import Kernel
from cortex_sim.engine.cpp.support import address
from cortex_sim.engine.cpp.templating import TEMPLATES
from cortex_sim.engine.ir.operations import Clock
from cortex_sim.engine.randomness import RandomKey

_WORD = 8  # bytes
_MUCH_WORK = 1 << 62


class Status(IntEnum):
    """Why the loop has returned, as in ``cx::Status``."""

    DONE = 0
    FINISHED = 1
    PAUSED = 2
    PYTHON = 3
    NEEDS_ROOM = 4
    BROKEN_RULE = 5
    TOO_MANY = 6


@dataclass(frozen=True)
class Entry:
    """One place in the schedule.

    Attributes
    ----------
    kernel
        What runs there. With None, the loop returns to Python.
    clock
        The number of its clock.
    operation
        The number that keys its random numbers.
    """

    kernel: Kernel | None
    clock: int = 0
    operation: int = 0


class _Clock(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("timestep", "t", "times")),
        ("dt", ctypes.c_double),
        *((name, ctypes.c_int64) for name in ("first", "end", "due")),
    )


class _Loop(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("schedule", "clocks", "seconds", "team", "array")),
        *((name, ctypes.c_int64) for name in ("entries", "clock_count", "position", "steps")),
        *(
            (name, ctypes.c_int64)
            for name in ("seed", "copy", "shared", "work", "status", "detail")
        ),
        *((name, ctypes.c_double) for name in ("now", "deadline", "value", "low", "high")),
    )


class Program:
    """The compiled loop, with the tables of kernels, arguments and clocks that it works from.

    The schedule is data, so the C++ depends only on which kinds of kernel there are.

    Attributes
    ----------
    loop
        Shared with C++ as ``cx::Loop``. ``loop.position`` is the entry that runs next, and
        ``loop.now`` the time of the present step.
    seconds
        The time spent in each entry, in a run that is profiled.
    """

    def __init__(self, entries: Sequence[Entry], clocks: Sequence[Clock]) -> None:
        self._entries, self._clocks = entries, clocks
        kernels = [entry.kernel for entry in entries if entry.kernel]
        numbers = {code: k for k, code in enumerate(dict.fromkeys(x.code for x in kernels))}
        includes = dict.fromkeys(line for kernel in kernels for line in kernel.includes)
        options = tuple(dict.fromkeys(option for kernel in kernels for option in kernel.options))
        self.source = TEMPLATES.get_template("program.cpp").render(codes=numbers, includes=includes)
        users_files = bool(options) or any('"' in line for line in includes)
        library = load_library("networks", self.source, options, users_files)
        self._advance, self._run_once = library.advance, library.run_once

        sizes = [len(entry.kernel.arguments) if entry.kernel else 0 for entry in entries]
        self._arguments = np.zeros(sum(sizes), np.int64)
        starts = accumulate((_WORD * size for size in sizes), initial=address(self._arguments))
        rows = [
            (
                numbers[entry.kernel.code] if entry.kernel else -1,
                entry.clock,
                entry.operation,
                start,
            )
            for entry, start in zip(entries, starts, strict=False)
        ]
        self._schedule, self._clock_table = np.array(rows, np.int64), (_Clock * len(clocks))()
        self.seconds = np.zeros(len(entries))
        self.loop = _Loop(address(self._schedule), ctypes.addressof(self._clock_table))
        self.loop.entries, self.loop.clock_count = len(entries), len(clocks)
        self._reference = ctypes.byref(self.loop)
        for row, clock in zip(self._clock_table, clocks, strict=True):
            row.timestep, row.t = address(clock.timestep.contents), address(clock.t.contents)
            row.times = None if clock.times is None else address(clock.times.contents)
            row.dt = clock.dt
        self.bind()

    def bind(self) -> None:
        """Read the value of every parameter again."""
        kernels = (entry.kernel for entry in self._entries if entry.kernel)
        self._arguments[:] = [value for kernel in kernels for value in kernel.arguments.values()]

    def start(self, now: float, ends: Sequence[int], position: int, profile: bool) -> None:
        """Make ready to run from `position` in the step at `now`, up to the clocks' `ends`."""
        self.loop.now, self.loop.position = now, position
        self.loop.seconds = address(self.seconds) if profile else None
        self.seconds[:] = 0
        for row, end in zip(self._clock_table, ends, strict=True):
            row.end = end

    def use_key(self, key: RandomKey) -> None:
        """Choose the random numbers."""
        self.loop.seed, self.loop.copy = key.seed, key.copy
        for row in self._clock_table:
            row.first = key.first_step(row.dt)

    def allow(self, steps: int, seconds: float) -> None:
        """Let the loop go on for that many steps, or about that long if that is sooner."""
        self.loop.steps, self.loop.deadline = steps, time.monotonic() + seconds
        self.loop.shared = self.loop.work = 0

    def pause_after_step(self) -> None:
        """Make the loop return once the present step is complete."""
        self.loop.deadline, self.loop.work = 0, _MUCH_WORK

    def advance(self) -> int:
        """Run until the end, a pause or a Python entry, and return the `Status` that says which.

        Raises
        ------
        BrokenRule
            If a value broke a rule. ``loop.position`` is then the entry that checked it.
        """
        while (status := self._advance(self._reference)) > Status.PYTHON:
            self._attend_to(status)
        return int(status)

    def run_once(self) -> None:
        """Run the first entry, whatever the time."""
        while status := self._run_once(self._reference):
            self._attend_to(status)

    def _attend_to(self, status: int) -> None:
        loop = self.loop
        kernel = self._entries[loop.position].kernel
        assert kernel is not None
        if status == Status.BROKEN_RULE:
            raise kernel.rules[loop.detail].broken(loop.value, loop.low, loop.high)
        if status == Status.TOO_MANY:
            raise MemoryError("one object can hold at most 2**31 - 1 synapses or records")
        kernel.arguments.buffer_at(loop.array).reserve(loop.detail)
