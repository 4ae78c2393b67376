"""What a backend needs of Brian2's private names to have it generate a standalone program."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from brian2 import BrianObjectException
from brian2.core.names import Nameable
from brian2.core.variables import DynamicArrayVariable, Variable
from brian2.synapses.synapses import SynapticPathway


@contextmanager
def renamed(objects: Sequence[Nameable], names: Sequence[str]) -> Iterator[None]:
    """Within the block, `objects` have other `names`. An error from it has the user's own."""
    own = {name: each.name for each, name in zip(objects, names, strict=True)}
    try:
        for each, name in zip(objects, names, strict=True):
            vars(each)["_name"] = name
        yield
    except BrianObjectException as error:
        error._brian_objname = own.get(error._brian_objname, error._brian_objname)
        raise
    finally:
        for each, name in zip(objects, names, strict=True):
            vars(each)["_name"] = own[name]


@contextmanager
def without_rows(variable: DynamicArrayVariable) -> Iterator[None]:
    """Within the block, a monitor's two-dimensional variable claims to have no rows."""
    kind, width = type(variable), variable.size[1]
    variable.__class__, variable.size = DynamicArrayVariable, (0, width)
    try:
        yield
    finally:
        variable.__class__ = kind


def forget_push_code(pathway: SynapticPathway) -> None:
    """Make a pathway write its code for sending spikes again. Brian2 would keep the last run's."""
    pathway._pushspikes_codeobj = None


def holds_events(variable: Variable) -> bool:
    """Return whether `variable` is the list of a group's events in the present step."""
    return bool(variable.name.startswith("_") and variable.name.endswith("space"))
