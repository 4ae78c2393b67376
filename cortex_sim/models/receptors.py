"""Receptors: mechanisms that turn arriving spikes into a current, in any neuron model.

The receptor of that `name` has the variables ``I_name`` and, if it is a conductance, ``g_name``.
A spike of ``w * strength`` brings that current or conductance to a peak of just that size.
"""

import math
import re
from dataclasses import replace

from brian2 import Quantity, mM, ms, mV

from cortex_sim.models.mechanism import Mechanism
from cortex_sim.models.parameters import check_like


def current(name: str, tau: Quantity, rise: Quantity | None = None) -> Mechanism:
    """A current that decays with `tau`. With a `rise` equal to `tau` it is an alpha function."""
    return replace(_kinetics(name, f"I_{name}", "amp", tau, rise), current=f"I_{name}", linear=True)


def conductance(
    name: str, tau: Quantity, reversal: Quantity, rise: Quantity | None = None, gate: str = "1"
) -> Mechanism:
    """A conductance that decays with `tau`. `gate` is an expression that scales it."""
    check_like("reversal", reversal, -80 * mV)
    own = _kinetics(name, f"g_{name}", "siemens", tau, rise)
    return Mechanism(
        f"{own.equations}\nI_{name} = g_{name} * ({gate}) * (e_{name} - v_m) : amp",
        constants={**own.constants, f"e_{name}": reversal},
        current=f"I_{name}",
    )


def ampa(tau: Quantity = 2 * ms, reversal: Quantity = 0 * mV, name: str = "ampa") -> Mechanism:
    """Fast excitation."""
    return conductance(name, tau, reversal)


def nmda(
    tau: Quantity = 100 * ms,
    rise: Quantity = 2 * ms,
    reversal: Quantity = 0 * mV,
    magnesium: Quantity = 1 * mM,
    name: str = "nmda",
) -> Mechanism:
    """Slow excitation, which magnesium blocks at rest as Jahr and Stevens (1990) measured."""
    check_like("magnesium", magnesium, 1 * mM)
    own = conductance(name, tau, reversal, rise, f"1 / (1 + block_{name} * exp(-0.062 * v_m / mV))")
    block = float(magnesium / (3.57 * mM))
    return replace(own, constants={**own.constants, f"block_{name}": block})


def gaba_a(
    tau: Quantity = 10 * ms, reversal: Quantity = -80 * mV, name: str = "gaba_a"
) -> Mechanism:
    """Fast inhibition."""
    return conductance(name, tau, reversal)


def gaba_b(
    tau: Quantity = 150 * ms,
    rise: Quantity = 50 * ms,
    reversal: Quantity = -95 * mV,
    name: str = "gaba_b",
) -> Mechanism:
    """Slow inhibition."""
    return conductance(name, tau, reversal, rise)


def check_name(name: str) -> None:
    """It becomes part of variables' names."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
        raise ValueError(f"name must be a letter and then letters, digits or _, not {name!r}")


def peak_gain(rise: Quantity, tau: Quantity) -> float:
    """The jump of an input that decays with `rise`, which brings a leak of `tau` to a peak of 1."""
    ratio = float(rise / tau)
    return math.e if math.isclose(ratio, 1) else float(ratio ** (1 / (ratio - 1)))


def _kinetics(name: str, output: str, unit: str, tau: Quantity, rise: Quantity | None) -> Mechanism:
    check_name(name)
    check_like("tau", tau, 5 * ms, positive=True)
    if rise is None:
        return Mechanism(
            f"d{output}/dt = -{output} / tau_{name} : {unit}", "", {f"tau_{name}": tau}
        )
    check_like("rise", rise, 1 * ms, positive=True)
    alpha, gain = math.isclose(float(rise / tau), 1), peak_gain(rise, tau)
    # The exact solution divides by the difference of two time constants, unless they are one name.
    onset = f"tau_{name}" if alpha else f"tau_rise_{name}"
    equations = f"""
    d{output}/dt = (gain_{name} * rise_{name} - {output}) / tau_{name} : {unit}
    drise_{name}/dt = -rise_{name} / {onset} : {unit}
    """
    return Mechanism(equations, constants={f"tau_{name}": tau, onset: rise, f"gain_{name}": gain})
