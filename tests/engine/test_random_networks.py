"""Random networks, with random edits between runs, must match stock Brian2."""

import numpy as np
import pytest
from brian2 import (
    EventMonitor,
    Network,
    NeuronGroup,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    defaultclock,
    linked_var,
    ms,
    network_operation,
)
from numpy.testing import assert_allclose, assert_array_equal

METHODS = ["exact", "euler", "rk2", "rk4", "exponential_euler", "heun", "milstein"]
SYNAPSES = [
    {"on_pre": "g_post += w"},
    {"on_pre": "v_post += 0.2 * w * gain"},
    {"on_pre": "g_post += w * tanh(drive_pre)", "on_post": "w *= 0.999"},
    {"on_pre": "g_post += w", "on_event": "peak"},
    {"model": "gap_post = 0.01 * w * (v_pre - v_post) : 1 (summed)"},
    {"model": "gap_post = 0.01 * w * sin(v_pre) : 1 (summed)", "on_pre": "g_post += w"},
    {
        "model": "ds/dt = -s / tau : 1 (clock-driven)",
        "on_pre": "s += 1\ng_post += w / (1 + s)",
        "method": "exact",
    },
    {
        "model": "dx/dt = -x / tau : 1 (event-driven)\ndy/dt = -y / (7*ms) : 1 (event-driven)",
        "on_pre": "g_post += w\nx += 0.02\nw = clip(w - y, 0, 1)",
        "on_post": "y += 0.02\nw = clip(w + x, 0, 1)",
    },
    {
        "model": "dx/dt = -x / ((2 + w) * ms) : 1 (event-driven)",
        "on_pre": "x += w\ng_post += 0.3 * x",
    },
]


