"""Spikes in flight along one synaptic pathway."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.layout import Layout
from cortex_sim.engine.support import fingerprint

Pending = dict[int, NDArray[np.int32]]
"""The synapses that each coming step activates, counted from the current step."""


class Queue:
    """A ring of future time steps, each with the bundles of synapses that it will activate.

    A spike costs one entry for each bundle of the `Layout`, not one for each synapse. Kernels
    read and write the arrays directly.

    Attributes
    ----------
    ring, filled
        The (start, stop) positions that each slot holds, and how many there are.
    cursor
        The slot of the current step, and the most entries that any slot has held.
    """

    def __init__(self, source_start: int, source_stop: int) -> None:
        self.source_start, self.source_stop = source_start, source_stop
        self._state_tuple = (source_start, source_stop)  # Brian2's key for its code cache
        self.layout: Layout | None = None
        self.cursor = np.zeros(2, np.int64)
        self._dt = 0.0
        self._delays: int | None = None
        self._wiring: tuple[int, ...] = ()
        self._fill({})

    def lay_out(self, pathway: Any) -> None:
        """Follow any change of synapses, delays or dt. Spikes in flight still arrive."""
        if self.suits(pathway, rewired=True):
            return
        pending, dt = self._pending(), pathway.source.clock.dt_
        if self._dt not in (0.0, dt):
            moved: Pending = {}
            for step, synapses in sorted(pending.items()):
                slot = int(step * self._dt / dt + 0.5)
                moved[slot] = np.concatenate([moved.get(slot, synapses[:0]), synapses])
            pending = moved
        sources, targets = _ends(pathway)
        delays, target = pathway._delays.get_value(), pathway.target
        neurons = (
            target.variables["_source_N"].item() if "_sub_idx" in target.variables else len(target)
        )
        self.layout = Layout(
            sources, targets, delays, dt, range(self.source_start, self.source_stop), neurons
        )
        self._dt, self._delays = dt, None
        self._fill(pending)

    def remember(self, pathway: Any) -> None:
        """Note what the layout was made from, for `suits`.

        This is apart from `lay_out` so that it can wait until the network has been compiled: on a
        first run, the checksum's own library is being compiled meanwhile.
        """
        if self._delays is None:
            self._wiring = tuple(map(fingerprint, _ends(pathway)))
            self._delays = fingerprint(pathway._delays.get_value())

    def suits(self, pathway: Any, rewired: bool) -> bool:
        """Whether the layout still holds. Synapses are only compared if they may be `rewired`."""
        return (
            self.layout is not None
            and self._delays is not None
            and self._dt == pathway.source.clock.dt_
            and self._delays == fingerprint(pathway._delays.get_value())
            and (not rewired or self._wiring == tuple(map(fingerprint, _ends(pathway))))
        )

    def grow(self, arriving: int) -> None:
        """Make room in every slot for `arriving` more bundles."""
        ring = np.empty((len(self.filled), 2 * (int(self.cursor[1]) + arriving), 2), np.int32)
        for slot in np.flatnonzero(self.filled):
            ring[slot, : self.filled[slot]] = self.ring[slot, : self.filled[slot]]
        self.ring: NDArray[np.int32] = ring

    # Brian2 calls the following.

    def prepare(self, *_: Any) -> None:
        """`lay_out` does this work, because it needs the targets too."""

    def get_capsule(self) -> None:
        """For Brian2's Cython code, which never runs a pathway on this device."""

    def peek(self) -> NDArray[np.int32]:
        """The synapses that this step activates."""
        return self._synapses(int(self.cursor[0]))

    def advance(self) -> None:
        """Move on to the next step."""
        self.filled[self.cursor[0]] = 0
        self.cursor[0] = (self.cursor[0] + 1) % len(self.filled)

    def _full_state(self) -> tuple[int, list[list[int]]]:
        """Brian2's own format, so that a stored state moves between devices."""
        pending = {step: synapses.tolist() for step, synapses in self._pending().items()}
        return 0, [pending.get(step, []) for step in range(max(pending, default=0) + 1)]

    def _restore_from_full_state(self, state: tuple[int, list[list[int]]] | None) -> None:
        offset, slots = state or (0, [])
        coming = enumerate(slots[offset:] + slots[:offset])
        pending = {step: np.array(slot, np.int32) for step, slot in coming if len(slot)}
        if self.layout and any(each.max() >= len(self.layout.targets) for each in pending.values()):
            self.layout = None  # the state has more synapses
        self._fill(pending)

    def _synapses(self, slot: int) -> NDArray[np.int32]:
        starts, stops = self.ring[slot, : self.filled[slot]].T
        sizes = stops - starts
        positions = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        if self.layout is None or self.layout.order is None:
            return positions.astype(np.int32)
        return self.layout.order[positions]

    def _pending(self) -> Pending:
        now, slots = int(self.cursor[0]), len(self.filled)
        return {
            (slot - now) % slots: self._synapses(slot)
            for slot in np.flatnonzero(self.filled).tolist()
        }

    def _fill(self, pending: Pending) -> None:
        """Start a new ring from `pending`, with one entry for each synapse."""
        longest = int(self.layout.bundle_delay.max(initial=0)) if self.layout else 0
        self.filled: NDArray[np.int64] = np.zeros(max([longest, *pending]) + 1, np.int64)
        self.cursor[:] = 0, max(map(len, pending.values()), default=0)
        self.ring = np.empty((len(self.filled), self.cursor[1], 2), np.int32)
        position = None
        if pending and self.layout and self.layout.order is not None:
            position = np.empty_like(self.layout.order)
            position[self.layout.order] = np.arange(len(position), dtype=np.int32)
        for slot, synapses in pending.items():
            starts = synapses if position is None else position[synapses]
            self.filled[slot] = len(starts)
            self.ring[slot, : len(starts)] = np.column_stack([starts, starts + 1])


def _ends(pathway: Any) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return pathway.synapse_sources.get_value(), pathway.synapse_targets.get_value()
