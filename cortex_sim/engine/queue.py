"""Spikes in flight along one synaptic pathway."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_DELAY_STEPS = 10_000_000


class Queue:
    """A ring of future time steps, each with the bundles of synapses that it will activate.

    A bundle is the synapses that share a source neuron and a delay. Synapses are ordered by
    source, then delay, so a bundle is a range of positions, and a spike costs one entry for each
    bundle, not one for each synapse. Kernels read and write these arrays directly.

    Attributes
    ----------
    order
        The synapse at each position, or None if synapses are already in that order.
    first_bundle
        For each source neuron its first bundle, then the number of bundles.
    bundle_start, bundle_delay
        Each bundle's first position (then the number of synapses), and its delay in steps.
    ring, filled
        The (start, stop) positions that each slot holds, and how many there are.
    cursor
        The slot of the current step, and the most entries that any slot has held.
    """

    def __init__(self, source_start: int, source_stop: int) -> None:
        self.source_start, self.source_stop = source_start, source_stop
        self._state_tuple = (source_start, source_stop)  # Brian2's key for its code cache
        self.order: NDArray[np.int32] | None = None
        self.first_bundle = np.zeros(source_stop - source_start + 1, np.int32)
        self.bundle_start = np.zeros(1, np.int32)
        self.bundle_delay = np.zeros(0, np.int32)
        self.cursor = np.zeros(2, np.int64)
        self._dt = 0.0
        self._fill([])

    def prepare(self, delays: NDArray[Any], dt: float, sources: NDArray[np.int32]) -> None:
        """Lay out the synapses. Spikes in flight keep their synapses and arrival times."""
        pending = self._pending()
        if self._dt not in (0.0, dt):
            slots = [int(step * self._dt / dt + 0.5) for step in range(len(pending))]
            moved = [np.zeros(0, np.int32)] * (slots[-1] + 1)
            for slot, synapses in zip(slots, pending, strict=True):
                moved[slot] = np.concatenate([moved[slot], synapses])
            pending = moved
        self._dt = dt
        self._bundle(sources, _delay_steps(delays, dt))
        self._fill(pending)

    def peek(self) -> NDArray[np.int32]:
        """The synapses that this step activates."""
        return self._synapses(int(self.cursor[0]))

    def advance(self) -> None:
        """Move on to the next step."""
        self.filled[self.cursor[0]] = 0
        self.cursor[0] = (self.cursor[0] + 1) % len(self.filled)

    def grow(self, arriving: int) -> None:
        """Make room in every slot for `arriving` more bundles."""
        used = int(self.cursor[1])
        ring = np.empty((len(self.filled), 2 * (used + arriving), 2), np.int32)
        for slot in np.flatnonzero(self.filled):
            ring[slot, : self.filled[slot]] = self.ring[slot, : self.filled[slot]]
        self.ring: NDArray[np.int32] = ring

    def is_run(self, targets: NDArray[np.int32]) -> bool:
        """Whether every bundle's synapses are adjacent and reach adjacent neurons."""
        if self.order is not None:
            return False
        starts, stops = self.bundle_start[:-1], self.bundle_start[1:]
        if np.any(targets[stops - 1] - targets[starts] != stops - 1 - starts):
            return False
        return bool(np.isin(np.flatnonzero(np.diff(targets) != 1) + 1, starts).all())

    def get_capsule(self) -> None:
        """Brian2 asks for this on behalf of its Cython code, which never runs a pathway here."""

    def _full_state(self) -> tuple[int, list[list[int]]]:
        """Brian2's own format, so that a stored state moves between devices."""
        return 0, [synapses.tolist() for synapses in self._pending()]

    def _restore_from_full_state(self, state: tuple[int, list[list[int]]] | None) -> None:
        offset, slots = state or (0, [])
        pending = [np.array(slot, np.int32) for slot in slots[offset:] + slots[:offset]]
        if self.order is not None and any(
            slot.max(initial=0) >= len(self.order) for slot in pending
        ):
            self.order = None  # the state has more synapses; `prepare` comes before the next run
        self._fill(pending)

    def _bundle(self, sources: NDArray[np.int32], steps: NDArray[np.int32]) -> None:
        span = int(steps.max()) + 1 if len(steps) > 1 else 1
        keys = sources if span == 1 else sources.astype(np.int64) * span + steps
        self.order = None
        if np.any(keys[1:] < keys[:-1]):
            self.order = np.argsort(keys, kind="stable").astype(np.int32)
            keys = keys[self.order]
        starts = np.flatnonzero(np.r_[len(keys) > 0, keys[1:] != keys[:-1]])
        owners, delays = np.divmod(keys[starts], span)
        self.bundle_start = np.append(starts, len(keys)).astype(np.int32)
        self.bundle_delay = (delays + (steps[0] if len(steps) == 1 else 0)).astype(np.int32)
        neurons = np.arange(self.source_start, self.source_stop + 1)
        self.first_bundle = np.searchsorted(owners, neurons).astype(np.int32)

    def _synapses(self, slot: int) -> NDArray[np.int32]:
        starts, stops = self.ring[slot, : self.filled[slot]].T
        sizes = stops - starts
        positions = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        return positions.astype(np.int32) if self.order is None else self.order[positions]

    def _pending(self) -> list[NDArray[np.int32]]:
        """The synapses that each coming step activates."""
        pending = [np.zeros(0, np.int32)] * len(self.filled)
        for slot in np.flatnonzero(self.filled):
            pending[(slot - self.cursor[0]) % len(pending)] = self._synapses(int(slot))
        return pending

    def _fill(self, pending: list[NDArray[np.int32]]) -> None:
        """Start a new ring from `pending`, with one entry for each synapse."""
        slots = max(len(pending), int(self.bundle_delay.max(initial=0)) + 1)
        self.filled: NDArray[np.int64] = np.zeros(slots, np.int64)
        self.filled[: len(pending)] = [len(synapses) for synapses in pending]
        self.cursor[:] = 0, self.filled.max()
        self.ring = np.empty((slots, self.cursor[1], 2), np.int32)
        position = np.argsort(self.order) if self.order is not None and self.cursor[1] else None
        for slot in np.flatnonzero(self.filled):
            starts = pending[slot] if position is None else position[pending[slot]]
            self.ring[slot, : len(starts)] = np.column_stack([starts, starts + 1])


def _delay_steps(delays: NDArray[Any], dt: float) -> NDArray[np.int32]:
    """Delays in whole steps: one for each synapse, or a single one if all are alike."""
    if len(delays) == 0:
        return np.zeros(1, np.int32)
    shortest, longest = float(delays.min()) / dt + 0.5, float(delays.max()) / dt + 0.5
    if not (shortest > -1 and longest <= MAX_DELAY_STEPS):
        raise ValueError(
            f"synaptic delays must be between 0 and {MAX_DELAY_STEPS:,} time steps, but "
            f"they range from {delays.min()} s to {delays.max()} s"
        )
    if int(shortest) == int(longest):
        return np.array([int(longest)], np.int32)
    return (delays.astype(np.float64, copy=False) / dt + 0.5).astype(np.int32)
