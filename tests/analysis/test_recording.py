from pathlib import Path

import numpy as np
import pynwb
import pytest
from brian2 import get_dimensions, ms, mV, nS
from numpy.testing import assert_allclose, assert_array_equal

import cortex_sim
from cortex_sim import analysis
from cortex_sim.analysis import Recording


@pytest.fixture
def recording(run):
    populations = {"first/é": run.cells[:30], "rest": run.cells[30:]}
    return Recording.of(run.spikes, run.states, populations=populations)


def test_a_recording_comes_back_from_its_file(run, recording, tmp_path):
    recording.save(tmp_path / "my run")
    loaded = Recording.load(tmp_path / "my run")
    assert list(loaded.spikes) == ["first/é", "rest"]
    rest, late = loaded.spikes["rest"], run.spikes.i[:] >= 30
    assert_array_equal(rest.i, run.spikes.i[late] - 30)
    assert_array_equal(rest.t / ms, run.spikes.t[late] / ms)
    assert (rest.size, rest.duration) == (10, 1000 * ms)
    assert_array_equal(loaded.traces["g_ampa"].values / nS, run.states.g_ampa / nS)
    assert loaded.traces["v"].i.tolist() == [3, 7]
    with pytest.raises(ValueError, match="it is a recording: open it with"):
        cortex_sim.load(tmp_path / "my run")


def test_a_file_of_format_3_still_opens():
    loaded = Recording.load(Path(__file__).parents[1] / "saved" / "format-3-recording.cortex")
    assert_allclose(loaded.spikes["cells"].t / ms, [1, 2.5])
    assert_allclose(loaded.traces["v"].values / mV, [[-65, -60]])


def test_a_file_of_format_4_still_opens():
    loaded = Recording.load(Path(__file__).parents[1] / "saved" / "format-4-recording.cortex")
    assert_allclose(loaded.spikes["cells"].pauses / ms, [[1.5, 2]])


def test_neo_and_nwb_hold_every_spike_and_sample(run, recording, tmp_path):
    [segment] = analysis.to_neo(recording).segments
    assert segment.spiketrains[31].annotations == {"population": "rest", "neuron": 1}
    assert_allclose(segment.analogsignals[1].rescale("nS").magnitude.T, run.states.g_ampa / nS)
    analysis.to_nwb(recording, tmp_path / "run.nwb", experimenter="the tests")
    with pynwb.NWBHDF5IO(tmp_path / "run.nwb") as io:
        file = io.read()
        for neuron, times in run.spikes.spike_trains().items():
            assert_allclose(file.units["spike_times"][neuron], np.asarray(times))
        [voltage] = (each for name, each in file.acquisition.items() if each.unit in ("V", "volt"))
        assert_allclose(voltage.data[:].T * voltage.conversion, run.states.v_)
        assert_allclose(voltage.rate, 10_000)
        assert file.experimenter == ("the tests",)


def test_two_monitors_of_one_name_are_both_kept(run):
    found = Recording.of(run.spikes, run.spikes, run.states, run.states)
    assert list(found.spikes) == ["cells", "cells 2"] and len(found.traces) == 4
    assert get_dimensions(found.between(10 * ms, 20 * ms).traces["v"].values) is mV.dim
