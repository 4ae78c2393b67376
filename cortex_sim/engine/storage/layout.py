"""The order in which a pathway visits its synapses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.cpp.support import stable_order
from cortex_sim.engine.storage.buffers import Buffer, Values

MAX_DELAY_STEPS = 10_000_000
_LONG_BUNDLE = 8  # synapses
_SLICE = 1 << 20  # delays converted at once, to keep temporary arrays small


class Form(NamedTuple):
    """The facts about a layout that a pathway's C++ depends on.

    Attributes
    ----------
    in_order
        Whether each synapse's position is its own index.
    ascending, adjacent
        Whether the targets within every bundle go up, and whether they go up by exactly 1.
    narrow
        Whether targets are stored in 16 bits. Delivery is bound by memory, so that pays.
    long
        Whether the average bundle has enough synapses for vector instructions.
    """

    in_order: bool
    ascending: bool
    adjacent: bool
    narrow: bool
    long: bool


class Layout:
    """Synapses by source, then delay, then index: the order in which Brian2 would reach them.

    A bundle is the synapses that share a source neuron and a delay. It is a range of positions.

    Attributes
    ----------
    order
        The synapse at each position. It is empty if the synapses are already in that order.
    targets
        The target neuron at each position.
    first_bundle
        For each source neuron its first bundle, then the number of bundles.
    bundle_start, bundle_delay
        Each bundle's first position (then the number of synapses), and its delay in steps.
    neurons
        One value: the size of the whole group that holds the targets.
    one_bundle_each
        Whether a spike reaches all synapses of its source in the same step.
    """

    def __init__(self) -> None:
        self.order, self.targets, self.first_bundle, self.bundle_start, self.bundle_delay = (
            Buffer(0, np.int32) for _ in range(5)
        )
        self.neurons = Buffer(1, np.int64)
        self.form, self.longest_delay = Form(True, True, True, False, False), 0
        self.one_bundle_each = True

    def arrange(
        self,
        sources: Values,
        targets: Values,
        delays: Values,
        dt: float,
        source_range: range,
        neurons: int,
    ) -> None:
        """Lay out the given synapses, in the place of any earlier ones."""
        steps = _delay_steps(delays, dt)
        order = _order(sources, steps)
        if order is not None:
            sources, targets = sources[order], targets[order]
            steps = steps[order] if len(steps) > 1 else steps
        in_order = order is None
        self.order.replace(np.zeros(0, np.int32) if order is None else order)
        del order

        begins = np.ones(len(sources) + 1, bool)
        np.not_equal(sources[1:], sources[:-1], out=begins[1:-1])
        if len(steps) > 1:
            begins[1:-1] |= steps[1:] != steps[:-1]
        edges = np.flatnonzero(begins).astype(np.int32)
        starts, lasts = edges[:-1], edges[1:] - 1
        bounds = np.arange(source_range.start, source_range.stop + 1, dtype=np.int32)
        self.bundle_start.replace(edges)
        self.bundle_delay.replace(steps[starts] if len(steps) > 1 else steps.repeat(len(starts)))
        self.first_bundle.replace(np.searchsorted(sources[starts], bounds), np.int32)
        self.one_bundle_each = bool(np.all(np.diff(self.first_bundle.contents) <= 1))

        begins[1:-1] |= targets[1:] > targets[:-1]
        ascending = bool(begins.all())
        del begins
        adjacent = ascending and np.array_equal(targets[lasts] - targets[starts], lasts - starts)
        long = len(targets) >= _LONG_BUNDLE * max(len(starts), 1)
        self.form = Form(in_order, ascending, adjacent, neurons <= 1 << 16, long)
        self.targets.replace(targets, np.uint16 if self.form.narrow else np.int32)
        self.neurons[:] = neurons
        self.longest_delay = int(self.bundle_delay.contents.max(initial=0))

    def synapses_at(self, positions: NDArray[np.int64]) -> NDArray[np.int32]:
        """Return the synapse at each of `positions`."""
        synapses = positions if self.form.in_order else self.order.contents[positions]
        return synapses.astype(np.int32, copy=False)

    def positions_of(self, synapses: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the position of each of `synapses`."""
        if not 0 <= synapses.min() <= synapses.max() < len(self.targets):
            raise IndexError(
                f"a spike is in flight to synapse {synapses.max()}, "
                f"but there are only {len(self.targets)} synapses"
            )
        if self.form.in_order:
            return synapses
        positions = np.empty(len(self.order), np.int32)
        positions[self.order.contents] = np.arange(len(positions), dtype=np.int32)
        return positions[synapses]

    def begins_bundle(self, positions: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Return whether each of `positions` is the first of its bundle."""
        begins = np.zeros(len(self.targets) + 1, bool)
        begins[self.bundle_start.contents] = True
        return begins[positions]


def _order(sources: Values, steps: NDArray[np.int32]) -> NDArray[np.int32] | None:
    by_source = not np.any(sources[1:] < sources[:-1])
    if len(steps) == 1:
        return None if by_source else stable_order(sources)
    if by_source and not np.any((sources[1:] == sources[:-1]) & (steps[1:] < steps[:-1])):
        return None
    by_delay = stable_order(steps)
    return by_delay[stable_order(sources[by_delay])]


def _delay_steps(delays: Values, dt: float) -> NDArray[np.int32]:
    """Delays in whole steps: one for each synapse, or a single one if all are alike."""
    if len(delays) == 0:
        return np.zeros(1, np.int32)
    shortest, longest = float(delays.min()) / dt + 0.5, float(delays.max()) / dt + 0.5
    if not (shortest > -1 and longest < MAX_DELAY_STEPS + 1):
        raise ValueError(
            f"synaptic delays must be between 0 and {MAX_DELAY_STEPS:,} time steps, but "
            f"they range from {delays.min()} s to {delays.max()} s"
        )
    if int(shortest) == int(longest):
        return np.array([int(longest)], np.int32)
    steps = np.empty(len(delays), np.int32)
    for start in range(0, len(delays), _SLICE):
        steps[start : start + _SLICE] = delays[start : start + _SLICE].astype(float) / dt + 0.5
    return steps
