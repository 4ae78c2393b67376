"""What the column's experiments share: their options, their processes, and their output."""

import argparse
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from cortex_sim import ColumnClassifier
from cortex_sim.plots.raster import COLOURS
from experiments.sets import splits

SEEDS = (0, 1, 2)


def options(description: str | None, sets: Sequence[str] = ()) -> argparse.Namespace:
    """The command line. An experiment on `sets` takes the data folder, and a choice of them."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if sets:
        parser.add_argument("data", type=Path, help="see experiments/sets.py")
        parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    parser.add_argument("--out", type=Path, default=Path("results"))
    chosen = parser.parse_args()
    chosen.out.mkdir(parents=True, exist_ok=True)
    return chosen


def in_processes(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    """``function(*job)`` for each job, on one core each."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def column_accuracy(folder: Path, name: str, seed: int, parameters: dict[str, Any]) -> float:
    """Over all the held-out samples of a set."""
    model = ColumnClassifier(random_state=seed, progress=False, **parameters)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unknown words
        right = [model.fit(X, y).predict(Xt) == yt for X, Xt, y, yt in splits(folder, name, seed)]
    return float(np.concatenate(right).mean())


def compare(
    chosen: argparse.Namespace, cases: Mapping[tuple[str, str], tuple[str, dict[str, Any]]]
) -> dict[tuple[str, str], NDArray[np.float64]]:
    """The accuracy, by seed, of each case: a set and the column's parameters."""
    wanted = {title: case for title, case in cases.items() if case[0] in chosen.sets}
    jobs = [
        (chosen.data, name, seed, its) for name, its in wanted.values() for seed in chosen.seeds
    ]
    scores = np.reshape(in_processes(column_accuracy, jobs), (len(wanted), -1))
    return dict(zip(wanted, scores, strict=True))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, also on standard output."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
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
