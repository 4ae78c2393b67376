"""Scales each reward, so that it changes a column's answer by a known number of spikes.

Eligibility grows with the activity on both sides of a synapse. Unscaled, a busy trial overshoots
and a quiet one learns nothing, so each data set would need a learning rate of its own.
"""

import numpy as np
from brian2 import BrianObject, NeuronGroup, Synapses, linked_var
from numpy.typing import NDArray

from cortex_sim.column.controller import ORDER, Controller
from cortex_sim.column.design import DRIVE_PER_SPIKE, Design
from cortex_sim.models import Mechanism

LINKS = Mechanism("""
column_reward : 1 (linked)
column_activity : Hz (linked)
hidden_energy : 1 (linked)
""")
"""What the columns' neurons need."""

_DOSED = "column_reward * dose / ((hidden_energy + 1) * (column_activity + 20 * Hz))"


def pay(
    design: Design,
    hidden: NeuronGroup,
    columns: NeuronGroup,
    controller: Controller,
    pace: NDArray[np.float64],
) -> list[BrianObject]:
    """Sets the columns' ``reward`` after each trial, and gives the objects that this needs."""
    meter = NeuronGroup(1, "energy : 1", clock=controller.trial, name="meter")
    squares = Synapses(
        hidden,
        meter,
        "energy_post = (count_pre / presentations) ** 2 : 1 (summed)",
        clock=controller.trial,
        namespace={"presentations": float(design.presentations)},
        name="square_counts",
    )
    squares.connect(i=np.arange(len(hidden)), j=np.zeros(len(hidden), int))
    for updater in squares.summed_updaters.values():
        updater.when, updater.order = "end", ORDER("energy")
    columns.hidden_energy = linked_var(meter, "energy", index=np.zeros(len(columns), int))
    columns.column_reward = controller.linked("reward")
    columns.column_activity = controller.linked("activity")
    # A hidden spike pairs with the column's spikes for about this long.
    pairing = min(design.steps / 3, 15) * columns.clock.dt
    current = design.reward_step * DRIVE_PER_SPIKE / design.readout_strength
    columns.namespace["dose"] = current / (pairing * design.presentations)
    code = f"reward = {controller.by_trial(columns, 'pace', pace)} * {_DOSED}"
    columns.run_regularly(
        code, clock=controller.trial, when="end", order=ORDER("use_reward"), name="columns_reward"
    )
    return [meter, squares]
