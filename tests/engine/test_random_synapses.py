"""Random networks of the synapses that passes rewrite, with edits that make and break sharing.

Each must match stock Brian2 with all passes, with none, and without any one of them.
"""

import numpy as np
import pytest
from brian2 import (
    Network,
    NetworkOperation,
    NeuronGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    network_operation,
)
from numpy.testing import assert_allclose

from cortex_sim.engine.passes import SWITCHES, interleaving

PAIR = "dx/dt = -x / tau : 1 (event-driven)\ndy/dt = -y / (7*ms) : 1 (event-driven)\n"
KINDS = {
    "nmda": {
        "model": """dx/dt = -x / (p * tau) : 1 (clock-driven)
        dy/dt = -y / (9*ms) + x * (1 - y) / ms : 1 (clock-driven)
        gap_post = w * y * (1.5 - v_post) : 1 (summed)""",
        "on_pre": "x += p",
        "method": "rk2",
    },
    "graded": {
        "model": """dx/dt = (tanh(v_pre) - x) / tau : 1 (clock-driven)
        dy/dt = (p * v_post - y) / tau : 1 (clock-driven)
        gap_post = w * x * (1 - y) + 1e-3 * exp(v_pre) : 1 (summed)""",
        "method": "exponential_euler",
    },
    "half shared": {
        "model": """dx/dt = -x / tau : 1 (clock-driven)
        dy/dt = (w * x * v_post - y) / tau : 1 (clock-driven)
        gap_post = p * y : 1 (summed)""",
        "on_pre": "x += 1",
        "method": "euler",
    },
    "short term": {
        "model": "dx/dt = (1 - x) / tau : 1 (event-driven)\ndy/dt = -y / (p*ms) : 1 (event-driven)",
        "on_pre": "y += 0.3 * (1 - y)\ng_post += 4 * w * x * y\nx -= x * y",
    },
    "by hand": {
        "model": "x : 1\ny : 1",
        "on_pre": "x = x * exp((y*ms - t) / tau) + p\ny = t/ms\ng_post += w * x",
        "on_post": "w = clip(w + 1e-4 * x, 0, 1)",
    },
    "pair": {
        "model": PAIR,
        "on_pre": "g_post += w\nx += 0.002 * p\nw = clip(w - y, 0, 1)",
        "on_post": "y += 0.002\nw = clip(w + x, 0, 1)",
    },
    "triplet": {
        "model": PAIR + "dz/dt = (y - z) / (20*ms) : 1 (event-driven)\nbefore : 1",
        "on_pre": "g_post += w\nx = 1\nw = clip(w - 1e-3 * y, 0, 1)",
        "on_post": "before = z\ny += 1\nw = clip(w + 1e-3 * x * before, 0, 1)",
    },
    "both sides": {
        "model": PAIR,
        "on_pre": "x += 0.002\ny += 0.1 * x\ng_post += w + y",
        "on_post": "y *= 0.5",
    },
    "rates": {
        "model": """x : 1\ny : 1
        gap_pre = 0.1 * w * p * (v_post - v_pre) + x * gap_post + 1e-4 : 1 (summed)""",
    },
}
DELAYS = ["0*ms", "0*ms", "0.7*ms", "0.7*ms", "(i % 4) * 0.3*ms", "(j % 3) * 0.4*ms"]
VALUES = ["0.5", "0.5", "0.5 + 0.01*i", "0.5 + 0.01*j", "0.5 + 0.01*((7*i + j) % 5)"]


