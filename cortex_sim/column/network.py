"""The cortical column as ordinary Brian2 objects."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from brian2 import (
    Clock,
    Network,
    NeuronGroup,
    SpikeGeneratorGroup,
    Synapses,
    TimedArray,
    linked_var,
    ms,
    mV,
    nA,
)
from numpy.typing import NDArray

from cortex_sim.column.controller import ORDER, Controller
from cortex_sim.column.design import Design, Weights
from cortex_sim.models import LIF, STDP, Mechanism, RewardSTDP, excitatory, inhibitory

DT = 1 * ms
_COUNT = Mechanism("count : 1", "count += 1")


@dataclass(frozen=True)
class Lesson:
    """What a network is to learn: the class of each trial, and how."""

    labels: NDArray[np.integer]
    rule: str = "votes"
    stdp: bool = True


class ColumnNetwork:
    """Input, a hidden layer with lateral inhibition, and one column for each class.

    A trial is ``design.presentations`` showings of one sample. Step 0 is idle, and trial ``k``
    takes the steps after ``k * trial_steps``, so that its reward falls in its own last step.

    Parameters
    ----------
    lesson
        With one, the synapses are plastic and the noise is drawn afresh on each step. Without,
        the weights are frozen and every trial gets the same noise, made from `noise_seed`.
    """

    def __init__(
        self, design: Design, weights: Weights, lesson: Lesson | None = None, noise_seed: int = 0
    ) -> None:
        self.design, self._lesson, self._sources = design, lesson, weights.sources
        self.trial_steps = design.steps * design.presentations
        self._step = Clock(DT, name="step")
        self._presentation = Clock(design.steps * DT, name="presentation")
        self._trial = Clock(self.trial_steps * DT, name="trial")
        self._stdp = STDP(
            a_plus=design.stdp_rate,
            a_minus=design.stdp_rate / 4,
            tau_plus=5 * ms,
            tau_minus=5 * ms,
            w_max=design.w_max,
            w_total=design.fan_in,
            period=self._trial.dt,
        )
        self._reward_stdp = RewardSTDP(
            a_plus=design.reward_rate / design.presentations,
            a_minus=design.reward_rate / design.presentations / 4,
            tau_eligibility=5 * self._trial.dt,
            w_max=design.w_max,
            w_total=len(weights.readout),
            period=self._trial.dt,
        )
        self.input = SpikeGeneratorGroup(design.inputs, [], [] * ms, clock=self._step, name="input")
        self.hidden = self._hidden(weights)
        self.columns = self._columns(noise_seed)
        self.controller = self._controller()
        self.input_synapses = self._input_synapses(weights)
        self.readout_synapses = self._readout_synapses(weights)
        rivals = np.nonzero(self.controller.column_of[:, None] != self.controller.column_of)
        self.network = Network(
            self.input,
            self.hidden,
            self.columns,
            self.input_synapses,
            self.readout_synapses,
            _inhibition(
                self.hidden, _pairs_within(design.hidden, design.pool), design.lateral_strength
            ),
            _inhibition(self.columns, rivals, design.mutual_strength / (design.classes - 1)),
            self.controller.objects,
        )
        self._trials_begun = 0

    def load(self, steps: NDArray[np.integer], neurons: NDArray[np.integer]) -> None:
        """Set the input spikes of the next trials, sorted, with steps counted from their start."""
        first = 1 + self._trials_begun * self.trial_steps
        self.input.set_spikes(neurons, (steps + first) * DT, sorted=True)

    def run(self, trials: int, **options: Any) -> None:
        """Run the next `trials` trials. `options` go to ``Network.run``."""
        steps = trials * self.trial_steps + (self._trials_begun == 0)
        self._trials_begun += trials
        self.network.run(steps * DT, namespace={}, **options)

    @property
    def trials_finished(self) -> int:
        """How many trials have had their verdict. It can be read during a run."""
        return max(len(self.controller.record) - 1, 0)

    def tally(self, name: str, first: int = 0) -> NDArray[np.float64]:
        """``(trials, classes)``: "votes", "activity", "reward" or "noise_level" from `first` on."""
        return np.array(self.controller.record.variables[name].get_value()[1 + first :])

    def shares(self, first: int = 0) -> NDArray[np.float64]:
        """Each column's share of the votes. Votes that none won are divided by activity."""
        votes, activity = self.tally("votes", first), self.tally("activity", first)
        activity[~activity.any(axis=1)] = 1
        spare = self.design.presentations - votes.sum(axis=1, keepdims=True)
        votes += spare * activity / activity.sum(axis=1, keepdims=True)
        return votes / self.design.presentations

    def weights(self) -> Weights:
        """A copy of the weights and thresholds as they are now."""
        rise = (self.hidden.theta[:] - LIF().v_threshold) / mV
        incoming = np.empty(self._sources.size)
        incoming[self._input_order] = self.input_synapses.w[:]
        readout = np.array(self.readout_synapses.w[:]).reshape(-1, self.design.hidden)
        return Weights(self._sources, incoming.reshape(self._sources.shape), rise, readout)

    def _hidden(self, weights: Weights) -> NeuronGroup:
        design, lif = self.design, LIF()
        mechanisms = [_COUNT, self._reward_stdp.source] if self._lesson else []
        if self._lesson and self._lesson.stdp:
            mechanisms.append(self._stdp.target)
        hidden = lif.group(design.hidden, *mechanisms, clock=self._step, name="hidden")
        hidden.theta = lif.v_threshold + weights.thresholds * mV
        _at(
            hidden,
            "restart",
            self._presentation,
            lif.restart + "\nsource_trace = 0" * bool(self._lesson),
        )
        if self._lesson:
            hidden.namespace.update(
                usual=design.hidden_rate * design.presentations,
                adaptation=design.adaptation / design.presentations * mV,
            )
            adapt = "theta = clip(theta + adaptation * (count - usual), v_threshold, inf * volt)"
            _at(hidden, "use_reward", self._trial, f"{adapt}\ncount = 0")
        return hidden

    def _columns(self, noise_seed: int) -> NeuronGroup:
        design, size = self.design, self.design.column_neurons
        lif = LIF(bias=design.column_bias * nA)
        links = Mechanism(
            "noise_level : 1 (linked)\ncolumn_reward : 1 (linked)\nv_start : volt",
            constants={"noise": design.noise * nA},
        )
        mechanisms = [_COUNT, links, *([self._reward_stdp.target] if self._lesson else [])]
        columns = lif.group(size, *mechanisms, clock=self._step, name="columns")
        # Neurons that start evenly between reset and threshold fire out of step, so that a
        # column's spike count follows its input smoothly.
        phase = (np.arange(size) % design.column_size + 0.5) / design.column_size
        columns.v_start = lif.v_reset + phase * (lif.v_threshold - lif.v_reset)
        restart = f"{lif.restart}\nv = v_start\ncount = 0"
        if self._lesson:
            draw = "randn()"
            restart += "\ntarget_trace = 0"
            trials = len(self._lesson.labels)
            columns.namespace["pace"] = TimedArray(np.linspace(1, 0, trials + 2), self._trial.dt)
            _at(columns, "use_reward", self._trial, "reward = pace(t) * column_reward")
        else:
            draw = "frozen(t_in_timesteps % trial_steps * dt, i)"
            table = np.random.default_rng(noise_seed).standard_normal((self.trial_steps, size))
            table -= table.mean(axis=0)  # or it would favour one column for every sample
            columns.namespace.update(frozen=TimedArray(table, DT), trial_steps=self.trial_steps)
        _at(columns, "restart", self._presentation, restart)
        columns.run_regularly(f"I_syn += noise * noise_level * {draw}", name="columns_noise")
        return columns

    def _controller(self) -> Controller:
        design = self.design
        lead = ceil(design.margin * design.column_size * self._presentation.dt_ - 1e-9)
        controller = Controller(
            self.columns,
            design.classes,
            max(lead, 1),
            design.noise_rise,
            self._presentation,
            self._trial,
        )
        for mine, theirs in (("noise_level", "noise_level"), ("column_reward", "reward")):
            link = linked_var(controller.units, theirs, index=controller.column_of)
            setattr(self.columns, mine, link)
        if self._lesson:
            controller.teach(self._lesson.rule, self._lesson.labels)
        return controller

    def _input_synapses(self, weights: Weights) -> Synapses:
        make = self._stdp.synapses if self._lesson and self._lesson.stdp else excitatory
        strength = self.design.input_strength * nA
        synapses = make(self.input, self.hidden, strength, name="input_to_hidden")
        self._input_order = order = np.argsort(weights.sources, axis=None, kind="stable")
        synapses.connect(i=weights.sources.ravel()[order], j=order // self.design.fan_in)
        synapses.w = weights.input.ravel()[order]
        return synapses

    def _readout_synapses(self, weights: Weights) -> Synapses:
        make = self._reward_stdp.synapses if self._lesson else excitatory
        strength = self.design.readout_strength * nA
        synapses = make(self.hidden, self.columns, strength, name="hidden_to_columns")
        # Ordered by target: most of the work follows a column's spike.
        targets, sources = np.indices(weights.readout.shape, np.int32).reshape(2, -1)
        synapses.connect(i=sources, j=targets)
        synapses.w = weights.readout.ravel()
        return synapses


def _at(group: NeuronGroup, step: str, clock: Clock, code: str) -> None:
    name = f"{group.name}_{step}"
    group.run_regularly(code, clock=clock, when="end", order=ORDER(step), name=name)


def _pairs_within(neurons: int, pool: int) -> tuple[NDArray[np.intp], ...]:
    """Every ordered pair of different neurons in one pool."""
    sources, places = np.divmod(np.arange(neurons * pool), pool)
    targets = sources - sources % pool + places
    wanted = (targets != sources) & (targets < neurons)
    return sources[wanted], targets[wanted]


def _inhibition(
    group: NeuronGroup, pairs: tuple[NDArray[np.intp], ...], strength: float
) -> Synapses:
    synapses = inhibitory(group, group, strength * nA, name=f"{group.name}_inhibition")
    synapses.connect(i=pairs[0], j=pairs[1])
    synapses.w = 1
    return synapses
