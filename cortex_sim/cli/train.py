"""``cortex-sim train``."""

import re
import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import cortex_sim
from cortex_sim.cli import common
from cortex_sim.cli.reading import (
    Reading,
    are_series,
    is_media,
    read_labelled,
    with_reading_options,
)

_TITLES = {"column": "a column", "hybrid": "a hybrid", "mtsnn": "an MT-SNN"}


@with_reading_options
def train(
    data: common.Data,
    model: Annotated[
        Literal["column", "hybrid", "mtsnn"] | None,
        typer.Option(help="By default MT-SNN for time series, else the column."),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this file, and train on all of DATA.")
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.9, help="The share of DATA kept for scoring: 0.2, or 0 for none."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The model file. By default a new one, named after DATA.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the data.")] = None,
    rule: Annotated[str | None, typer.Option(help="Column: shares, votes, eq3 or eq4.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="Column: such as poisson or sets. By default, to suit DATA.")
    ] = None,
    transformer: Annotated[
        str | None, typer.Option(help="Hybrid: a name on Hugging Face, or a folder.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="MT-SNN: default or paper.")] = None,
    neuron: Annotated[
        str | None, typer.Option(help="Column: lif or taif. MT-SNN: taif, if or lif.")
    ] = None,
    interneurons: Annotated[
        bool | None, typer.Option("--interneurons", help="Column: inhibit through interneurons.")
    ] = None,
    timesteps: Annotated[str | None, typer.Option(help="MT-SNN: such as 5-3-1 or 3-2-1.")] = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(help="MT-SNN: the folder of checkpoints. By default in the cache."),
    ] = None,
    backend: common.Backend = None,
    build_only: Annotated[
        Path | None,
        typer.Option(help="Column: only write the CUDA project to this folder, and compile it."),
    ] = None,
    seed: common.Seed = 0,
    as_json: common.AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Train a classifier, score it on held-out data and save it."""
    if reading["sheet"] and test is not None and test.samefile(data):
        raise ValueError(
            "--test would read the training sheet again. To score another sheet, train with "
            "--holdout 0, then use evaluate --sheet"
        )
    reading["stills"] = model == "hybrid"
    X, y = read_labelled(data, **reading)
    X_test, y_test = X[:0], y[:0]
    if test is not None:
        length = X.shape[1] if getattr(X, "ndim", 0) == 2 else None
        X_test, y_test = read_labelled(test, length=length, **reading)
        common.check_labels(y, y_test)
    elif holdout != 0:
        X, X_test, y, y_test = common.hold_out(X, y, holdout, seed)
    if build_only is None:
        common.check_destination(
            out or common.free_name(data.absolute().stem, ".cortex"), [data, test], "the model"
        )

    series = are_series(data, X)
    model = model or ("mtsnn" if series else "column")
    if model == "mtsnn" and is_media(data):
        raise ValueError("MT-SNN takes time series. For images and videos, use the column")
    if model == "hybrid" and series:
        raise ValueError("the hybrid takes sentences, images or videos, not time series")
    if model == "column" and series and not _are_complete_rows(X):
        encoder = encoder or "delta"
    options: dict[str, Any] = {
        "rule": rule,
        "encoder": encoder,
        "transformer": transformer,
        "recipe": recipe,
        "neuron": neuron,
        "interneurons": interneurons,
        "timesteps": timesteps,
        "checkpoint": checkpoint,
        "backend": backend or ("cuda" if build_only else None),
        "epochs": epochs,
        "random_state": seed,
    }
    classifier = _classifier(model, {k: each for k, each in options.items() if each is not None})
    started = time.perf_counter()
    if build_only is not None:
        if model != "column":
            raise ValueError(f"--build-only does not apply to {_TITLES[model]}: add --model column")
        classifier.build(X, y, build_only)
        program, seconds = build_only / "main", time.perf_counter() - started
        text = f"Built {program} in {seconds:.1f} s. Training without --build-only reuses it"
        return common.report(as_json, text, program=str(program), seconds=seconds)
    try:
        classifier.fit(X, y)
    except KeyboardInterrupt as interruption:
        print(*getattr(interruption, "__notes__", []), file=sys.stderr)
        raise
    seconds = time.perf_counter() - started
    out = out or common.free_name(data.absolute().stem, ".cortex")
    classifier.save(out)

    lines = [
        f"Trained {_TITLES[model]} on {len(y)} samples in {seconds:.1f} s, and saved it as {out}"
    ]
    score = common.accuracy(classifier, X_test, y_test) if len(y_test) else None
    if score is not None:
        lines.append(f"Accuracy on {len(y_test)} held-out samples: {score:.3f}")
    facts = {"n_train": len(y), "n_test": len(y_test), "seconds": seconds, "model": str(out)}
    common.report(as_json, "\n".join(lines), accuracy=score, **facts)


def _classifier(model: str, options: dict[str, Any]) -> Any:
    from cortex_sim.cache import cache_folder
    from cortex_sim.loading import CLASSIFIERS

    classifier = getattr(cortex_sim, CLASSIFIERS[model])()
    if model == "mtsnn":
        options["device"] = options.pop("backend", "auto")
        options.setdefault("checkpoint", cache_folder() / "checkpoints")
        if "timesteps" in options:
            steps = re.split(r"[-, ]+", options["timesteps"])
            options["timesteps"] = tuple(int(each) if each.isdecimal() else each for each in steps)
    if model == "hybrid":
        column = cortex_sim.ColumnClassifier()
        shared = options.keys() & column.get_params()
        options["column"] = column.set_params(**{name: options[name] for name in shared})
        options = {k: each for k, each in options.items() if k not in shared - {"random_state"}}
    for name in options.keys() - classifier.get_params():
        raise ValueError(f"--{name} does not apply to {_TITLES[model]}")
    return classifier.set_params(**options)


def _are_complete_rows(X: Any) -> bool:
    """Those may be features, not series. The column tells by their smoothness."""
    return getattr(X, "ndim", 0) == 2 and bool((X == X).all())
