"""Runs the jobs that a folder does not hold yet, and stores each as it ends."""

import sys
from collections.abc import Mapping
from contextlib import closing
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from cortex_sim.data.model_file import JOB, open_model, write_model
from cortex_sim.evaluation.identity import checksum, identify
from cortex_sim.evaluation.jobs import Job, Outcome, check_count
from cortex_sim.evaluation.workers import in_processes, on_cluster
from cortex_sim.progress import LazyBar


def run_jobs[Key](
    jobs: Mapping[Key, Job],
    folder: str | PathLike[str],
    scheduler: str | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> dict[Key, Outcome]:
    """The outcome of each job. A failure is reported on standard error, and the rest go on.

    Parameters
    ----------
    folder
        Holds a file for each finished job. It is reused only for the same code, data, settings,
        seed and version of cortex_sim.
    scheduler
        The address of a Dask scheduler. By default, jobs run in local processes.
    workers
        The number of those. By default one for each core.
    """
    check_count(len(jobs))
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    ours = version("cortex_sim")
    identities = identify(list(jobs.values()))
    names = [f"{checksum([each, ours])[:32]}.job" for each in identities]
    known, keys = dict(zip(names, identities, strict=True)), dict(zip(names, jobs, strict=True))
    outcomes = {
        name: Outcome(record, reused=True) for name in known if (record := _read(folder / name))
    }
    if missing := {name: jobs[keys[name]] for name in known if name not in outcomes}:
        reports = on_cluster(missing, scheduler) if scheduler else in_processes(missing, workers)
        with closing(reports), closing(LazyBar(progress, "Jobs", len(known), " jobs")) as bar:
            bar.show(len(outcomes), "")
            for name, report in reports:
                outcomes[name] = _store(folder / name, known[name], report)
                if error := outcomes[name].error:
                    print(f"\nThe job {keys[name]!r} failed: {error}", file=sys.stderr)
                bar.show(len(outcomes), "")
    return {key: outcomes[name] for key, name in zip(jobs, names, strict=True)}


def _store(path: Path, identity: dict[str, Any], report: dict[str, Any]) -> Outcome:
    if "error" in report:
        return Outcome(identity, report["error"])
    try:
        write_model(path, JOB, identity | report)
    except (ValueError, TypeError) as error:
        return Outcome(identity, f"its result cannot be stored: {error}")
    # Read back, so that this run gives just what a rerun will, such as lists for tuples.
    return Outcome(_read(path) or identity | report)


def _read(path: Path) -> dict[str, Any] | None:
    """A job whose file is damaged runs again."""
    try:
        with open_model(path, [JOB]) as (_, record):
            return record
    except (FileNotFoundError, ValueError):
        return None