class Scenario:
    """Draws every choice from `seed`, so that all devices see the same script."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.names = {"tau": 5 * ms}
        self.groups = [self.group(name) for name in ("first", "second")]
        source, target = self.part(self.groups[0]), self.part(self.pick(self.groups))
        kind = list(KINDS.values())[seed % len(KINDS)]
        options = {**kind, "model": f"w : 1\np : 1\n{kind['model']}"}
        self.synapses = synapses = Synapses(source, target, name="synapses", **options)
        self.has_delays = "on_pre" in kind
        self.wire(self.pick([0.4, 1.0]))
        self.set_delays(DELAYS[:5])
        self.monitors = [SpikeMonitor(each, name=f"{each.name}_spikes") for each in self.groups]
        if rng.random() < 0.4:
            self.monitors.append(StateMonitor(synapses, ["x", "y"], [3, 200], name="trace"))
        self.network = Network(self.groups, synapses, self.monitors)
        if rng.random() < 0.3:
            when = self.pick(["start", "after_groups", "after_synapses"])
            self.network.add(network_operation(dt=3.7 * ms, when=when)(lambda: self.edit(8)))
        self.held, self.read, self.stored = [], [], False

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def group(self, name):
        size = self.pick([37, 64])
        group = NeuronGroup(
            size,
            """dv/dt = (drive + g + gap - v) / (4*ms) : 1 (unless refractory)
            dg/dt = -g / (3*ms) : 1
            drive : 1
            gap : 1""",
            threshold="v > 1",
            reset="v = 0",
            refractory=1 * ms,
            method="exact",
            name=name,
        )
        group.v, group.drive = self.rng.random(size), 1 + self.rng.random(size)
        return group

    def part(self, group):
        return self.pick([group, group, group[3:], group[:-4]])

    def wire(self, density):
        synapses, known = self.synapses, len(self.synapses)
        shape = len(synapses.source), len(synapses.target)
        i, j = np.nonzero(self.rng.random(shape) < density)
        order = self.pick(
            [np.arange(len(i)), np.argsort(j), self.rng.integers(len(i), size=len(i))]
        )
        synapses.connect(i=i[order], j=j[order])
        synapses.w[known:], synapses.p[known:] = 0.01 * self.rng.random(len(i)), 0.5

    def set_delays(self, options):
        if self.has_delays:
            self.synapses.delay = self.pick(options)

    def edit(self, kinds):
        rng, synapses = self.rng, self.synapses
        name = self.pick(["x", "y"])
        match rng.integers(kinds):
            case 0:
                self.read.append(np.array(getattr(synapses, name)))
            case 1:
                getattr(synapses, name)[int(rng.integers(len(synapses)))] = 0.001
            case 2:
                synapses.x = synapses.y = 0
                if "lastupdate" in synapses.variables:
                    synapses.lastupdate = self.network.t
            case 3:
                synapses.p = self.pick(VALUES)
            case 4:
                synapses.w = self.pick([0.005, "0.9 * w"])
            case 5:
                setattr(synapses, name, f"0.5 * {name}")
            case 6 if not self.held:
                self.held.append(getattr(synapses, self.pick(["x", "w", "p"]))[:])
            case 6:
                self.held.pop()[5] = 0.004
            case 7:
                self.read.append(np.array(synapses.w["x > 1e-4"]).sum())
            case 8:
                self.names["tau"] = rng.uniform(3, 8) * ms
            case 9:
                self.held.clear()
                self.wire(0.1)
            case 10:
                self.set_delays(DELAYS)
            case 11 if self.stored:
                self.held.clear()
                self.network.restore()
            case 11:
                self.network.store()
                self.stored = True
            case 12:
                self.groups[0].event_codes["spike"] = f"v = {rng.random() / 9}"

    def play(self):
        for _ in range(8):
            self.network.run(5 * ms, namespace=self.names)
            self.read += [np.array(view) for view in self.held]
            for _ in range(self.rng.integers(3)):
                self.edit(13)
        states = {
            (each.name, name): value
            for each in [*self.groups, self.synapses, *self.monitors]
            for name, value in each.get_states(units=False).items()
        }
        return states | dict(enumerate(self.read))


def assert_same(ours, stock):
    assert ours.keys() == stock.keys()
    for key, values in stock.items():
        assert_allclose(ours[key], values, rtol=1e-8, atol=1e-12, err_msg=str(key))


def compare(on, seed, switches):
    with on("runtime"):
        stock = Scenario(seed).play()
    assert len(stock["first_spikes", "i"]) > 20
    for without in switches:
        with on("cortex", without=without):
            assert_same(Scenario(seed).play(), stock)


@pytest.fixture(autouse=True)
def _interleave_few(monkeypatch):
    monkeypatch.setattr(interleaving, "_FEWEST_SYNAPSES", 1)


@pytest.mark.parametrize("seed", range(2 * len(KINDS)))
def test_matches_stock_brian2(on, seed):
    compare(on, seed, [(), [SWITCHES[seed % len(SWITCHES)]]])


@pytest.mark.full
@pytest.mark.parametrize("seed", range(100, 100 + len(KINDS)))
def test_matches_stock_brian2_without_each_pass(on, seed):
    compare(on, seed, [(), SWITCHES, *([name] for name in SWITCHES)])


@pytest.mark.parametrize("seed", [0, 5], ids=["nmda", "pair"])
def test_edits_make_and_break_sharing(on, seed):
    def script(after_run):
        scenario = Scenario(seed)
        network, synapses = scenario.network, scenario.synapses
        network.remove([x for x in network.objects if isinstance(x, NetworkOperation)])
        synapses.delay = 0.5 * ms
        for edit in ("0", "x", "x + 1e-3 * (i + j)", "x", "0", "0.5 * x"):
            synapses.x = edit
            synapses.y = "0" if edit == "0" else "y"
            network.run(5 * ms, namespace=scenario.names)
            after_run()
        return synapses.get_states(units=False)

    shared = []
    with on("cortex") as device:
        ours = script(lambda: shared.append("    shared:" in device.explain()))
    with on("runtime"):
        assert_same(ours, script(lambda: None))
    assert shared == [True, True, False, False, True, True]


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_the_same_network_gets_the_same_source(cortex, seed):
    """An order that follows addresses in memory would cost compiles, and change no result."""
    sources = set()
    for scenario in [Scenario(seed) for _ in range(4)]:
        scenario.network.run(0 * ms, namespace=scenario.names)
        sources.add(cortex.simulations[scenario.network].program.source)
    assert len(sources) == 1
