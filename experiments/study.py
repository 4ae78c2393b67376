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
    """A table of means and a chart of every seed, from accuracies by row and column."""
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*scores, strict=True))
    means = {key: f"{np.mean(np.asarray(each)):.3f}" for key, each in scores.items()}
    write_table(
        path, ["", *columns], ([r, *(means.get((r, c), "") for c in columns)] for r in rows)
    )
    figure = Figure((8, 1.2 + 0.2 * len(rows) * (len(columns) + 0.5)), layout="constrained")
    axes, handles = figure.subplots(), {}
    for (row, column), each in scores.items():
        number, values = columns.index(column), np.asarray(each)
        height = rows.index(row) + 0.8 * ((number + 0.5) / len(columns) - 0.5)
        handles[column] = axes.barh(
            height, values.mean(), 0.8 / len(columns), color=COLOURS[number]
        )
        axes.plot(values, np.full(len(values), height), "k|", markersize=5)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(
        xlabel="held-out accuracy (a mark for each seed)",
        xlim=(0, 1.01),
        ylim=(len(rows) - 0.5, -0.5),
    )
    legend: Any = figure.legend  # its stubs lack the places outside
    legend(
        list(handles.values()), list(handles), loc="outside upper center", ncols=7, frameon=False
    )
    figure.savefig(path.with_suffix(".png"), dpi=100)
