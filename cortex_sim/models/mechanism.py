"""Pieces of a neuron model, and how they combine into a group."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from brian2 import NeuronGroup

EVENT_SLOT = "after_end"


@dataclass(frozen=True)
class Mechanism:
    """Equations and statements to add to a neuron model, such as a spike trace.

    Parameters
    ----------
    equations
        Brian2 equations.
    on_spike
        Statements to run after each spike.
    constants
        Values for the names that the other parts use.
    events
        For each custom event, its condition and the statements that follow it. Both run at the
        very end of a time step, before and after the synaptic pathways that the event drives.
    """

    equations: str = ""
    on_spike: str = ""
    constants: Mapping[str, Any] = field(default_factory=dict)
    events: Mapping[str, tuple[str, str]] = field(default_factory=dict)


def assemble(size: int, threshold: str, parts: list[Mechanism], **options: Any) -> NeuronGroup:
    """One group from `parts`. `options` go to ``NeuronGroup``."""
    events = {name: event for part in parts for name, event in part.events.items()}
    group = NeuronGroup(
        size,
        "\n".join(part.equations for part in parts),
        threshold=threshold,
        reset="\n".join(line.strip() for part in parts for line in part.on_spike.splitlines()),
        events={name: condition for name, (condition, _) in events.items()},
        namespace={name: value for part in parts for name, value in part.constants.items()},
        **options,
    )
    for name, (_, statements) in events.items():
        group.set_event_schedule(name, when=EVENT_SLOT, order=-100)
        group.run_on_event(name, statements, when=EVENT_SLOT, order=100)
    return group


def require(group: Any, variable: str, remedy: str) -> None:
    """Raise an error that gives the `remedy` if `group` has no `variable`."""
    if variable not in group.variables:
        raise ValueError(f"'{group.name}' has no variable '{variable}': {remedy}")
