"""The options that say how to read a data file, and the checks on what it held."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import cortex_sim

Reading = dict[str, Any]
"""Arguments for `read_dataset`."""

_OPTIONS: dict[str, tuple[Any, Any, str]] = {
    "text_column": (str | None, None, "The sentences' column: its name, or its number from 1."),
    "label_column": (
        str | None,
        None,
        "The labels' column: its name, its number from 1, or 0 for none.",
    ),
    "sheet": (str | None, None, "A workbook's sheet: its name, or its number from 1."),
    "transpose": (bool, False, "Each column is a series, under its label."),
    "decimal": (Literal[".", ","] | None, None, "The mark for decimals, if it is in doubt."),
    "encoding": (str, "utf-8", "The data file's encoding, such as cp1252 or utf-16."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command those options, and pass them to its argument `reading`."""

    @wraps(command)
    def wrapped(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _OPTIONS}
        command(**given, reading=reading)

    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "reading"
    ]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[kind, typer.Option(f"--{name.replace('_', '-')}", help=text)],
        )
        for name, (kind, default, text) in _OPTIONS.items()
    ]
    vars(wrapped)["__signature__"] = inspect.Signature([*own, *added])
    return wrapped


def read_labelled(path: Path, **options: Any) -> tuple[Any, Any]:
    """Read a file that must have labels."""
    X, y = cortex_sim.read_dataset(path, **options)
    if y is None and is_media(path):
        raise ValueError(f"{path} has no labels. Give a folder that has one folder for each class")
    if y is None and are_series(path, X):
        raise ValueError(
            f"{path} has no labels. If a column does hold them, give --label-column. If each "
            "column is a series, give --transpose"
        )
    if y is None:
        raise ValueError(
            f"{path} has no labels. Each line needs a sentence and a label, with a tab between "
            "them, or a comma under the header text,label"
        )
    if y.dtype.kind == "f":
        raise ValueError(
            f"{path} is a regression file: its targets are continuous, and a classifier needs "
            "classes. If a column does hold classes, give --label-column"
        )
    return X, y


def is_media(path: Path) -> bool:
    """Whether `read_dataset` finds images or videos there."""
    from cortex_sim.data import folders

    return folders.is_media(path)


def are_series(path: Path, X: Any) -> bool:
    """Whether `read_dataset` found time series."""
    return not (is_media(path) or isinstance(X[0], str))


def as_for(model: Any) -> Reading:
    """How a fitted model wants its samples: the length that series must have, and stills."""
    ragged = hasattr(model, "preparation_") and not model.preparation_.fixed_length
    length = None if ragged else getattr(model, "n_features_in_", None)
    return {"length": length, "stills": hasattr(model, "transformer_")}
