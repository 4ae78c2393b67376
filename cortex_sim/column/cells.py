"""The neuron models that a column can be made of. Its design is stated in LIF's nA and mV."""

from collections.abc import Callable
from typing import Any, NamedTuple

from brian2 import mV, nA

from cortex_sim.models import LIF, TAIF


class Cells(NamedTuple):
    """A model for each layer, and what stands for LIF's quantities in it."""

    hidden: LIF | TAIF
    column: Callable[[float], LIF | TAIF]
    """For a bias in nA."""
    nanoamp: Any
    """Added to ``I_syn``."""
    millivolt: Any
    v_reset: Any
    unit: str
    """Of ``v``."""


# A jump of 1 nA brings a LIF neuron 1 mV in all, and a steady 1 nA brings 0.5 mV in a step. With
# what it leaks and overshoots, it needs about 50 mV for a spike, where TAIF needs 1.
_MV = 1 / 50


def _taif_column(bias: float) -> TAIF:
    # A column's count must follow its input over many spikes, so it tires more slowly.
    return TAIF(fatigue_gain=0.01, recovery=0.005, bias=(bias / 2 - 1) * _MV)


CELLS = {
    "lif": Cells(LIF(), lambda bias: LIF(bias=bias * nA), nA, mV, LIF().v_reset, "volt"),
    "taif": Cells(TAIF(), _taif_column, _MV, _MV, 0.0, "1"),
}
