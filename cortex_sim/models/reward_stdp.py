"""Reward-modulated STDP with an eligibility trace."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from brian2 import Quantity, Synapses, ms, second

from cortex_sim.models import periodic
from cortex_sim.models.mechanism import Mechanism, require
from cortex_sim.models.parameters import Parameters, default
from cortex_sim.models.synapses import Pathway, weighted

# A pair enters with the decay that it will have had by the next reward. That is exact, and the
# eligibility then needs no update in between.
_FADED = "exp(-((-t_in_timesteps) % timestep(period, dt)) * dt / tau_eligibility)"
_ON_PRE = f"eligibility -= a_minus * {_FADED} * target_trace_post"
_ON_POST = f"eligibility += a_plus * {_FADED} * source_trace_pre"
_ON_REWARD = "w = clip(w + reward_post * eligibility, 0, w_max)\neligibility = 0"


@dataclass(frozen=True)
class RewardSTDP(Parameters):
    """Excitatory synapses whose spike pairs count only once a reward follows.

    A pair of spikes, ``s = t_post - t_pre`` apart, changes the synapse's eligibility ``e``::

        e += a_plus exp(-s / tau_plus)      if s > 0
        e -= a_minus exp(s / tau_minus)     if s < 0
        tau_eligibility de/dt = -e

    At the end of the step at each multiple of `period`, the target neuron's ``reward`` (negative
    for punishment) is paid, which uses up the eligibility and the source's spike trace::

        w += reward e

    ``w`` stays between 0 and `w_max`. With `w_total`, each source neuron's outgoing weights are
    then rescaled to that sum. The spike traces belong to the neurons, which makes a synapse
    cheap: build the two groups with the mechanisms `source` and `target`.

    Examples
    --------
    >>> from brian2 import nA
    >>> from cortex_sim.models import LIF
    >>> rule = RewardSTDP()
    >>> hidden, output = LIF().group(100, rule.source), LIF().group(10, rule.target)
    >>> synapses = rule.synapses(hidden, output, strength=1 * nA)
    >>> synapses.connect()
    >>> synapses.w = 0.5
    >>> output.reward = 1
    """

    a_plus: float = 0.01
    a_minus: float = 0.0025
    tau_plus: Quantity = default(20 * ms)
    tau_minus: Quantity = default(20 * ms)
    tau_eligibility: Quantity = default(1 * second)
    w_max: float = 1.0
    w_total: float | None = None
    period: Quantity = default(100 * ms)

    _POSITIVE = ("tau_plus", "tau_minus", "tau_eligibility", "w_max", "w_total", "period")
    _OPTIONAL: ClassVar = {"w_total": 1.0}

    @property
    def source(self) -> Mechanism:
        """What the source neurons need: a spike trace, and the event that pays the reward."""
        trigger = periodic.trigger("pre", self.period, afterwards="source_trace = 0")
        return replace(
            trigger,
            equations=f"{trigger.equations}\ndsource_trace/dt = -source_trace / tau_plus : 1",
            on_spike=f"{trigger.on_spike}\nsource_trace += 1",
            constants={**trigger.constants, "tau_plus": self.tau_plus},
        )

    @property
    def target(self) -> Mechanism:
        """What the target neurons need: a spike trace, and the variable ``reward``."""
        equations = "dtarget_trace/dt = -target_trace / tau_minus : 1\nreward : 1"
        return Mechanism(equations, "target_trace += 1", {"tau_minus": self.tau_minus})

    def synapses(
        self, source: Any, target: Any, strength: Quantity | float, **options: Any
    ) -> Synapses:
        """Unconnected synapses; see `excitatory` for the arguments."""
        require(source, "source_trace", "build the group with this rule's `source` mechanism")
        require(target, "reward", "build the group with this rule's `target` mechanism")
        pathways = [
            Pathway("pre", "pre", _ON_PRE),
            Pathway("post", "post", _ON_POST),
            Pathway("pay", "pre", _ON_REWARD, periodic.event("pre")),
        ]
        if self.w_total is not None:
            pathways += periodic.normalise(source, "pre")
        return weighted(
            source, target, strength, pathways, "eligibility : 1", vars(self), **options
        )
