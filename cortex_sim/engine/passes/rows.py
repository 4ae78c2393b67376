"""Takes synapses row by row, in the loops that go through all of them and read their neurons."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from cortex_sim.engine.ir.operations import Ends, Sum, Update
from cortex_sim.engine.passes.schedule import Context, Job
from cortex_sim.engine.passes.stand_in import FEWEST_SYNAPSES
from cortex_sim.engine.storage.rows import Rows, find_rows


def run(jobs: Sequence[Job], context: Context) -> list[Job]:
    """Return the jobs with rows, where those are long enough."""

    @cache
    def rows_of(ends: Ends) -> Rows | None:
        context.assume(ends, lambda: False)
        return find_rows(ends.sources.contents, ends.targets.contents)

    def rewritten(job: Job) -> Job:
        match operation := job.operation:
            case Sum(matrix=None, ends=ends):
                pass
            case Update(ends=Ends() as ends) if not operation.reads.isdisjoint(ends):
                pass
            case _:
                return job
        if len(ends.sources) < FEWEST_SYNAPSES or (rows := rows_of(ends)) is None:
            return job
        targets = "consecutive" if rows.adjacent else "scattered"
        context.note(job, f"taken in rows of one source and {targets} targets")
        return replace(job, operation=replace(operation, rows=rows))

    return [rewritten(job) for job in jobs]
