"""Notices what Python code changes in a network while it runs.

This is asked after every network operation, so it makes a few comparisons of whole lists, and
leaves it to the caller to find out more.
"""

from functools import partial
from operator import call, is_, itemgetter

from brian2.core.magic import MagicNetwork

from cortex_sim.engine.adapter.description import Description
from cortex_sim.engine.adapter.placing import ATTRIBUTES, Counted, all_count
from cortex_sim.engine.adapter.run import Run

_SCHEDULING = itemgetter(*ATTRIBUTES)
_CODE = ("events", "event_codes")


class EditWatch:
    """Holds what a running network's objects, code and constants were when it was made."""

    def __init__(self, run: Run, description: Description) -> None:
        objects, self._attributes = run.objects, list(map(vars, run.objects))
        self._scheduling = list(map(_SCHEDULING, self._attributes))
        self._assignments = Counted.assignments if all_count(objects) else None
        self._containers = [each.contained_objects for each in objects]
        self._containers += [vars(x)[name] for x in objects for name in _CODE if name in vars(x)]
        if not isinstance(run.network, MagicNetwork):
            self._containers.append(run.network.objects)
        self._copies = [container.copy() for container in self._containers]
        self._tables = [
            partial(x.get, name) for x in description.tables for name in ("values", "dt")
        ]
        self._table_values = list(map(call, self._tables))

        namespaces = [(x.owner.namespace, x.name) for x in description.externals]
        namespaces += [(run.namespace, x.name) for x in description.externals]
        unique = {(id(names), name): names for names, name in namespaces if names is not None}
        self._constants = [partial(names.get, name) for (_, name), names in unique.items()]
        self._constant_values = list(map(call, self._constants))

    def code_changed(self) -> bool:
        """Return whether the network has to be prepared again."""
        may_have_moved = self._assignments != Counted.assignments
        if may_have_moved and self._scheduling != list(map(_SCHEDULING, self._attributes)):
            return True
        return not (
            self._containers == self._copies
            and (not self._tables or all(map(is_, map(call, self._tables), self._table_values)))
        )

    def constants_changed(self) -> bool:
        """Return whether a name in a namespace has been given another value since the last call."""
        if not self._constants:
            return False
        before, self._constant_values = self._constant_values, list(map(call, self._constants))
        return not all(map(is_, before, self._constant_values))
