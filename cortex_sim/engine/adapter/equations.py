"""Has the engine, and not SymPy, integrate a model's differential equations.

Brian2 solves equations while it writes an object's code. Here it is made to write a marker in
place of the solution, and the marker is filled in when that code is translated.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from brian2 import BrianObject, Equations, Function, StateUpdateMethod
from brian2.codegen.translation import get_identifiers_recursively
from brian2.core.variables import Variable
from brian2.groups import neurongroup
from brian2.parsing.sympytools import check_expression_for_multiple_stateful_functions
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.synapses import synapses
from brian2.utils.logger import get_logger

from cortex_sim.engine.adapter.translator import Translator
from cortex_sim.engine.ir import integration
from cortex_sim.engine.ir.arithmetic import (
    UNIT,
    ZERO,
    add,
    assume,
    multiply,
    negative,
    subtract,
    to_float,
)
from cortex_sim.engine.ir.code import Store
from cortex_sim.engine.ir.derivative import derivative
from cortex_sim.engine.ir.factoring import factored
from cortex_sim.engine.ir.integration import HELD_TIME, METHODS, TIME
from cortex_sim.engine.ir.linear import linear_terms
from cortex_sim.engine.ir.nodes import Node, Symbol, substitute, walk

type Method = str | Callable[..., str]
type Variables = Mapping[str, Variable | Function]

_ON_CLOCK, _ON_EVENT = "_integrate_on_clock = 0", "_integrate_on_event = 0"
_STOCK = {name: StateUpdateMethod.stateupdaters[name] for name in METHODS}


@dataclass(eq=False)
class _Deferred:
    """Stands in for the method that a user has chosen."""

    choice: Method | Sequence[Method]
    options: Mapping[str, object] | None

    __hash__ = None  # type: ignore[assignment]  # This keeps Brian2 from caching each one for good.

    @property
    def methods(self) -> list[Method]:
        return list(self.choice) if isinstance(self.choice, list | tuple) else [self.choice]  # type: ignore[list-item]

    def __call__(self, *_: object) -> str:
        return _ON_CLOCK


@contextmanager
def deferring_methods(objects: Sequence[BrianObject]) -> Iterator[None]:
    """Within the block, state updaters write a marker, unless their method is not one of ours."""
    kinds = neurongroup.StateUpdater, synapses.StateUpdater
    updaters = [x for x in objects if isinstance(x, kinds) and x.active]
    choices = [_Deferred(updater.method_choice, updater.method_options) for updater in updaters]
    try:
        for updater, choice in zip(updaters, choices, strict=True):
            if all(map(_own_name, choice.methods)):
                updater.method_choice = choice
        yield
    finally:
        for updater, choice in zip(updaters, choices, strict=True):
            updater.method_choice = choice.choice


def write_pathway_code(pathway: synapses.SynapticPathway, namespace: Mapping[str, object]) -> None:
    """Write a pathway's code, with a marker for the update of its event-driven variables."""
    lines = [pathway.code]
    if (equations := pathway.synapses.event_driven) is not None:
        equations.check_units(pathway.synapses, namespace)
        lines = [_ON_EVENT, *lines, "lastupdate = t"]
    pathway.abstract_code = "\n".join(lines) + "\n"


def has_marker(statements: str) -> bool:
    """Return whether `statements` have a marker in the place of a solution."""
    return _ON_CLOCK in statements or _ON_EVENT in statements


def follow(translator: Translator, statements: str) -> tuple[Store, ...]:
    """Follow `statements`, and integrate the owner's equations where they have a marker.

    Return the stores that the code has made by the end of that integration.
    """
    marker = _ON_CLOCK if _ON_CLOCK in statements else _ON_EVENT
    before, found, after = statements.partition(marker)
    translator.run(before)
    if found:
        (_on_clock if found == _ON_CLOCK else _on_event)(translator)
    integrated = translator.stores if found else ()
    translator.run(after)
    return integrated


def membrane_current(translator: Translator) -> tuple[Node, Node]:
    """Return the conductance and the current of ``Im = current - conductance * v``, near `v`."""
    voltage = Symbol("v")
    with translator.standing_for({"v": voltage}):
        density = translator.value("Im")
    if (terms := linear_terms(density, [voltage])) is not None:
        conductance, current = negative(terms.get(voltage, ZERO)), terms.get(UNIT, ZERO)
    else:
        conductance = negative(derivative(density, voltage))
        current = add(density, multiply(conductance, voltage))
    values = substitute([conductance, current], {voltage: translator.value("v")})
    return _smoothed(values[conductance]), _smoothed(values[current])


