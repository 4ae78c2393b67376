"""Statistics of spike trains. Each function takes `Spikes` or a ``SpikeMonitor``."""

from typing import Any

import numpy as np
from brian2 import Hz, Quantity, ms, second
from numpy.typing import NDArray
from scipy import sparse

from cortex_sim.analysis.spikes import Spikes, seconds
from cortex_sim.memory import check_memory

_ON_EDGE = 1e-6  # of a bin: a spike this far before an edge is on it, but for rounding


def rates(spikes: Any) -> Quantity:
    """Return each neuron's mean firing rate, over the time in which it was observed."""
    spikes = _observed(spikes)
    return np.bincount(spikes.i, minlength=spikes.size) / spikes.observed


def population_activity(spikes: Any, bin: Quantity = 1 * ms) -> tuple[Quantity, Quantity]:
    """The start of each bin, and the spikes in it for each neuron and second.

    A last bin that the recording does not fill is left out, here and in the other functions. A
    bin in which the monitor paused is NaN here, and the other functions leave it out.
    """
    spikes = _observed(spikes)
    _, bins, count = _binned(spikes, bin)
    counts = np.where(_paused(spikes, bin, count), np.nan, np.bincount(bins, minlength=count))
    return spikes.start + np.arange(count) * bin, counts / (spikes.size * bin)


def intervals(spikes: Any) -> list[Quantity]:
    """For each neuron, the times from each of its spikes to the next, but not across a pause."""
    spikes = Spikes.of(spikes)
    if not len(spikes.pauses):
        return [np.diff(train) for train in spikes.trains()]
    trains = map(np.asarray, spikes.trains())
    return [np.diff(t)[~spikes.paused_within(t[:-1], t[1:])] * second for t in trains]


def cv(spikes: Any) -> NDArray[np.float64]:
    """For each neuron, its intervals' standard deviation over their mean. NaN under 3 spikes."""
    spikes = Spikes.of(spikes)
    order = spikes.by_neuron()
    neurons, times = spikes.i[order], np.asarray(spikes.t)[order]
    kept = neurons[1:] == neurons[:-1]
    if len(spikes.pauses):
        kept &= ~spikes.paused_within(times[:-1], times[1:])
    neurons, gaps = neurons[1:][kept], np.diff(times)[kept]
    counts = np.bincount(neurons, minlength=spikes.size)
    counts = np.where(counts >= 2, counts, np.nan)
    means = np.bincount(neurons, gaps, spikes.size) / counts
    variances = np.bincount(neurons, (gaps - means[neurons]) ** 2, spikes.size) / counts
    return np.asarray(np.sqrt(variances) / means)


def correlations(spikes: Any, bin: Quantity = 2 * ms) -> NDArray[np.float64]:
    """``(neurons, neurons)``: Pearson's coefficient of their spike counts. NaN for silent ones."""
    counts = _counts(spikes := _observed(spikes), bin)
    what = f"the correlation of {spikes.size:,} neurons"
    check_memory(24 * spikes.size**2, what, "Choose some with Spikes.neurons")
    means = counts.mean(axis=1)
    covariance = (counts @ counts.T).toarray() / counts.shape[1] - np.outer(means, means)
    spread = np.sqrt(np.diag(covariance))
    spread[spread == 0] = np.nan
    return np.asarray(covariance / np.outer(spread, spread))


def synchrony(spikes: Any, bin: Quantity = 3 * ms) -> float:
    """Golomb's χ, of the spike counts: 1 for one train in all neurons, 1/√N for independent ones.

    Its square is the variance of the neurons' mean, over the mean of their variances.
    """
    counts = _counts(_observed(spikes), bin)
    alone = np.mean(counts.power(2).mean(axis=1) - counts.mean(axis=1) ** 2)
    return float(np.sqrt(counts.mean(axis=0).var() / alone)) if alone > 0 else np.nan


def psth(
    spikes: Any, events: Quantity, before: Quantity, after: Quantity, bin: Quantity = 5 * ms
) -> tuple[Quantity, Quantity]:
    """The start of each bin, from an event, and the mean rate of a neuron in it.

    The recording must hold the whole window about every event.
    """
    spikes, width = _observed(spikes), _width(bin)
    starts = np.atleast_1d(seconds("events", events)) - seconds("before", before)
    count = _whole_bins(seconds("after", after) + float(before), width)
    edges = starts[:, None] + (np.arange(count + 1) - _ON_EDGE) * width
    if not len(starts):
        raise ValueError("there are no events")
    if edges.min() < float(spikes.start) - 2 * _ON_EDGE * width or edges.max() > float(spikes.stop):
        raise ValueError(f"an event's window is not within {spikes.start} to {spikes.stop}")
    if spikes.paused_within(starts, starts + count * width).any():
        raise ValueError("the monitor paused within an event's window")
    counts = np.diff(np.searchsorted(np.asarray(spikes.t), edges)).mean(axis=0)
    return np.arange(count) * bin - before, counts / (spikes.size * bin)


def spectrum(
    spikes: Any, bin: Quantity = 1 * ms, resolution: Quantity = 4 * Hz
) -> tuple[Quantity, Quantity]:
    """Frequencies, and the power density of the population activity, by Welch's method.

    The segments are ``1 / resolution`` long, overlap by half and have a Hann window.
    """
    from scipy.signal import welch  # slow to import

    activity = np.asarray(population_activity(spikes, bin)[1])
    if np.isnan(activity).any():
        raise ValueError("the monitor paused: choose a time without a pause with Spikes.between")
    length = round(seconds("1 / resolution", 1 / resolution) / float(bin))
    if not 2 <= length <= len(activity):
        raise ValueError(f"that resolution needs {1 / resolution} of recording, in 2 bins or more")
    frequencies, power = welch(activity, 1 / float(bin), nperseg=length)
    return frequencies * Hz, power * Hz**2 / Hz


def _observed(source: Any) -> Spikes:
    if not (spikes := Spikes.of(source)).observed > 0 * second:
        raise ValueError("no time has been recorded yet: run the network first")
    return spikes


def _width(bin: Quantity) -> float:
    if not (width := float(seconds("bin", bin))) > 0:
        raise ValueError(f"bin must be above 0, but is {bin}")
    return width


def _whole_bins(span: float, width: float) -> int:
    if (count := int(span / width + _ON_EDGE)) < 1:
        raise ValueError(f"a bin of {width * second} is longer than the {span * second} to divide")
    check_memory(32 * count, f"dividing the time into {count:,} bins", "Use a longer bin")
    return count


def _binned(spikes: Spikes, bin: Quantity) -> tuple[NDArray[Any], NDArray[Any], int]:
    """The neuron and bin of each spike, and the number of bins."""
    count = _whole_bins(float(spikes.duration), width := _width(bin))
    bins = ((np.asarray(spikes.t) - float(spikes.start)) / width + _ON_EDGE).astype(np.int64)
    kept = np.searchsorted(bins, count)
    return spikes.i[:kept], bins[:kept], count


def _counts(spikes: Spikes, bin: Quantity) -> Any:
    neurons, bins, count = _binned(spikes, bin)
    counts = sparse.csr_array((np.ones(len(bins)), (neurons, bins)), (spikes.size, count))
    return counts[:, ~_paused(spikes, bin, count)] if len(spikes.pauses) else counts


def _paused(spikes: Spikes, bin: Quantity, count: int) -> NDArray[np.bool_]:
    """Return whether the monitor paused within each of the first `count` bins."""
    edges = float(spikes.start) + np.arange(count + 1) * float(bin)
    return spikes.paused_within(edges[:-1], edges[1:])
