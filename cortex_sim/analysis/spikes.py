"""The spikes of a population, and recorded variables, apart from the simulation that made them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from brian2 import Quantity, get_dimensions, have_same_dimensions, second
from numpy.typing import NDArray
from scipy import sparse

from cortex_sim.engine.adapter.public import watched

_ROUNDING = 1e-9  # seconds


def seconds(name: str, value: Any) -> Any:
    """A time or times, as plain numbers."""
    if not have_same_dimensions(value, second):
        raise ValueError(f"{name} must be a time, such as 5 * ms, not {value!r}")
    return np.asarray(value, float)[()]


@dataclass(frozen=True, eq=False)
class Spikes:
    """Spike ``k`` is of neuron ``i[k]`` at ``t[k]``. They are sorted by time, then neuron.

    `size` neurons were observed from `start` until just before `stop`, but for the `pauses`. Each
    row of those is the start and the stop of a time in which the monitor was not active.
    """

    i: NDArray[np.integer]
    t: Quantity
    size: int
    start: Quantity
    stop: Quantity
    pauses: Quantity = field(default_factory=lambda: np.zeros((0, 2)) * second)

    def __post_init__(self) -> None:
        i, t = np.asarray(self.i), np.asarray(seconds("t", self.t))
        start, stop = seconds("start", self.start), seconds("stop", self.stop)
        if i.ndim != 1 or i.shape != t.shape or (len(i) and i.dtype.kind not in "iu"):
            raise ValueError("i and t must give a neuron's number and a time for each spike")
        if len(i) and not 0 <= i.min() <= i.max() < self.size:
            raise ValueError(f"i must be from 0 to {self.size - 1}")
        if not start - _ROUNDING <= t.min(initial=stop) <= stop >= t.max(initial=start):
            raise ValueError(f"t must be from start to stop, {self.start} to {self.stop}")
        if np.any((t[1:] < t[:-1]) | ((t[1:] == t[:-1]) & (i[1:] < i[:-1]))):
            i, t = (each[order] for order in [np.lexsort((i, t))] for each in (i, t))
        pauses = np.reshape(seconds("pauses", self.pauses), (-1, 2)).clip(start, stop)
        if np.any(np.diff(pauses.ravel()) < 0):
            raise ValueError("pauses must be pairs of a start and a stop, in the order of time")
        vars(self).update(pauses=pauses[pauses[:, 1] > pauses[:, 0]] * second)
        vars(self).update(i=i.astype(np.int32, copy=False), t=Quantity(t, dim=second.dim))

    @classmethod
    def of(cls, source: Any) -> "Spikes":
        """A copy of a ``SpikeMonitor``, over the time that it watched. Or `source` itself."""
        if isinstance(source, Spikes):
            return source
        if not hasattr(source, "event") or not {"i", "t"} <= set(source.variables):
            raise TypeError(
                f"expected Spikes or a SpikeMonitor that records, not {type(source).__name__}"
            )
        i, t = (np.array(source.variables[name].get_value()) for name in "it")
        edges = np.ravel(watched(source) or [0.0, 0.0])
        start, stop = t.min(initial=edges[0]) * second, t.max(initial=edges[-1]) * second
        pauses = edges[1:-1] * second
        return cls(i, Quantity(t, dim=second.dim), len(source.source), start, stop, pauses)

    def __len__(self) -> int:
        return len(self.i)

    @property
    def duration(self) -> Quantity:
        return self.stop - self.start

    @property
    def observed(self) -> Quantity:
        """The duration without the pauses."""
        return self.duration - np.diff(np.asarray(self.pauses)).sum() * second

    def paused_within(
        self, starts: NDArray[np.floating], stops: NDArray[np.floating]
    ) -> NDArray[np.bool_]:
        """Return whether each span of time, in seconds, has a part of a pause in it."""
        begins, ends = np.asarray(self.pauses).T
        begun = np.searchsorted(begins, stops - _ROUNDING)
        return np.asarray(begun > np.searchsorted(ends, starts + _ROUNDING))

    def between(self, start: Quantity | None = None, stop: Quantity | None = None) -> Self:
        """A part of the time, such as all after a warm-up."""
        first = self.start if start is None else max(seconds("start", start) * second, self.start)
        last = self.stop if stop is None else min(seconds("stop", stop) * second, self.stop)
        if first >= last:
            raise ValueError(f"the spikes were recorded from {self.start} to {self.stop}")
        part = slice(*np.searchsorted(np.asarray(self.t), np.array([first, last]) - _ROUNDING))
        return replace(self, i=self.i[part], t=self.t[part], start=first, stop=last)

    def neurons(self, chosen: Any) -> Self:
        """Those of a slice, a list or a subgroup, numbered from 0 in that order."""
        if hasattr(chosen, "variables"):
            chosen = slice(chosen.start, chosen.stop)
        numbers, place = np.arange(self.size)[chosen], np.full(self.size, -1, np.int32)
        if len(np.unique(numbers)) < len(numbers):
            raise ValueError("a neuron is listed twice")
        place[numbers] = np.arange(len(numbers))
        kept = (i := place[self.i]) >= 0
        return replace(self, i=i[kept], t=self.t[kept], size=len(numbers))

    def trains(self) -> list[Quantity]:
        """The times of each neuron's spikes."""
        ends = np.bincount(self.i, minlength=self.size).cumsum()
        return list(np.split(self.t[self.by_neuron()], ends[:-1]))

    def by_neuron(self) -> NDArray[np.intp]:
        """The order of the spikes by neuron, then time. SciPy counts them, which beats a sort."""
        places = self.i, np.arange(len(self))
        return sparse.csr_array((np.ones(len(self), bool), places), (self.size, len(self))).indices


@dataclass(frozen=True, eq=False)
class Trace:
    """A variable at the times `t`. `values` has a row for each of the neurons or synapses `i`."""

    i: NDArray[np.int32]
    t: Quantity
    values: Any

    def __post_init__(self) -> None:
        if np.shape(self.values) != (len(self.i), len(seconds("t", self.t))):
            raise ValueError("values must have a row for each of i, and a column for each of t")

    @classmethod
    def of(cls, monitor: Any, variable: str) -> Self:
        """A copy of what a ``StateMonitor`` holds."""
        values = getattr(monitor, variable)
        own = Quantity(np.array(values, float), dim=get_dimensions(values))
        return cls(np.array(monitor.record), np.array(monitor.t_[:]) * second, own)

    def between(self, start: Quantity | None = None, stop: Quantity | None = None) -> Self:
        """A part of the time."""
        ends = (
            usual if given is None else seconds(name, given) - _ROUNDING
            for name, given, usual in (("start", start, -np.inf), ("stop", stop, np.inf))
        )
        part = slice(*np.searchsorted(np.asarray(self.t), list(ends)))
        return replace(self, t=self.t[part], values=self.values[:, part])