def _on_clock(translator: Translator) -> None:
    owner = translator.names.owner
    deferred: _Deferred = owner.state_updater.method_choice
    names = [_own_name(method) for method in deferred.methods]
    chosen = not isinstance(deferred.choice, list | tuple)
    options = set(deferred.options or ()) - ({"simplify"} if names == ["exact"] else set())
    if not (options and chosen):
        translator.held_dt = owner.clock.dt_ if "exact" in names else None
        equations = _as_symbols(translator, owner.equations, translator.value("dt"))
        for name in filter(None, names):
            state = (
                integration.exact(equations, chosen)
                if name == "exact"
                else METHODS[name](equations)
            )
            if state is not None:
                if not chosen:
                    get_logger("brian2.stateupdaters.base").info(
                        f"No numerical integration method specified for group '{owner.name}', "
                        f"using method '{name}'.",
                        "method_choice",
                    )
                return _assign(translator, state)
    # Brian2 either finds a way, as when a nonlinear term cancels, or explains why there is none.
    code = StateUpdateMethod.apply_stateupdater(
        owner.equations,
        _variables(translator, owner.equations),
        deferred.choice,
        deferred.options,
        owner.name,
    )
    return translator.run(code)


def _on_event(translator: Translator) -> None:
    elapsed = subtract(translator.value("t"), translator.value("lastupdate"))
    equations = _as_symbols(translator, translator.names.owner.event_driven, elapsed)
    if (state := integration.exact(equations)) is None:
        raise UnsupportedEquationsException(
            "Cannot solve the differential equations as event-driven, since they are not linear "
            "with constant coefficients. Use (clock-driven) instead."
        )
    _assign(translator, state)


def _as_symbols(translator: Translator, equations: Equations, step: Node) -> integration.Equations:
    names = [name for name in equations if name in equations.diff_eq_names]
    noise = {
        Symbol(x): translator.expression("randn()") for x in sorted(equations.stochastic_variables)
    }
    texts = [equations[name].expr.code for name in names]
    used = get_identifiers_recursively(texts, translator.names.owner.variables) | set(names)
    variables = translator.names.resolve_users(used)
    for text in texts:
        check_expression_for_multiple_stateful_functions(text, variables)
    symbols: dict[str, Node] = {symbol.name: symbol for symbol in [*map(Symbol, names), *noise]}
    with translator.standing_for(symbols | {"t": TIME}):
        rates = {symbols[x]: to_float(translator.expression(equations[x].expr.code)) for x in names}
    translator.held_dt = None
    return integration.Equations(rates, dict(noise.items()), step)


def _assign(translator: Translator, state: integration.State) -> None:
    names = {symbol: symbol.name for symbol in state if isinstance(symbol, Symbol)}
    present: dict[Node, Node] = {symbol: translator.value(name) for symbol, name in names.items()}
    present |= dict.fromkeys((TIME, HELD_TIME), translator.value("t"))
    values = substitute(state.values(), present)
    new = {name: values[state[symbol]] for symbol, name in names.items()}
    # A variable that is held while refractory needs no value for that case. Leaving the case out
    # saves work, unless other variables need it too.
    unheld = {name: assume(x, translator.may_write(name), True) for name, x in new.items()}
    for name, value in min(unheld, new, key=lambda x: len(walk(x.values()))).items():
        translator.assign(name, _smoothed(value))


def _smoothed(value: Node) -> Node:
    return to_float(factored(to_float(value)).value)


def _registered(method: Method) -> object:
    return (
        StateUpdateMethod.stateupdaters.get(method.lower()) if isinstance(method, str) else method
    )


def _own_name(method: Method) -> str | None:
    """Return the engine's name for one of Brian2's own methods, or None for any other."""
    name = next((name for name, stock in _STOCK.items() if stock is _registered(method)), None)
    return "exact" if name == "linear" else name


def _variables(translator: Translator, equations: Equations) -> Variables:
    names = (equations.names | equations.identifiers | {"dt"}) - equations.stochastic_variables
    return {name: translator.names[name] for name in names}
