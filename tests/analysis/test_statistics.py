"""Against Elephant."""

import numpy as np
import pytest
import quantities as pq
from brian2 import Hz, Network, NeuronGroup, SpikeMonitor, ms, second
from elephant import spectral, statistics
from elephant.conversion import BinnedSpikeTrain
from elephant.spike_train_correlation import correlation_coefficient, covariance
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cortex_sim import analysis
from cortex_sim.analysis import Spikes

pytestmark = pytest.mark.filterwarnings("ignore:::elephant")


@pytest.fixture(params=[0, 100.1])
def both(request, run):
    spikes = Spikes.of(run.spikes).between(request.param * ms)
    assert len(spikes) > 400
    return spikes, list(analysis.to_neo(spikes).segments[0].spiketrains)


def test_rates_intervals_and_cv(both):
    spikes, trains = both
    assert_allclose(
        analysis.rates(spikes) / Hz, [float(statistics.mean_firing_rate(k)) for k in trains]
    )
    for ours, train in zip(analysis.intervals(spikes), trains, strict=True):
        assert_allclose(ours / second, statistics.isi(train).magnitude)
    assert_allclose(analysis.cv(spikes), [statistics.cv(statistics.isi(k)) for k in trains])


def test_activity_and_its_spectrum(both):
    spikes, trains = both
    theirs = statistics.time_histogram(trains, 2 * pq.ms, output="rate")
    times, activity = analysis.population_activity(spikes, 2 * ms)
    assert_allclose(times / second, theirs.times.rescale("s").magnitude)
    assert_allclose(activity / Hz, theirs.rescale("Hz").magnitude[:, 0])
    frequencies, power = spectral.welch_psd(theirs.rescale("Hz"), len_segment=100)
    ours = analysis.spectrum(spikes, 2 * ms, 5 * Hz)
    assert_allclose(ours[0] / Hz, frequencies.rescale("Hz").magnitude)
    assert_allclose(ours[1] / Hz, power.magnitude[0])


def test_correlations_and_synchrony(both):
    spikes, trains = both
    binned = BinnedSpikeTrain(trains, 5 * pq.ms)
    assert_allclose(
        analysis.correlations(spikes, 5 * ms), correlation_coefficient(binned), atol=1e-6
    )
    shared = covariance(binned)
    expected = np.sqrt(shared.mean() / np.diag(shared).mean())
    assert_allclose(analysis.synchrony(spikes, 5 * ms), expected, rtol=1e-5)


def test_psth(both):
    spikes, trains = both
    events = np.array([0.2, 0.25, 0.7])
    times, rate = analysis.psth(spikes, events * second, 50 * ms, 100 * ms, 10 * ms)
    windows = [
        statistics.time_histogram(trains, 10 * pq.ms, (k - 0.05) * pq.s, (k + 0.1) * pq.s, "rate")
        for k in events
    ]
    assert_allclose(times / ms, np.arange(-50, 100, 10), atol=1e-9)
    assert_allclose(rate / Hz, np.mean([each.rescale("Hz").magnitude[:, 0] for each in windows], 0))


@given(st.sets(st.tuples(st.integers(0, 4), st.integers(0, 99))), st.integers(1, 99))
def test_no_spike_is_lost_or_doubled(pairs, cut):
    i, steps = np.array(list(pairs), int).reshape(-1, 2).T
    spikes = Spikes(i, steps * 0.1 * ms, 5, 0 * ms, 10 * ms)
    early, late = spikes.between(stop=cut * 0.1 * ms), spikes.between(cut / 10 * ms)
    assert (len(early), len(late)) == (np.sum(steps < cut), np.sum(steps >= cut))
    counts = analysis.population_activity(spikes, 0.1 * ms)[1] * 5 * 0.1 * ms
    assert_allclose(counts, np.bincount(steps, minlength=100))
    assert_array_equal(
        list(map(len, spikes.neurons([4, 1]).trains())), np.bincount(i, None, 5)[[4, 1]]
    )
    assert_array_equal(np.isnan(analysis.cv(spikes)), np.bincount(i, None, 5) < 3)


def test_rates_are_over_the_time_that_the_monitor_watched(cortex):
    cell = NeuronGroup(1, "", threshold="t_in_timesteps % 100 == 50")
    network = Network(cell, monitor := SpikeMonitor(cell))
    monitor.active = False
    network.run(30 * ms)
    monitor.active = True
    network.run(20 * ms)
    network.store()
    network.run(50 * ms)
    assert cortex.reused
    Network(NeuronGroup(1, "")).run(1 * second)  # on the same clock
    assert_allclose(analysis.rates(monitor) / Hz, 100)
    network.restore()
    assert_allclose(analysis.rates(monitor) / Hz, 100)


def test_a_monitors_pauses_are_left_out_and_saved(cortex, tmp_path):
    cells = NeuronGroup(2, "", threshold="t_in_timesteps % 100 == 50")
    network = Network(cells, monitor := SpikeMonitor(cells))
    network.store()
    network.run(200 * ms)
    network.restore()
    for active, duration in ((False, 20), (True, 30), (False, 100), (True, 50), (False, 10)):
        monitor.active = active
        network.run(duration * ms)
    analysis.Recording.of({"cells": monitor}).save(tmp_path / "recording")
    spikes = analysis.Recording.load(tmp_path / "recording").spikes["cells"]
    assert_allclose(
        [spikes.start / ms, spikes.stop / ms, *spikes.pauses[0] / ms], [20, 200, 50, 150]
    )
    for part in (spikes, spikes.between(40 * ms, 100 * ms)):
        assert_allclose(analysis.rates(part) / Hz, 100)
    assert_allclose(analysis.intervals(spikes)[0] / ms, [10] * 6)
    assert_allclose(analysis.cv(spikes), 0, atol=1e-9)
    activity = analysis.population_activity(spikes, 10 * ms)[1] / Hz
    assert_allclose(activity, [100] * 3 + [np.nan] * 10 + [100] * 5)
    assert np.isnan(analysis.synchrony(spikes, 10 * ms))  # No bin that was watched differs.
    with pytest.raises(ValueError, match="paused"):
        analysis.spectrum(spikes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda r: analysis.population_activity(r.spikes, 5),
            r"bin must be a time, such as 5 \* ms",
        ),
        (lambda r: analysis.synchrony(r.spikes, 2 * second), "longer than"),
        (lambda r: analysis.psth(r.spikes, [10] * ms, 20 * ms, 20 * ms), "not within"),
        (lambda r: analysis.spectrum(r.spikes, resolution=0.1 * Hz), "needs 10. s of recording"),
        (lambda r: analysis.rates(r.states), "expected Spikes or a SpikeMonitor"),
        (lambda r: Spikes([5], [1] * ms, 3, 0 * ms, 2 * ms), "i must be from 0 to 2"),
    ],
)
def test_bad_input_names_the_cause(run, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(run)
