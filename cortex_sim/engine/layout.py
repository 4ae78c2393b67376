"""The order in which a pathway visits its synapses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_sim.engine.support import stable_order

MAX_DELAY_STEPS = 10_000_000
_SLICE = 1 << 20  # delays converted at once, to keep temporary arrays small


class Layout:
    """Synapses by source, then delay, then index: the order in which Brian2 would reach them.

    A bundle is the synapses that share a source neuron and a delay. It is a range of positions.

    Parameters
    ----------
    source_range
        The source neurons, which may be a subgroup.
    neurons
        The size of the whole group that holds the targets.

    Attributes
    ----------
    order
        The synapse at each position, or None if synapses are already in that order.
    targets
        The target neuron at each position.
    first_bundle
        For each source neuron its first bundle, then the number of bundles.
    bundle_start, bundle_delay
        Each bundle's first position (then the number of synapses), and its delay in steps.
    ascending, adjacent
        Whether the targets within every bundle go up, and whether they go up by exactly 1.
    """

    def __init__(
        self,
        sources: NDArray[np.int32],
        targets: NDArray[np.int32],
        delays: NDArray[np.floating],
        dt: float,
        source_range: range,
        neurons: int,
    ) -> None:
        self.neurons = neurons
        steps = _delay_steps(delays, dt)
        self.order = _order(sources, steps)
        if self.order is not None:
            sources, targets = sources[self.order], targets[self.order]
            steps = steps[self.order] if len(steps) > 1 else steps

        begins = np.ones(len(sources) + 1, bool)
        np.not_equal(sources[1:], sources[:-1], out=begins[1:-1])
        if len(steps) > 1:
            begins[1:-1] |= steps[1:] != steps[:-1]
        self.bundle_start = np.flatnonzero(begins).astype(np.int32)
        starts, lasts = self.bundle_start[:-1], self.bundle_start[1:] - 1
        self.bundle_delay = steps[starts] if len(steps) > 1 else steps.repeat(len(starts))
        bounds = np.arange(source_range.start, source_range.stop + 1, dtype=np.int32)
        self.first_bundle = np.searchsorted(sources[starts], bounds).astype(np.int32)

        begins[1:-1] |= targets[1:] > targets[:-1]
        self.ascending = bool(begins.all())
        del begins
        self.adjacent = self.ascending and np.array_equal(
            targets[lasts] - targets[starts], lasts - starts
        )
        # Delivery is bound by memory, so 16 bits are worth a copy.
        self.targets: NDArray[Any] = targets.astype(np.uint16 if neurons <= 1 << 16 else np.int32)


def _order(sources: NDArray[np.int32], steps: NDArray[np.int32]) -> NDArray[np.int32] | None:
    by_source = not np.any(sources[1:] < sources[:-1])
    if len(steps) == 1:
        return None if by_source else stable_order(sources)
    if by_source and not np.any((sources[1:] == sources[:-1]) & (steps[1:] < steps[:-1])):
        return None
    by_delay = stable_order(steps)
    return by_delay[stable_order(sources[by_delay])]


def _delay_steps(delays: NDArray[np.floating], dt: float) -> NDArray[np.int32]:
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
