"""Keeps a variable of synapses once for each neuron, if it only depends on that neuron.

That is so of kinetic receptors and short-term plasticity, which follow the source's spikes. The
code must show that the variable stays equal in all synapses of a neuron, and the values that it
is equal now.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cortex_sim.engine.ir.arithmetic import TRUE, load
from cortex_sim.engine.ir.code import Code, Store
from cortex_sim.engine.ir.nodes import ELEMENT, Load, Node, walk
from cortex_sim.engine.ir.operations import Deliver, Operation, Update
from cortex_sim.engine.passes.assumptions import bit_patterns
from cortex_sim.engine.passes.schedule import Context, Job, ends_of, families
from cortex_sim.engine.passes.stand_in import FEWEST_SYNAPSES, Side, StandIn
from cortex_sim.engine.storage.buffers import Buffer, Values

_SYNAPSES_PER_NEURON = 4  # the fewest for which sharing pays


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with all such variables kept once."""
    jobs = list(jobs)
    for ends in [ends_of(family[0]) for family in families(jobs) if _own_state(family)]:
        assert ends is not None
        causes: dict[Buffer, list[str]] = {}
        for array in ends if len(ends.sources) >= FEWEST_SYNAPSES else ():
            jobs = _share(jobs, Side(array), context, causes)
        family = [job for job in jobs if set(ends_of(job) or ()) == set(ends)]
        for array, writer in _own_state(family).items():
            cause = " and ".join(dict.fromkeys(causes.get(array, ["there are few synapses"])))
            context.note(writer, f"{context.listed([array])} is not shared: {cause}")
    return jobs


class _Copies(StandIn):
    """One copy, for each neuron of `side`, of some variables and of the parameters they need."""

    def __init__(
        self,
        context: Context,
        side: Side,
        state: Collection[Buffer],
        parameters: Collection[Buffer],
    ) -> None:
        super().__init__(context, state, parameters)
        self.side, self._uses = side, list[int]()
        self.copies = {array: Buffer(side.stop, array.dtype) for array in (*state, *parameters)}

    def read_in(self) -> bool:
        self._uses = [array.uses for array in self.inputs]
        return all(_copy_in(array, self.side, copy.contents) for array, copy in self.copies.items())

    def inputs_changed(self) -> bool:
        return self._uses != [array.uses for array in self.inputs]

    def value_at(self, array: Buffer, synapse: Node) -> Node:
        return load(self.copies[array], load(self.side.array, synapse))

    def distinct_values(self, buffer: Buffer) -> Values:
        return self.copies[buffer].contents[self.side.first :]

    def _expand(self, array: Buffer) -> None:
        np.take(self.copies[array].contents, self.side.neurons, out=array.contents, mode="clip")


def _copy_in(array: Buffer, side: Side, copy: Values | None = None) -> bool:
    """Put each neuron's value into `copy`, and return whether all its synapses have that value."""
    if len(array) != len(side.neurons):
        return False
    values = bit_patterns(array.contents)
    copied = bit_patterns(np.empty(side.stop, array.dtype) if copy is None else copy)
    copied[:] = values[0]
    for part in (slice(4096), slice(None)):  # A difference is nearly always among the first few.
        copied[side.neurons[part]] = values[part]
        if not np.array_equal(copied[side.neurons[part]], values[part]):
            return False
    return True


def _own_state(family: Sequence[Job]) -> dict[Buffer, Job]:
    """Return the arrays that the jobs write for each synapse, each with the last job that does."""
    operations = ((job, job.operation) for job in family if job.operation)
    stores = ((job, store) for job, operation in operations for store in operation.code.stores)
    return {store.array: job for job, store in stores if store.index is ELEMENT}


