"""One neuron over its timesteps, forward and backward. `fusion` runs these over a layer."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

Value = Any
"""A tensor, or a symbol while `fusion` writes C++."""


class State(NamedTuple):
    """A neuron's potential, threshold and fatigue, or the loss's gradient for each."""

    v: Value
    theta: Value
    fatigue: Value


class Step(NamedTuple):
    """What one timestep leaves for the backward pass."""

    fired: Value
    excess: Value
    tired: Value


@dataclass(frozen=True)
class Neuron:
    """TAIF (Algorithm 2 of the paper). Without fatigue it is IF, and with a leak LIF::

        H = (1 - leak) V + drive X
        S = H >= theta
        V = H - theta S
        F = F + fatigue_gain if S, else max(F - recovery, 0)
        theta = theta + F t

    `drive` is 1, but a leaky neuron moves by the share `leak` of the way towards its input.
    """

    fatigue_gain: float = 0.0
    recovery: float = 0.0
    leak: float = 0.0

    @property
    def drive(self) -> float:
        return self.leak or 1.0

    def forward(self, currents: list[Value], state: State) -> list[Step]:
        """Run from `state`, one step for each current."""
        v, theta, fatigue = state
        steps = []
        for t, current in enumerate(currents, 1):
            h = v * (1 - self.leak) + current * self.drive
            fired = h >= theta
            excess = h - theta
            v = torch.where(fired, excess, h)
            fatigue = torch.where(fired, fatigue + self.fatigue_gain, fatigue - self.recovery)
            tired = fatigue >= 0
            fatigue = torch.where(tired, fatigue, 0)
            theta = theta + fatigue * t
            steps.append(Step(fired, excess, tired))
        return steps

    def backward(self, steps: list[Step], d_spikes: list[Value]) -> tuple[list[Value], State]:
        """The gradients of the currents and of the first state (Eq. 15 to 21).

        The spike's slope is the arctan surrogate of Eq. 9, with k = alpha = 2. The reset and
        fatigue treat the spike as a constant.
        """
        d_v = d_theta = d_fatigue = d_spikes[0] * 0
        d_currents = []
        for t, (step, d_spike) in reversed(list(enumerate(zip(steps, d_spikes, strict=True), 1))):
            d_fatigue = torch.where(step.tired, d_fatigue + d_theta * t, 0)
            d_excess = d_spike / (1 + math.pi**2 * step.excess * step.excess)
            d_h = d_excess + d_v
            d_theta = d_theta - torch.where(step.fired, d_h, d_excess)
            d_v = d_h * (1 - self.leak)
            d_currents.append(d_h * self.drive)
        return d_currents[::-1], State(d_v, d_theta, d_fatigue)


# Powers of two, so that thresholds are exact in float32 and float64 alike.
NEURONS = {
    "taif": Neuron(fatigue_gain=0.125, recovery=0.0625),
    "if": Neuron(),
    "lif": Neuron(leak=0.5),
}
