"""Chemical synapses, onto any receptor of any neuron model here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from brian2 import Quantity, Synapses, have_same_dimensions, mV, nA, nS
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

from cortex_sim.models.mechanism import EVENT_SLOT, on_clock_of, require
from cortex_sim.models.parameters import unknown
from cortex_sim.models.short_term import ShortTerm

_EXCITING = -50 * mV  # a conductance that reverses above this excites


@dataclass(frozen=True)
class Pathway:
    """Statements that an event of the source (``"pre"``) or target (``"post"``) neuron runs."""

    name: str
    side: str
    code: str
    event: str = "spike"


def excitatory(source: Any, target: Any, strength: Quantity | float, **options: Any) -> Synapses:
    """Synapses whose spikes add ``w * strength`` to a receptor of the target.

    Call ``connect`` and then set ``w``, as for any Brian2 synapses.

    Parameters
    ----------
    strength
        In the receptor's unit: amp for a current, siemens for a conductance, and none for the
        ``I_syn`` of `TAIF`.
    receptor
        Its name, by default "syn" for the model's own ``I_syn``. Or the shares of several, such
        as ``{"ampa": 1, "nmda": 0.2}``.
    short_term
        A `ShortTerm`.
    options
        The others go to ``Synapses``.
    """
    return weighted(source, target, strength, [Pathway("pre", "pre", "")], **options)


def inhibitory(source: Any, target: Any, strength: Quantity | float, **options: Any) -> Synapses:
    """As `excitatory`, but spikes take from a current, or open an inhibitory conductance."""
    return weighted(source, target, strength, [Pathway("pre", "pre", "")], inhibit=True, **options)


def weighted(
    source: Any,
    target: Any,
    strength: Quantity | float,
    pathways: Sequence[Pathway],
    equations: str = "",
    constants: Mapping[str, Any] | None = None,
    inhibit: bool = False,
    receptor: str | Mapping[str, float] = "syn",
    short_term: ShortTerm | None = None,
    **options: Any,
) -> Synapses:
    """Synapses with a weight ``w``. The first pathway delivers the spike, then runs its own code.

    Pathways on custom events run in the order given.
    """
    shares = {receptor: 1.0} if isinstance(receptor, str) else receptor
    if float(strength) < 0 or min(shares.values()) < 0:
        raise ValueError(f"strength must not be negative, but is {strength}: use inhibitory()")
    constants, code, factor = {"strength": strength, **(constants or {})}, [], ""
    if short_term is not None:
        equations, factor = f"{equations}\n{short_term.equations}", " * efficacy"
        constants |= vars(short_term)
        code.append(short_term.on_spike)
    for number, (name, share) in enumerate(shares.items()):
        constants[f"share{number}"] = share
        scaled = f" * share{number}" if len(shares) > 1 or share != 1 else ""
        code.append(f"{_assignment(target, name, strength, inhibit)} w * strength{scaled}{factor}")
    pathways = [replace(pathways[0], code="\n".join([*code, pathways[0].code])), *pathways[1:]]
    synapses = Synapses(
        source,
        target,
        f"w : 1\n{equations}",
        on_pre={each.name: each.code for each in pathways if each.side == "pre"},
        on_post={each.name: each.code for each in pathways if each.side == "post"},
        on_event={each.name: each.event for each in pathways},
        namespace=constants | options.pop("namespace", {}),
        **on_clock_of(target, options),
    )
    vars(synapses)["kind"] = "inhibitory" if inhibit else "excitatory"  # for diagrams
    for order, each in enumerate(pathways):
        if each.event != "spike":
            pathway = getattr(synapses, each.name)
            pathway.when, pathway.order = EVENT_SLOT, order
    return synapses


def _assignment(target: Any, receptor: str, strength: Any, inhibit: bool) -> str:
    """Such as ``g_ampa_post +=``."""
    inlets = _inlets(target)
    if receptor == "syn":
        require(target, "I_syn", "synapses deliver their spikes to it")
    if receptor not in inlets:
        advice = f"Receptors are added by the model's group(), and '{target.name}' has only these"
        raise ValueError(f"{unknown('receptor', receptor, inlets)}. {advice}")
    inlet = inlets[receptor]
    unit = target.variables[inlet].dim
    suitable = [
        k for k in inlets if have_same_dimensions(strength, target.variables[inlets[k]].dim)
    ]
    examples = (f"{each!r}" for each in (1 * nA, 1 * nS, 0.5) if have_same_dimensions(each, unit))
    hint = f". Did you mean receptor={suitable[0]!r}?" if suitable else ""
    message = f"strength must have the unit of the target's {inlet}, as in {next(examples, unit)}"
    fail_for_dimension_mismatch(strength, unit, message + hint)
    if not have_same_dimensions(unit, nS):
        return f"{inlet}_post {'-' if inhibit else '+'}="
    reversal = (target.variables[inlet].owner.namespace or {}).get(f"e_{receptor}")
    if reversal is not None and (reversal > _EXCITING) == inhibit:
        does, use = ("excites", "excitatory") if inhibit else ("inhibits", "inhibitory")
        raise ValueError(f"'{receptor}' reverses at {reversal}, so it {does}: use {use} synapses")
    return f"{inlet}_post +="


def _inlets(target: Any) -> dict[str, str]:
    """For each receptor, the variable that a spike changes."""
    names = [name for name, each in target.variables.items() if not each.read_only]
    return {
        name.removeprefix(prefix): name
        for prefix in ("I_", "g_", "rise_")
        for name in names
        if name.startswith(prefix)
    }
