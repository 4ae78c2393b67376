"""Electrical synapses."""

from typing import Any

from brian2 import Quantity, Synapses, nS
from brian2.utils.stringtools import get_identifiers, word_substitute

from cortex_sim.models.mechanism import Mechanism, on_clock_of, require
from cortex_sim.models.parameters import check_like
from cortex_sim.models.receptors import check_name


def electrical(name: str = "gap") -> Mechanism:
    """What a neuron needs for one set of `gap_junctions`. Their current is ``I_name``."""
    check_name(name)
    ends = f"as_source_{name}", f"as_target_{name}"
    equations = f"{ends[0]} : amp\n{ends[1]} : amp\nI_{name} = {' + '.join(ends)} : amp"
    return Mechanism(equations, current=f"I_{name}", linear=True)


def gap_junctions(
    source: Any, target: Any, strength: Quantity, receptor: str = "gap", **options: Any
) -> Synapses:
    """Each synapse is a conductance ``w * strength`` that current crosses both ways.

    So connect each pair once, as with ``connect("i < j")``. The current is held over a step, so a
    neuron's junctions together must stay well under its capacitance divided by ``dt``.
    """
    check_like("strength", strength, 1 * nS, positive=True)
    for group in (source, target):
        require(group, f"as_source_{receptor}", f"build it with electrical({receptor!r})")
    constants = {"strength": strength}
    here, there = _potential(source, "pre", constants), _potential(target, "post", constants)
    equations = f"""
    w : 1
    as_source_{receptor}_pre = w * strength * ({there} - {here}) : amp (summed)
    as_target_{receptor}_post = w * strength * ({here} - {there}) : amp (summed)
    """
    return Synapses(source, target, equations, namespace=constants, **on_clock_of(target, options))


def _potential(group: Any, side: str, constants: dict[str, Any]) -> str:
    """Its ``v_m``. Synapses cannot see a group's constants, so those are added to `constants`."""
    whole = group.variables["v"].owner  # not a subgroup, whose expressions are renamed
    expression, own = whole.variables["v_m"].expr, whole.namespace
    used = get_identifiers(expression)
    constants |= {f"{side}_{name}": own[name] for name in used & own.keys()}
    names = {name: f"{side}_{name}" for name in used & own.keys()}
    names |= {name: f"{name}_{side}" for name in used if name in group.variables}
    return f"({word_substitute(expression, names)})"
