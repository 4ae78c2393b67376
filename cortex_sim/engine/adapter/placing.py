"""Counts the changes to objects' places in the schedule, so that a run need not look for them."""

from collections.abc import Iterable

from brian2 import BrianObject

ATTRIBUTES = ("_active", "when", "order")


class Counted:
    """An attribute whose assignments are counted. Reading finds it in the object as before."""

    assignments = 0

    def __init__(self, name: str) -> None:
        self._name = name

    def __set__(self, each: BrianObject, value: object) -> None:
        each.__dict__[self._name] = value
        Counted.assignments += 1


def apply() -> None:
    """Make Brian2's objects count."""
    for name in ATTRIBUTES:
        setattr(BrianObject, name, Counted(name))


def all_count(objects: Iterable[BrianObject]) -> bool:
    """Return whether all of `objects` count. A user's class may hide those attributes."""
    kinds = set(map(type, objects))
    return all(isinstance(getattr(kind, name), Counted) for kind in kinds for name in ATTRIBUTES)
