"""Gives objects the names that Brian2 would, in a time that does not grow with their number.

Brian2 lists all living objects to name each new one, so a model of many parts takes quadratic time.
"""

import weakref
from collections import Counter
from collections.abc import Collection

from brian2.core import names
from brian2.core.names import Nameable, find_name
from brian2.core.tracking import InstanceFollower


class NamesInUse:
    """The names of all living objects."""

    def __init__(self) -> None:
        self.bearers: Counter[str] = Counter()
        self.first_to_try: dict[str, int] = {}  # for each stem; all lower numbers are taken
        self.uncounted: list[weakref.ref[Nameable]] = list(Nameable.__instances__())
        self.released: list[str] = []  # Garbage collection adds to this at any moment.

    def add(self, bearer: Nameable) -> None:
        """Take note of a new object, which has no name yet."""
        self.uncounted.append(weakref.ref(bearer))

    def find(self, wish: str, taken: Collection[str] | None = None) -> str:
        """Turn the `wish` ``cells*`` into the first free name of cells, cells_1 and so on."""
        self._bring_up_to_date()
        if taken is not None or not wish.endswith("*"):
            return str(find_name(wish, taken))
        stem = wish.removesuffix("*")
        if stem not in self.bearers:
            return stem
        number = self.first_to_try.get(stem, 1)
        while f"{stem}_{number}" in self.bearers:
            number += 1
        self.first_to_try[stem] = number
        return f"{stem}_{number}"

    def _bring_up_to_date(self) -> None:
        newcomers, self.uncounted = self.uncounted, []
        for reference in newcomers:
            bearer = reference()
            if bearer is not None and hasattr(bearer, "name"):
                self.bearers[bearer.name] += 1
                weakref.finalize(bearer, self.released.append, bearer.name)
            elif bearer is not None:
                self.uncounted.append(reference)
        while self.released:
            self._release(self.released.pop())

    def _release(self, name: str) -> None:
        self.bearers[name] -= 1
        if self.bearers[name] == 0:
            del self.bearers[name]
        stem, _, number = name.rpartition("_")
        if number.isdecimal() and 0 < int(number) < self.first_to_try.get(stem, 1):
            self.first_to_try[stem] = int(number)


def apply() -> None:
    """Make Brian2 report each new object, copies among them, and ask here for its name."""
    in_use, follow = NamesInUse(), InstanceFollower.add

    def add(follower: InstanceFollower, new: object) -> None:
        follow(follower, new)
        if isinstance(new, Nameable):
            in_use.add(new)

    InstanceFollower.add = add
    names.find_name = in_use.find
