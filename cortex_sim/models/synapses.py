"""Synapses that add to, or take from, the input ``I_syn`` of any neuron model here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brian2 import Quantity, Synapses
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

from cortex_sim.models.mechanism import EVENT_SLOT, require

EXCITE = "I_syn_post += w * strength"


@dataclass(frozen=True)
class Pathway:
    """Statements that an event of the source (``"pre"``) or target (``"post"``) neuron runs."""

    name: str
    side: str
    code: str
    event: str = "spike"


def excitatory(source: Any, target: Any, strength: Quantity | float, **options: Any) -> Synapses:
    """Synapses whose spikes add ``w * strength`` to the target's input.

    `strength` has the unit of that input: amp for `LIF`, none for `TAIF`. Call ``connect`` and
    then set ``w``, as for any Brian2 synapses. `options` go to ``Synapses``.
    """
    return weighted(source, target, strength, [Pathway("pre", "pre", EXCITE)], **options)


def inhibitory(source: Any, target: Any, strength: Quantity | float, **options: Any) -> Synapses:
    """As `excitatory`, but spikes take ``w * strength`` from the target's input."""
    inhibit = Pathway("pre", "pre", "I_syn_post -= w * strength")
    return weighted(source, target, strength, [inhibit], **options)


def weighted(
    source: Any,
    target: Any,
    strength: Quantity | float,
    pathways: Sequence[Pathway],
    equations: str = "",
    constants: Mapping[str, Any] | None = None,
    **options: Any,
) -> Synapses:
    """Synapses with a weight ``w``. Pathways on custom events run in the order given."""
    require(target, "I_syn", "synapses deliver their spikes to it")
    fail_for_dimension_mismatch(
        strength, target.variables["I_syn"].dim, "strength must have the unit of the target's I_syn"
    )
    if strength < 0:
        raise ValueError(f"strength must not be negative, but is {strength}")
    if not {"dt", "clock"} & set(options):
        options["clock"] = target.clock
    synapses = Synapses(
        source,
        target,
        f"w : 1\n{equations}",
        on_pre={each.name: each.code for each in pathways if each.side == "pre"},
        on_post={each.name: each.code for each in pathways if each.side == "post"},
        on_event={each.name: each.event for each in pathways},
        namespace={"strength": strength, **(constants or {})},
        **options,
    )
    for order, each in enumerate(pathways):
        if each.event != "spike":
            pathway = getattr(synapses, each.name)
            pathway.when, pathway.order = EVENT_SLOT, order
    return synapses