def _share(
    jobs: list[Job], side: Side, context: Context, causes: dict[Buffer, list[str]]
) -> list[Job]:
    family = [job for job in jobs if side.array in (ends_of(job) or ())]
    state = _own_state(family)
    if len(side.neurons) < _SYNAPSES_PER_NEURON * len(side):
        for array in state:
            causes.setdefault(array, []).append("a neuron has few synapses")
        return jobs
    codes = [job.operation.code for job in family if job.operation]
    accesses = [access for code in codes for access in code.accesses]
    others = context.written(job for job in jobs if job not in family)
    shared = {access.array for access in accesses if access.index is ELEMENT} - others
    shared -= {
        access.array for access in accesses if access.index is not ELEMENT and access.array in state
    }
    shared -= set(ends_of(family[0]) or ())

    def drop(array: Buffer, cause: str) -> None:
        shared.discard(array)
        causes.setdefault(array, []).append(cause)

    for array in state.keys() - shared:
        drop(array, "other code uses it too")
    # The values are only looked at where the code would allow sharing, since that takes time.
    examined: set[Buffer] = set()
    while True:
        while found := _first_obstacle(family, side, shared, context):
            drop(*found)
        needed = _needed(codes, shared & state.keys()) & shared
        if not (unexamined := needed - examined):
            break
        examined |= unexamined
        for array in unexamined:
            if (cause := context.objection_to([array])) or not _copy_in(array, side):
                drop(array, cause or "its values differ within a neuron's synapses")
    if unfit := examined - shared - context.refused if context.may_assume else set():
        # An edit may yet make them equal.
        blocked = [x for x in unfit if x.lent or not _copy_in(x, side)]
        context.assume(
            blocked,
            lambda: all(x.lent or not _copy_in(x, side) for x in blocked),
            between_runs=True,
        )
    if not needed:
        return jobs

    def in_order(arrays: Collection[Buffer]) -> list[Buffer]:
        return sorted(arrays, key=lambda array: array.serial_number)

    copies = _Copies(
        context, side, in_order(needed & state.keys()), in_order(needed - state.keys())
    )
    copies.read_in()
    on_spikes = not any(isinstance(job.operation, Update) for job in family)
    copies.take_over(context, ends_of(family[0]) or (), forgiving=on_spikes)
    context.note(
        state[copies.arrays[0]],
        f"shared: {context.listed(copies.arrays)} kept for each of {len(side):,} neurons, "
        f"and not for each of {len(side.neurons):,} synapses",
    )
    split = (part for job in jobs for part in (_split(job, copies) if job in family else [job]))
    return [copies.redirected(job) for job in split]


def _first_obstacle(
    family: Sequence[Job], side: Side, shared: set[Buffer], context: Context
) -> tuple[Buffer, str] | None:
    """Return an array that would not stay equal within a neuron's synapses, and the cause."""
    for operation in (job.operation for job in family if job.operation):
        decided = side.decided(operation.code, shared)
        for store in (store for store in operation.code.stores if store.array in shared):
            if cause := _pathway_obstacle(operation, side):
                return store.array, cause
            if operation.code.condition is not TRUE or store.value not in decided:
                loads = (x for x in walk([store.value]) if isinstance(x, Load) and x not in decided)
                own = {x.array for x in loads if x.array in context.names} - set(operation.ends)  # type: ignore[attr-defined]
                inputs = context.listed(own) or "the synapse, or on both of its neurons"
                return store.array, f"it depends on {inputs}"
    return None


def _pathway_obstacle(operation: Operation, side: Side) -> str | None:
    if not isinstance(operation, Deliver):
        return None
    if operation.ends.sources is not side.array:
        return "spikes of the other neuron change it"
    if not operation.queue.reaches_whole_sources:
        return "a spike reaches a neuron's synapses at different times"
    return None


def _needed(codes: Sequence[Code], state: Collection[Buffer]) -> set[Buffer]:
    """Return `state`, and the arrays that its new values are computed from."""
    values = (store.value for code in codes for store in code.stores if store.array in state)
    loads = (node for node in walk(values) if isinstance(node, Load) and node.index is ELEMENT)
    return {*state, *(node.array for node in loads)}


def _split(job: Job, copies: _Copies) -> list[Job]:
    """Return the job with its stores of shared variables made once for each neuron."""
    operation, side = job.operation, copies.side
    assert operation is not None
    code = operation.code
    moved = tuple(store for store in code.stores if store.array in copies.arrays)
    if not moved:
        return [job]
    rest = replace(code, stores=tuple(store for store in code.stores if store not in moved))
    values = {load(array, ELEMENT): copies.value_at(array, ELEMENT) for array in copies.copies}
    rest = rest.replacing(dict(values.items()))
    new = Code(moved).replacing(dict(values.items())).stores
    stores = tuple(Store(copies.copies[store.array], side.index, store.value) for store in new)
    if isinstance(operation, Deliver):
        per_spike = Code((*operation.per_spike.stores, *stores))
        changed = replace(operation, code=rest, per_spike=per_spike, event_driven=Code())
        return [replace(job, operation=changed)]
    # The synapses go first, since they read the shared variables as they were before the step.
    parts = [replace(operation, code=rest)] if rest.stores or rest.effects else []
    return [replace(job, operation=part) for part in (*parts, side.update(stores))]
