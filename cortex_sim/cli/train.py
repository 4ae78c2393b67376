"""``cortex-sim train``."""

import itertools
import os
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import cortex_sim
from cortex_sim.cli import common


def train(
    data: common.Data,
    model: Annotated[Literal["column"], typer.Option(help="The kind of model.")] = "column",
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, and train on all of DATA.")
    ] = None,
    holdout: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of DATA kept for scoring; 0 for none.")
    ] = common.HELD_OUT,
    out: Annotated[
        Path | None, typer.Option(help="The model file. By default a new one, named after DATA.")
    ] = None,
    rule: Annotated[str, typer.Option(help="The reward rule: votes, eq3 or eq4.")] = "votes",
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the data.")] = None,
    backend: Annotated[str, typer.Option(help="Where the network runs.")] = "cpu",
    text_column: common.TextColumn = None,
    label_column: common.LabelColumn = None,
    encoding: common.Encoding = "utf-8",
    seed: common.Seed = 0,
    as_json: common.AsJson = False,
) -> None:
    """Train a classifier, score it on held-out data and save it."""
    reading: dict[str, Any] = {
        "text_column": text_column,
        "label_column": label_column,
        "encoding": encoding,
    }
    X, y = common.read_labelled(data, **reading)
    X_test, y_test = X[:0], y[:0]
    if test is not None:
        X_test, y_test = common.read_labelled(test, **reading)
        common.check_labels(y, y_test)
    elif holdout:
        X, X_test, y, y_test = common.hold_out(X, y, holdout, seed)
    _check_destination(out or _free_name(data), [data, test])

    classifier = cortex_sim.ColumnClassifier(
        rule=rule, epochs=epochs, backend=backend, random_state=seed
    )
    started = time.perf_counter()
    classifier.fit(X, y)
    seconds = time.perf_counter() - started
    out = out or _free_name(data)
    classifier.save(out)

    lines = [f"Trained a {model} on {len(y)} samples in {seconds:.1f} s, and saved it as {out}"]
    score = common.accuracy(classifier, X_test, y_test) if len(y_test) else None
    if score is not None:
        lines.append(f"Accuracy on {len(y_test)} held-out samples: {score:.3f}")
    facts = {"n_train": len(y), "n_test": len(y_test), "seconds": seconds, "model": str(out)}
    common.report(as_json, "\n".join(lines), accuracy=score, **facts)


def _free_name(data: Path) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(
        path for each in suffixes if not (path := Path(f"{data.stem}{each}.cortex")).exists()
    )


def _check_destination(out: Path, inputs: list[Path | None]) -> None:
    """Fail before training, not after it."""
    if out.is_dir():
        raise ValueError(f"cannot save the model as {out}: that is a folder")
    if out.exists() and any(each and out.samefile(each) for each in inputs):
        raise ValueError(f"cannot save the model as {out}: that would overwrite the data")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise ValueError(f"cannot save the model as {out}: its folder is missing or read-only")