class Scenario:
    """Draws every choice from `seed`, so that two devices see the same script."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.names = {"tau": 10 * ms, "gain": 1.0, "wave": TimedArray(rng.random(40), 2 * ms)}
        size, refractory = (
            int(rng.choice([3, 40, 150, 300])),
            self.pick([False, 2 * ms, "(1 + drive) * ms", "g > 0.5"]),
        )
        flag = "" if refractory is False else "(unless refractory)"
        self.neurons = neurons = NeuronGroup(
            size,
            f"""dv/dt = (gain * drive + g + gap + level + wave(t) - v) / tau : 1 {flag}
            dg/dt = -g / (3*ms) : 1
            drive : 1
            gap : 1
            count : integer
            level : 1 (linked)""",
            threshold="v > 1",
            reset="v = 0.1 * (count % 3)\ncount += 1",
            refractory=refractory,
            events={"peak": "v > 0.9 and g >= 0"},
            method=self.pick(METHODS),
            name="neurons",
        )
        neurons.v, neurons.drive = rng.random(size), 1 + 2 * rng.random(size)
        self.levels = NeuronGroup(
            self.pick([1, size]),
            "dx/dt = -x / (30*ms) : 1",
            dt=self.pick([0.1, 0.3, 1]) * ms,
            method="exact",
            name="levels",
        )
        self.levels.x = rng.random(len(self.levels))
        neurons.level = linked_var(self.levels, "x")
        neurons.run_regularly(
            "drive += 0.01 * (count // 2 - 1)", dt=2.5 * ms, when=self.pick(["start", "end"])
        )
        self.inputs = SpikeGeneratorGroup(5, [], [] * ms, name="inputs")
        self.targets = NeuronGroup(
            size,
            "dv/dt = (g + gap + 0.9 - v) / tau : 1\ndg/dt = -g / (3*ms) : 1\ngap : 1",
            threshold="v > 1",
            reset="v = 0",
            method="euler",
            name="targets",
        )
        reader = NeuronGroup(
            9, "dy/dt = (x*x - y) / tau : 1\nx : 1 (linked)", method="rk4", name="reader"
        )
        reader.x = linked_var(neurons, "v", index=rng.integers(size, size=9))
        self.synapses = [
            self.project(
                self.part(neurons), self.part(self.targets), self.pick(SYNAPSES), "forward"
            ),
            self.project(
                self.part(neurons), self.part(self.targets), self.pick(SYNAPSES[:4]), "other"
            ),
            self.project(self.targets, neurons, self.pick(SYNAPSES[:2]), "back"),
            self.project(self.inputs, neurons, SYNAPSES[0], "feed"),
        ]
        self.monitors = [
            SpikeMonitor(neurons, ["g"], name="spikes"),
            SpikeMonitor(self.part(self.targets), name="target_spikes"),
            EventMonitor(neurons, "peak", name="peaks"),
            StateMonitor(self.targets, ["v", "g"], [0, size - 1], dt=0.5 * ms, name="trace"),
            StateMonitor(reader, "y", True, name="readings"),
            PopulationRateMonitor(self.part(neurons), name="rate"),
        ]
        self.network = Network(
            neurons, reader, self.levels, self.inputs, self.targets, self.synapses, self.monitors
        )
        if rng.random() < 0.3:
            self.network.add(network_operation(lambda: self.levels.x_[:].__imul__(1.01), dt=3 * ms))
        self.stored = False

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def part(self, group):
        return self.pick([group, group[1:], group[: len(group) // 2 + 1]])

    def project(self, source, target, kind, name):
        options = {**kind, "model": f"w : 1\n{kind.get('model', '')}"}
        if "on_pre" in kind and self.rng.random() < 0.3:
            options["delay"] = 1.2 * ms
        synapses = Synapses(source, target, name=name, **options)
        self.wire(synapses)
        self.delay(synapses)
        return synapses

    def wire(self, synapses):
        shape, known = (len(synapses.source), len(synapses.target)), len(synapses)
        i, j = np.nonzero(self.rng.random(shape) < self.pick([0.2, 1.0]) + (shape[1] < 5))
        order = self.pick([np.arange(len(i)), self.rng.integers(len(i), size=len(i))])
        synapses.connect(i=i[order], j=j[order])
        synapses.w[known:] = self.rng.random(len(i)) / np.sqrt(shape[0]) / 2

    def delay(self, synapses):
        if hasattr(synapses, "pre"):
            each = len(synapses.pre.variables["delay"].get_value())
            synapses.pre.variables["delay"].get_value()[:] = self.pick(
                [0, 8e-4, 3e-3 * self.rng.random(each)]
            )

    def edit(self):
        rng, now, synapses = self.rng, self.network.t, self.pick(self.synapses)
        match rng.integers(14):
            case 0:
                self.names["gain"] = self.pick([0.8, 1, 1.3])
            case 1:
                self.names["tau"] = rng.uniform(5, 15) * ms
            case 2:
                self.names["wave"] = TimedArray(rng.random(30), 4 * ms)
            case 3:
                self.neurons.namespace["gain"] = rng.uniform(0.8, 1.3)
            case 4:
                self.neurons.v = rng.random(len(self.neurons))
            case 5:
                self.wire(synapses)
            case 6:
                self.delay(synapses)
            case 7:
                synapses.active = not synapses.active
            case 8:
                self.neurons.thresholder["spike"].when = self.pick(["thresholds", "after_synapses"])
            case 9:
                self.inputs.set_spikes(np.arange(5), now + np.arange(1, 6) * ms)
            case 10:
                self.neurons.event_codes["spike"] = f"v = {rng.random() / 2}\ncount += 1"
            case 11:
                self.names["wave"].values[:] *= 0.9
            case 12 if self.stored:
                self.network.restore()
            case 12:
                self.network.store()
                self.stored = True
            case 13 if not self.stored:
                defaultclock.dt = 0.05 * ms

    def play(self):
        for _ in range(7):
            self.network.run(6 * ms, namespace=self.names)
            for _ in range(self.rng.integers(3)):
                self.edit()
        objects = [self.neurons, self.targets, *self.synapses, *self.monitors]
        return {
            (each.name, name): value
            for each in objects
            for name, value in each.get_states(units=False).items()
        }


@pytest.mark.parametrize("seed", range(30))
def test_matches_stock_brian2(on, seed):
    with on("cortex") as device:
        ours = Scenario(seed).play()
        assert all(name.startswith("networkoperation") for name in device.python_objects)
    with on("runtime"):
        stock = Scenario(seed).play()
    assert ours.keys() == stock.keys()
    assert len(stock["spikes", "i"]) > 5
    for key, values in stock.items():
        if values.dtype.kind == "f":
            assert_allclose(ours[key], values, rtol=1e-8, atol=1e-10, err_msg=str(key))
        else:
            assert_array_equal(ours[key], values, err_msg=str(key))
