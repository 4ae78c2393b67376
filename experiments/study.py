"""What the experiments share: their options, their job grid, and their output."""

import argparse
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from cortex_sim import ColumnClassifier
from cortex_sim.evaluation import Job, run_jobs
from cortex_sim.plots.style import COLOURS
from experiments.sets import Split, splits

SEEDS = (0, 1, 2)


def parser(description: str | None) -> argparse.ArgumentParser:
    """With the options of every experiment."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    parser.add_argument("--out", type=Path, default=Path("results"), help="also keeps the jobs")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    parser.add_argument("--workers", type=int, help="local processes; by default one for each core")
    return parser


def options(description: str | None, sets: Sequence[str] = ()) -> argparse.Namespace:
    """For the column. An experiment on `sets` takes the data folder, and a choice of them."""
    own = parser(description)
    if sets:
        own.add_argument("data", type=Path, help="see experiments/sets.py")
        own.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    return own.parse_args()


def run[Key](chosen: argparse.Namespace, jobs: Mapping[Key, Job]) -> dict[Key, Any]:
    """The result of each job. If any failed, this ends the program once the others are stored."""
    outcomes = run_jobs(jobs, chosen.out / "jobs", chosen.scheduler, chosen.workers)
    if failed := [key for key, each in outcomes.items() if each.error]:
        sys.exit(f"error: {len(failed)} of {len(jobs)} jobs failed, and a rerun tries only those")
    return {key: each.result for key, each in outcomes.items()}


def column_accuracy(folds: list[Split], seed: int, **parameters: Any) -> float:
    """Over all the held-out samples of a set."""
    model = ColumnClassifier(**parameters).set_params(random_state=seed, progress=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unknown words
        right = [model.fit(X, y).predict(Xt) == yt for X, Xt, y, yt in folds]
    return float(np.concatenate(right).mean())


def compare(
    chosen: argparse.Namespace, cases: Mapping[tuple[str, str], tuple[str, dict[str, Any]]]
) -> dict[tuple[str, str], NDArray[np.float64]]:
    """The accuracy, by seed, of each case: a set and the column's parameters."""
    wanted = {title: case for title, case in cases.items() if case[0] in chosen.sets}
    data = {
        (k, seed): list(splits(chosen.data, k, seed)) for k in chosen.sets for seed in chosen.seeds
    }
    defaults = ColumnClassifier().get_params()
    jobs = {
        (title, seed): Job(column_accuracy, data[name, seed], defaults | parameters, seed)
        for seed in chosen.seeds
        for title, (name, parameters) in wanted.items()
    }
    scores = run(chosen, jobs)
    return {title: np.array([scores[title, seed] for seed in chosen.seeds]) for title in wanted}


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, also on standard output."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".md").write_text(text, encoding="utf-8")
    print(text)


def write_accuracies(path: Path, scores: Mapping[tuple[str, str], ArrayLike]) -> None:
    """A table of means and a chart of every seed, from accuracies by set and variant."""
    sets, variants = (list(dict.fromkeys(names)) for names in zip(*scores, strict=True))
    means = {key: f"{np.mean(np.asarray(each)):.3f}" for key, each in scores.items()}
    cells = [["", *variants], *([s, *(means.get((s, v), "") for v in variants)] for s in sets)]
    header, *rows = zip(*cells, strict=True) if len(variants) > 3 else cells
    write_table(path, header, rows)

    figure = Figure((8, 0.8 + 0.2 * (len(scores) + len(sets) / 2)), layout="constrained")
    axes, heights = figure.subplots(), []
    for number, ((name, _), each) in enumerate(scores.items()):
        group, values = sets.index(name), np.asarray(each)
        heights.append(-number - group / 2)
        axes.barh(heights[-1], values.mean(), color=COLOURS[1 + group % 2])
        axes.plot(values, np.full(len(values), heights[-1]), "k|")
    axes.set_yticks(heights, list(map(": ".join, scores)))
    axes.set(xlabel="held-out accuracy (a mark for each seed)", xlim=(0, 1.01), ymargin=0.01)
    figure.savefig(path.with_suffix(".png"), dpi=100)
