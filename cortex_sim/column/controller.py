"""Counts the columns' votes and works out their reward, inside the network.

No Python runs between trials, so the same objects train on Brian2's standalone devices.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import BrianObject, Clock, NeuronGroup, StateMonitor, Synapses, TimedArray, second
from numpy.typing import NDArray

from cortex_sim.column.rules import RULES

_EQUATIONS = """
spikes : 1       # of this column, in this presentation
rivals : 1       # other columns that it fails to lead by the margin
vote : 1         # 1 if it won this presentation
decided : 1      # 1 if any column did
unclear : 1      # presentations of this trial that none won
votes : 1        # presentations of this trial that it won
activity : Hz    # its population activity (Eq. 1), averaged over the trial
is_label : 1
right : 1
wrong : 1
reward : 1
noise_level : 1
"""
_VOTE = """
vote = int(rivals == 0 and spikes > 0)
votes += vote
activity += spikes / (column_size * dt * presentations)
"""
_RAISE_NOISE = """
unclear += 1 - decided
noise_level = 1 + noise_rise * unclear
"""
_NEW_TRIAL = """
votes = 0
unclear = 0
activity = 0 * Hz
noise_level = 1
"""
_BETWEEN_COLUMNS = """
rivals_post = int(i != j and spikes_post - spikes_pre < lead) : 1 (summed)
decided_post = vote_pre : 1 (summed)
right_post = votes_pre * is_label_pre : 1 (summed)
wrong_post = votes_pre * (1 - is_label_pre) : 1 (summed)
"""
ORDER = (
    "spikes",
    "rivals",
    "vote",
    "decided",
    "raise_noise",
    "label",
    "right",
    "wrong",
    "reward",
    "use_reward",
    "record",
    "restart",
).index
"""The place of each step within the slot ``"end"``."""


class Controller:
    """One unit for each class. It acts at the end of the last step of each presentation.

    Parameters
    ----------
    columns
        The neurons of all columns, class by class, each with a ``count`` of its spikes.
    lead
        The spikes by which a column must lead every other to win a presentation.

    Attributes
    ----------
    record
        The tally of each trial, after one row for time 0.
    """

    def __init__(
        self,
        columns: NeuronGroup,
        classes: int,
        lead: int,
        noise_rise: float,
        presentation: Clock,
        trial: Clock,
    ) -> None:
        self._trial, size = trial, len(columns) // classes
        constants = {
            "column_size": size,
            "presentations": round(trial.dt_ / presentation.dt_),
            "noise_rise": noise_rise,
        }
        self.units = NeuronGroup(
            classes, _EQUATIONS, clock=presentation, namespace=constants, name="controller"
        )
        self.units.noise_level = 1
        self.column_of = np.arange(len(columns)) // size
        count = Synapses(
            columns,
            self.units,
            "spikes_post = count_pre : 1 (summed)",
            clock=presentation,
            name="count_spikes",
        )
        count.connect(i=np.arange(len(columns)), j=self.column_of)
        compare = Synapses(
            self.units,
            self.units,
            _BETWEEN_COLUMNS,
            clock=presentation,
            namespace={"lead": lead},
            name="compare_columns",
        )
        compare.connect(i=np.arange(classes**2) // classes, j=np.arange(classes**2) % classes)
        sums: Mapping[str, Any] = count.summed_updaters | compare.summed_updaters
        for name, updater in sums.items():
            updater.when, updater.order = "end", ORDER(name.removesuffix("_post"))
        self._regularly(_VOTE, "vote", presentation)
        self._regularly(_RAISE_NOISE, "raise_noise", presentation)
        self._regularly(_NEW_TRIAL, "restart", trial)
        self.record = StateMonitor(
            self.units,
            ["votes", "activity", "reward", "noise_level"],
            record=True,
            clock=trial,
            when="end",
            order=ORDER("record"),
            name="tally",
        )
        self.objects: list[BrianObject] = [self.units, count, compare, self.record]

    def teach(self, rule: str, labels: NDArray[np.integer]) -> None:
        """Reward the columns by `rule` after each trial, whose right answer is in `labels`."""
        self.units.namespace["label"] = TimedArray(np.r_[-1, labels], self._trial.dt_ * second)
        self._regularly("is_label = int(i == label(t))", "label", self._trial)
        self._regularly(f"reward = {RULES[rule]}", "reward", self._trial)

    def _regularly(self, code: str, step: str, clock: Clock) -> None:
        name = f"controller_{step}"
        self.units.run_regularly(code, clock=clock, when="end", order=ORDER(step), name=name)
