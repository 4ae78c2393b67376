"""Standard experiments on a neuron model, each in one call."""

from typing import Any

from brian2 import Network, Quantity, SpikeMonitor, StateMonitor, ms, pA, second

from cortex_sim.analysis import Recording, rates
from cortex_sim.backends import use_backend
from cortex_sim.models import Mechanism, current_clamp
from cortex_sim.models.parameters import check_like


def current_steps(
    model: Any,
    currents: Quantity,
    *mechanisms: Mechanism,
    duration: Quantity = 500 * ms,
    rest: Quantity = 50 * ms,
    variables: tuple[str, ...] = ("v",),
    dt: Quantity = 0.1 * ms,
    backend: str = "cpu",
    seed: int | None = None,
) -> Recording:
    """One neuron for each of `currents`, which flows for `duration` between two times of `rest`.

    The recording has the traces of `variables`, and the population "neurons".
    """
    currents = Quantity(currents).flatten()
    check_like("each of currents", currents[0], 100 * pA)
    for name, value in (("duration", duration), ("dt", dt)):
        check_like(name, value, 100 * ms, positive=True)
    with use_backend(backend, seed):
        clamp = current_clamp(start=rest, stop=rest + duration, name="step")
        neurons = model.group(len(currents), clamp, *mechanisms, dt=dt)
        neurons.amplitude_step = currents
        spikes = SpikeMonitor(neurons)
        states = [StateMonitor(neurons, variables, record=True)] if variables else []
        Network(neurons, spikes, states).run(duration + 2 * rest, namespace={})
        return Recording.of({"neurons": spikes}, states)


def fi_curve(
    model: Any,
    currents: Quantity,
    *mechanisms: Mechanism,
    duration: Quantity = 2 * second,
    settle: Quantity = 500 * ms,
    **options: Any,
) -> Quantity:
    """The firing rate at each of `currents`, over `duration` after the time to `settle`.

    It is the number of spikes over the time. `options` go to `current_steps`.
    """
    fixed = {"duration": settle + duration, "rest": 0 * ms, "variables": ()}
    [spikes] = current_steps(model, currents, *mechanisms, **fixed | options).spikes.values()
    return rates(spikes.between(settle))
