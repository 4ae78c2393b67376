import numpy as np
import pytest
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    ms,
    run,
    seed,
)
from numpy.testing import assert_allclose


def test_run_args_give_what_standalone_mode_gives(on, tmp_path):
    def sweep(name):
        with on(name, build_on_run=False) as device:
            drive = TimedArray([2.0, 3.0], 10 * ms)
            equations = "dv/dt = (drive(t) - v) / tau : 1\ntau : second (constant)"
            cells = NeuronGroup(2, equations, threshold="v > 1", reset="v = 0", method="euler")
            cells.tau = [4, 7] * ms
            synapses = Synapses(cells, cells, "w : 1", on_pre="v += w", delay=3 * ms)
            synapses.connect(i=0, j=1)
            spikes, trace = SpikeMonitor(cells), StateMonitor(cells, "v", True)
            run(20 * ms)
            device.build(directory=str(tmp_path / name), run=False)
            changes = [{cells.tau: 2 * ms}, {synapses.w: 0.3, drive: np.array([5.0, 1.5])}, None]
            results = []
            for each in changes:
                device.run(run_args=each)
                results.append(np.r_[spikes.count[:], spikes.t / ms, trace.v[:].ravel()])
            return results

    ours, theirs = sweep("cortex"), sweep("cpp_standalone")
    assert len({len(each) for each in theirs}) == 3
    for a, b in zip(ours, theirs, strict=True):
        assert_allclose(a, b, atol=1e-9)


@pytest.mark.parametrize("seeded", [False, True])
def test_each_repeat_has_new_noise_unless_seeded(on, seeded):
    with on("cortex", build_on_run=False) as device:
        seed(1 if seeded else None)
        spikes = SpikeMonitor(inputs := PoissonGroup(100, 100 * Hz))
        Network(inputs, spikes).run(20 * ms)
        device.build()
        trains = [spikes.i[:].tobytes()]
        for _ in range(2):
            device.run()
            trains.append(spikes.i[:].tobytes())
        assert len(set(trains)) == (1 if seeded else 3)


@pytest.mark.parametrize(
    ("options", "step", "cause"),
    [
        ({}, "pass", "without build_on_run=False"),
        ({"build_on_run": False}, "network.run(ms)", "more than one run"),
        ({"build_on_run": False}, "cells.v = 'rand()'", "no seed"),
        ({"build_on_run": False}, "synapses.connect(p=0.5)", "no seed"),
        ({"build_on_run": False}, "device.apply_run_args()", "apply_run_args"),
    ],
)
def test_what_cannot_be_repeated_is_refused(on, options, step, cause):
    with on("cortex", **options) as device:
        cells = NeuronGroup(3, "v : 1")
        (synapses := Synapses(cells, cells)).connect(i=0, j=0)
        network = Network(cells, synapses)
        exec(step, {"ms": ms, **locals()})
        network.run(1 * ms, namespace={})
        with pytest.raises(NotImplementedError, match=cause):
            device.run(run_args={cells.v: 1})
