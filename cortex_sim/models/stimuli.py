"""Currents from outside the network, as mechanisms for any neuron model."""

from brian2 import Quantity, TimedArray, ms, mV, nS, pA, second

from cortex_sim.models.mechanism import Mechanism
from cortex_sim.models.parameters import check_like
from cortex_sim.models.receptors import check_name


def ornstein_uhlenbeck(
    mean: Quantity,
    sigma: Quantity,
    tau: Quantity = 5 * ms,
    reversal: Quantity | None = None,
    name: str = "noise",
) -> Mechanism:
    """Background input, independent in each neuron, with standard deviation `sigma`.

    It is a current, ``I_name``. With a `reversal` it is a conductance, ``g_name``, which counts
    as 0 while it is negative. It starts in its steady state, and is exact for any ``dt``.
    """
    check_name(name)
    check_like("tau", tau, 5 * ms, positive=True)
    for title, value in (("mean", mean), ("sigma", sigma)):
        check_like(title, value, 100 * pA if reversal is None else 10 * nS)
    constants = {f"mean_{name}": mean, f"sigma_{name}": sigma, f"tau_{name}": tau}
    if reversal is None:
        own, unit, current = f"I_{name}", "amp", f"I_{name}"
    else:
        check_like("reversal", reversal, -80 * mV)
        own, unit, constants[f"e_{name}"] = f"g_{name}", "siemens", reversal
        current = f"clip({own}, 0 * nS, inf * nS) * (e_{name} - v_m)"
    kick = f"sigma_{name} * sqrt(-expm1(-2 * dt / tau_{name})) * randn()"
    return Mechanism(
        f"{own} : {unit}",
        constants=constants,
        current=current,
        each_step=f"{own} += ({own} - mean_{name}) * expm1(-dt / tau_{name}) + {kick}",
        start=f"{own} = mean_{name} + sigma_{name} * randn()",
        linear=reversal is None,
    )


def current_clamp(
    amplitude: Quantity | TimedArray = 0 * pA,
    start: Quantity = 0 * ms,
    stop: Quantity = float("inf") * second,
    name: str = "clamp",
) -> Mechanism:
    """An electrode's current, ``I_name``, from `start` until `stop`.

    One `amplitude` is the first value of ``amplitude_name``, which can be set for each neuron. A
    ``TimedArray`` gives a waveform, for all neurons or with a column for each.
    """
    check_name(name)
    for title, value in (("start", start), ("stop", stop)):
        check_like(title, value, 100 * ms)
    equations, first = f"I_{name} : amp", ""
    if isinstance(amplitude, TimedArray):
        check_like("amplitude", Quantity(1, dim=amplitude.dim), 100 * pA)
        level = f"given_{name}(t{', i' * (amplitude.values.ndim - 1)})"
    else:
        check_like("amplitude", amplitude, 100 * pA)
        level = f"amplitude_{name}"
        equations, first = f"{equations}\n{level} : amp", f"{level} = given_{name}"
    on = f"t + dt / 2 > start_{name} and t + dt / 2 <= stop_{name}"
    return Mechanism(
        equations,
        constants={f"given_{name}": amplitude, f"start_{name}": start, f"stop_{name}": stop},
        current=f"I_{name}",
        each_step=f"I_{name} = {level} * int({on})",
        start=first,
        linear=True,
    )
