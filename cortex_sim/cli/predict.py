"""``cortex-sim predict`` and ``cortex-sim evaluate``."""

import io
from pathlib import Path
from typing import Annotated, Any

import typer

import cortex_sim
from cortex_sim.cli import common
from cortex_sim.cli.reading import (
    Reading,
    as_for,
    is_media,
    read_labelled,
    with_reading_options,
)


@with_reading_options
def predict(
    model: common.ModelFile,
    data: common.Data,
    out: Annotated[
        Path | None, typer.Option(help="Also write a CSV file, with each class's probability.")
    ] = None,
    backend: common.Backend = None,
    as_json: common.AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print a label for each sample, one to a line, then a tab and its file if it has one."""
    if out is not None:
        common.check_destination(out, [model, data], "the predictions")
        if out.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise ValueError(f"the predictions are CSV: name them {out.with_suffix('.csv')}")
    classifier = cortex_sim.load(model, backend)
    X, _ = cortex_sim.read_dataset(data, **as_for(classifier), **reading)
    shares = classifier.predict_proba(X)
    answers = classifier.classes_[shares.argmax(axis=1)].tolist()
    facts = {"classes": classifier.classes_.tolist(), "probabilities": shares.tolist()}
    lines = list(map(str, answers))
    if is_media(data):
        from cortex_sim.data.folders import media_files

        facts["files"] = list(map(str, media_files(data)))
        lines = list(map("\t".join, zip(lines, facts["files"], strict=True)))
    if out is not None:
        samples = facts.get("files") or (X if isinstance(X[0], str) else range(1, len(X) + 1))
        header = ["sample", "prediction", *(f"p({label})" for label in facts["classes"])]
        rows = zip(samples, answers, shares.round(6).tolist(), strict=True)
        _write_csv(out, [header, *([sample, answer, *each] for sample, answer, each in rows)])
    common.report(as_json, "\n".join(lines), predictions=answers, **facts)


def _write_csv(path: Path, rows: list[list[Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    from defusedcsv import csv

    from cortex_sim.atomic import replacing

    csv.writer(text := io.StringIO()).writerows(rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", "backslashreplace"))


@with_reading_options
def evaluate(
    model: common.ModelFile,
    data: common.Data,
    backend: common.Backend = None,
    as_json: common.AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Print a model's accuracy on labelled data."""
    classifier = cortex_sim.load(model, backend)
    X, y = read_labelled(data, **as_for(classifier), **reading)
    common.check_labels(classifier.classes_, y)
    score = common.accuracy(classifier, X, y)
    common.report(
        as_json, f"Accuracy on {len(y)} samples: {score:.3f}", accuracy=score, n_test=len(y)
    )
