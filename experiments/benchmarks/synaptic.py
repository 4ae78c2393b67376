"""Networks that are written with state on each synapse, in the form of those in `standard`."""

from brian2 import (
    BrianObject,
    NeuronGroup,
    SpikeMonitor,
    Synapses,
    ms,
)

SECONDS = {
    "dense_nmda": 0.1,
    "sparse_nmda": 0.1,
    "short_term": 1.0,
    "pair_stdp": 1.0,
    "triplet_stdp": 1.0,
    "sparse_gap_junctions": 0.5,
}


def leaky_neurons(size: int, current: str = "0", more: str = "") -> NeuronGroup:
    """Leaky neurons that fire by themselves at about 15 Hz."""
    neurons = NeuronGroup(
        size,
        f"""dv/dt = (drive - v + g + {current}) / (20*ms) : 1 (unless refractory)
        dg/dt = -g / (5*ms) : 1
        drive : 1
        {more}""",
        threshold="v > 1",
        reset="v = 0",
        refractory=2 * ms,
        method="euler",
    )
    neurons.v, neurons.drive = "rand()", "1 + 0.1*rand()"
    return neurons


def _nmda(size: int, probability: float) -> list[BrianObject]:
    neurons = leaky_neurons(size, "nmda / (1 + 0.3*exp(-4*v))", "nmda : 1")
    model = """dx/dt = -x / (2*ms) : 1 (clock-driven)
    ds/dt = -s / (100*ms) + 0.5*x*(1 - s) / ms : 1 (clock-driven)
    nmda_post = w * s : 1 (summed)
    w : 1"""
    synapses = Synapses(neurons, neurons, model, on_pre="x += 1", delay=0.5 * ms, method="euler")
    synapses.connect("i != j", p=probability)
    synapses.w = f"{0.1 / (size * probability)} * rand()"
    return [neurons, synapses, SpikeMonitor(neurons)]


def dense_nmda() -> list[BrianObject]:
    """Saturating NMDA receptors among 1,000 neurons, all to all, each with its own weight."""
    return _nmda(1000, 1)


def sparse_nmda() -> list[BrianObject]:
    """The same among 3,000 neurons, with a probability of 10%."""
    return _nmda(3000, 0.1)


def _plastic(model: str, on_pre: str, on_post: str | None = None) -> list[BrianObject]:
    """4,000 neurons, with a probability of 20%."""
    neurons = leaky_neurons(4000)
    synapses = Synapses(
        neurons, neurons, f"w : 1\n{model}", on_pre=on_pre, on_post=on_post, delay=1 * ms
    )
    synapses.connect(p=0.2)
    synapses.w = "0.001 * rand()"
    return [neurons, synapses, SpikeMonitor(neurons)]


def short_term() -> list[BrianObject]:
    """Facilitation and depression, after Tsodyks and Markram."""
    return _plastic(
        "du/dt = -u / (50*ms) : 1 (event-driven)\ndx/dt = (1 - x) / (300*ms) : 1 (event-driven)",
        "u += 0.3 * (1 - u)\ng += w * u * x\nx -= u * x",
    )


def pair_stdp() -> list[BrianObject]:
    """STDP with one trace on each side."""
    return _plastic(
        "dx/dt = -x / (17*ms) : 1 (event-driven)\ndy/dt = -y / (34*ms) : 1 (event-driven)",
        "g += w\nx += 1e-5\nw = clip(w - y, 0, 0.001)",
        "y += 0.6e-5\nw = clip(w + x, 0, 0.001)",
    )


def triplet_stdp() -> list[BrianObject]:
    """STDP with two traces on each side, after Pfister and Gerstner."""
    times = {"r1": 17, "r2": 101, "o1": 34, "o2": 125}
    return _plastic(
        "\n".join(f"d{x}/dt = -{x} / ({tau}*ms) : 1 (event-driven)" for x, tau in times.items()),
        "g += w\nw = clip(w - o1*(7e-6 + 2e-7*r2), 0, 0.001)\nr1 += 1\nr2 += 1",
        "w = clip(w + r1*(5e-9 + 6e-6*o2), 0, 0.001)\no1 += 1\no2 += 1",
    )


def sparse_gap_junctions() -> list[BrianObject]:
    """2,000 neurons, each joined to about 20 others at random."""
    neurons = leaky_neurons(2000, "gap", "gap : 1")
    junctions = Synapses(neurons, neurons, "w : 1\ngap_post = w * (v_pre - v_post) : 1 (summed)")
    junctions.connect("i != j", p=0.01)
    junctions.w = "0.002 * rand()"
    return [neurons, junctions, SpikeMonitor(neurons)]
