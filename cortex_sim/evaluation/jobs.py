"""A job, a grid of them, and what became of one."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

MAX_JOBS = 1_000_000


class JobError(RuntimeError):
    """The result of a failed job was asked for."""


@dataclass(frozen=True)
class Job:
    """The call ``function(data, seed, **settings)``.

    It returns whatever JSON can hold, with NumPy arrays at any depth. The contents of a file that
    `data` or `settings` name count as part of them, as do those of a folder given as a ``Path``.
    """

    function: Callable[..., Any]
    data: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0


@dataclass(frozen=True)
class Outcome:
    """A job that has ended."""

    record: dict[str, Any]
    """As stored: "function", "code_hash", "data_hash", "settings" and "seed". A job that
    succeeded also has "result", "seconds" and "versions"."""
    error: str | None = None
    """The traceback of a job that failed."""
    reused: bool = False
    """Whether an earlier run had stored it."""

    @property
    def result(self) -> Any:
        """What the function returned. Raises `JobError` if it failed."""
        if self.error is not None:
            raise JobError(self.error)
        return self.record["result"]


def check_count(jobs: int) -> None:
    """Refuse more than `MAX_JOBS`."""
    if jobs > MAX_JOBS:
        raise ValueError(f"that is more than the limit of {MAX_JOBS:,} jobs")


def grid(
    function: Callable[..., Any],
    datasets: Mapping[Any, Any],
    settings: Mapping[Any, Mapping[str, Any]],
    seeds: Iterable[int] = (0,),
) -> dict[tuple[Any, Any, int], Job]:
    """A job for each ``(data set's name, setting's name, seed)``, with all of one seed first.

    Examples
    --------
    >>> def scaled(data, seed, gain):
    ...     return sum(data) * gain
    >>> list(grid(scaled, {"small": [1, 2]}, {"low": {"gain": 1}, "high": {"gain": 9}}))
    [('small', 'low', 0), ('small', 'high', 0)]
    """
    seeds = list(islice(seeds, MAX_JOBS + 1))
    check_count(len(seeds) * len(datasets) * len(settings))
    return {
        (name, title, seed): Job(function, data, setting, seed)
        for seed in map(operator.index, seeds)
        for name, data in datasets.items()
        for title, setting in settings.items()
    }
