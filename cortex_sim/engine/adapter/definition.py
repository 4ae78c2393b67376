"""A record of everything that a network's code was made from.

Nothing here lists the attributes that matter. All are recorded, but for a few that are known to be
followed in another way. So a change that nobody thought of makes the network be prepared again.
"""

import weakref
from collections.abc import Callable, Iterable, Sequence
from uuid import UUID

from brian2 import BrianObject, Equations, Network, Quantity, prefs
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.core.variables import Variables
from brian2.groups.group import CodeRunner, Group

_PLAIN = frozenset([str, int, float, bool, type(None), UUID])
_FOLLOWED = frozenset(
    [
        "namespace",  # Each name that the code takes from it is looked up again.
        *("_spike_time", "_neuron_index", "_spikes_changed", "_previous_dt"),  # a generator's
        *("watched", "eventspace"),  # No code reads these.
    ]
)
_DEEPEST = 3  # containers within containers


class Definition:
    """The attributes of a network's objects, and of the variables that its code uses.

    It holds no Brian2 object alive. It calls `forget` as soon as one of them is gone.
    """

    def __init__(
        self,
        network: Network,
        objects: Sequence[BrianObject],
        parts: Iterable[object],
        forget: Callable[[object], object],
    ) -> None:
        # What is recorded by its address is held here, so that nothing else can get that address.
        self._held: list[object] = []
        self._forget = forget
        self._record = _record(network, objects, self._hold)
        self._parts = [(vars(part), dict(vars(part))) for part in parts]

    def holds(self, network: Network, objects: Sequence[BrianObject]) -> bool:
        """Return whether nothing has changed."""
        try:
            same_parts = all(now == then for now, then in self._parts)
        except (ValueError, ReferenceError):  # An array or an owner has been replaced.
            return False
        return same_parts and self._record == _record(network, objects, id)

    def _hold(self, value: object) -> int:
        try:
            self._held.append(weakref.ref(value, self._forget))
        except TypeError:
            self._held.append(value)
        return id(value)


def _record(
    network: Network, objects: Sequence[BrianObject], identify: Callable[[object], int]
) -> list[object]:
    def freeze(value: object, depth: int = 0) -> object:
        kind = type(value)
        if kind in _PLAIN:
            return kind, value
        if depth < _DEEPEST:
            if kind is dict:
                return {key: freeze(item, depth + 1) for key, item in value.items()}  # type: ignore[attr-defined]
            if kind in (list, tuple, set):
                return [freeze(item, depth + 1) for item in value]  # type: ignore[attr-defined]
        if kind is Variables:
            return _freeze_variables(value)
        if kind is Equations:
            return [(x.varname, x.expr and x.expr.code, *x.flags) for x in value.values()]  # type: ignore[attr-defined]
        if kind is Quantity and not value.ndim:  # type: ignore[attr-defined]
            return float(value), value.dim  # type: ignore[attr-defined,arg-type]
        return identify(value)

    def attributes(each: BrianObject) -> dict[str, object]:
        if not isinstance(each, Group | CodeRunner):
            # Python runs such an object, so its own attributes are in no kernel.
            return {name: vars(each).get(name) for name in ("_active", "_network", "run")}
        return vars(each)

    record: list[object] = [network.id, dict(prefs.prefs), dict(DEFAULT_FUNCTIONS)]
    for each in objects:
        record += identify(each), each.when, each.order, getattr(each.clock, "dt_", None)
        record += [
            value if type(value) in _PLAIN else freeze(value)
            for name, value in attributes(each).items()
            if name not in _FOLLOWED
        ]
    return record


def _freeze_variables(variables: Variables) -> object:
    return dict(variables._variables), list(
        map(variables.indices.__getitem__, variables._variables)
    )
