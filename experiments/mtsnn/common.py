"""The command line and the tables of the MT-SNN experiments."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cortex_sim.evaluation import grid
from experiments import study
from experiments.mtsnn import jobs
from experiments.sets import Split, ucr_split

_QUICK_SETS, _QUICK_CASES = 2, 20


def options(
    description: str | None, sets: Sequence[str] = (), own: argparse.ArgumentParser | None = None
) -> argparse.Namespace:
    """Without `sets`, the default is all those in the folder."""
    own = own or study.parser(description)
    own.add_argument("data", type=Path, help="holds NAME/NAME_TRAIN.* and NAME/NAME_TEST.*")
    own.add_argument("--sets", nargs="+", default=list(sets))
    own.add_argument("--recipe", choices=["default", "paper"], default="default")
    own.add_argument("--quick", action="store_true", help="only shows that the script works")
    chosen = own.parse_args()
    found = sorted({each.parent.name for each in chosen.data.glob("*/*_TRAIN.*")})
    missing = [name for name in chosen.sets if name not in found]
    if missing or not found:
        sys.exit(f"error: {chosen.data} holds no UCR set{f' named {missing[0]}' if found else ''}")
    chosen.sets = chosen.sets or found
    if chosen.quick:
        chosen.sets, chosen.seeds = chosen.sets[:_QUICK_SETS], chosen.seeds[:1]
        chosen.out /= "quick"
    return chosen


def read(chosen: argparse.Namespace) -> dict[str, Split]:
    """The chosen sets. In quick mode, with only a few test cases."""
    cases = slice(_QUICK_CASES if chosen.quick else None)
    sets = {name: ucr_split(chosen.data, name) for name in chosen.sets}
    return {name: (X, Xt[cases], y, yt[cases]) for name, (X, Xt, y, yt) in sets.items()}


def single(chosen: argparse.Namespace, **changes: Any) -> dict[str, Any]:
    """The settings of one network, not an ensemble, as in the paper."""
    return jobs.settings(chosen.quick, chosen.recipe, networks=1, **changes)


def run(
    chosen: argparse.Namespace,
    function: Callable[..., Any],
    sets: Mapping[str, Split],
    settings: Mapping[Any, Mapping[str, Any]],
) -> dict[tuple[str, Any], list[Any]]:
    """For each set and setting, the result of each seed."""
    results = study.run(chosen, grid(function, sets, settings, chosen.seeds))
    return {
        (name, title): [results[name, title, seed] for seed in chosen.seeds]
        for name in sets
        for title in settings
    }


def spread(values: ArrayLike, digits: int = 3) -> str:
    """The mean over the seeds and, if there are several, their standard deviation."""
    each = np.asarray(values, float)
    deviation = f" ± {each.std(ddof=1):.{digits}f}" if len(each) > 1 else ""
    return f"{each.mean():.{digits}f}{deviation}"
