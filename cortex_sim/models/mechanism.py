"""Pieces of a neuron model, and how they combine into a group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from brian2 import Equations, NeuronGroup
from brian2.units.fundamentalunits import DIMENSIONLESS

EVENT_SLOT = "after_end"


@dataclass(frozen=True)
class Mechanism:
    """Equations and statements to add to a neuron model, such as a receptor or a spike trace.

    Parameters
    ----------
    equations
        Brian2 equations. In them, ``v_m`` is the membrane potential of any model, in volt.
    on_spike
        Statements to run after each spike.
    constants
        Values for the names that the other parts use.
    events
        For each custom event, its condition and the statements that follow it. Both run at the
        very end of a time step, before and after the synaptic pathways that the event drives.
    current
        An expression in amp that flows into the neuron.
    each_step
        Statements to run at the start of each time step.
    start
        Assignments of the first values, one to a line.
    linear
        Whether a linear neuron stays linear with it, and so can be integrated exactly. That is
        taken for granted unless it has a `current`.
    """

    equations: str = ""
    on_spike: str = ""
    constants: Mapping[str, Any] = field(default_factory=dict)
    events: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    current: str = ""
    each_step: str = ""
    start: str = ""
    linear: bool = False


def currents(mechanisms: Sequence[Any]) -> str:
    """Their currents, as terms to append to a sum. Refuses what is not a mechanism."""
    for each in mechanisms:
        if not isinstance(each, Mechanism):
            hint = f". Did you mean {each.__name__}()?" if callable(each) else ""
            raise TypeError(f"expected a mechanism such as ampa(), not {each!r}{hint}")
    return "".join(f" + ({each.current})" for each in mechanisms if each.current)


def assemble(size: int, threshold: str, parts: list[Mechanism], **options: Any) -> NeuronGroup:
    """One group from `parts`. `options` go to ``NeuronGroup``."""
    names = Counter(name for part in parts for name in Equations(part.equations).names)
    for name in (name for name, count in names.items() if count > 1):
        raise ValueError(f"two parts of this neuron define '{name}': give one another name=")
    events = {name: event for part in parts for name, event in part.events.items()}
    constants = _merged_constants(parts)
    group = NeuronGroup(
        size,
        "\n".join(part.equations for part in parts),
        threshold=threshold,
        reset=_lines(part.on_spike for part in parts) or None,
        events={name: condition for name, (condition, _) in events.items()},
        namespace=constants | options.pop("namespace", {}),
        **options,
    )
    for name, (_, statements) in events.items():
        group.set_event_schedule(name, when=EVENT_SLOT, order=-100)
        group.run_on_event(name, statements, when=EVENT_SLOT, order=100)
    for code in (part.each_step for part in parts if part.each_step):
        group.run_regularly(_lines([code]), when="start", order=-1)  # before monitors record
    for line in _lines(part.start for part in parts).splitlines():
        name, expression = line.split("=", 1)
        group.state(name.strip()).set_item(slice(None), expression.strip(), namespace={})
    return group


def _merged_constants(parts: list[Mechanism]) -> dict[str, object]:
    """Return the constants of all parts. Two parts may share a name only if they agree on it."""
    constants: dict[str, object] = {}
    for part in parts:
        for name, value in part.constants.items():
            other = constants.setdefault(name, value)
            if not _are_equal(other, value):
                raise ValueError(
                    f"two parts of this neuron give '{name}' a value, {other} and {value}: "
                    "give one another name="
                )
    return constants


def _are_equal(one: object, other: object) -> bool:
    """Return whether two constants have the same unit, if any, and the same values."""
    units = [getattr(value, "dim", DIMENSIONLESS) for value in (one, other)]
    return one is other or (
        units[0] is units[1] and np.array_equal(np.asarray(one), np.asarray(other))
    )


def require(group: Any, variable: str, remedy: str) -> None:
    """Raise an error that gives the `remedy` if `group` has no `variable`."""
    if variable not in group.variables:
        raise ValueError(f"'{group.name}' has no variable '{variable}': {remedy}")


def on_clock_of(group: Any, options: dict[str, Any]) -> dict[str, Any]:
    """`options` for a Brian2 object, with the group's clock unless they give one."""
    return options if {"dt", "clock"} & set(options) else {**options, "clock": group.clock}


def _lines(texts: Any) -> str:
    return "\n".join(line.strip() for text in texts for line in text.splitlines() if line.strip())
