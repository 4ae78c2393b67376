"""Options and output that the commands share."""

import json
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import cortex_sim

Data = Annotated[Path, typer.Argument(help="Sentences in a TSV or CSV file.")]
ModelFile = Annotated[Path, typer.Argument(help="A model file that `train` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the split and the network.")]
TextColumn = Annotated[
    str | None, typer.Option(help="The sentences' column: its name, or its number from 1.")
]
LabelColumn = Annotated[
    str | None, typer.Option(help="The labels' column: its name, or its number from 1.")
]
Encoding = Annotated[str, typer.Option(help="The data file's encoding, such as cp1252 or utf-16.")]

HELD_OUT = 0.2


def report(as_json: bool, text: str, **facts: Any) -> None:
    """Print a command's result."""
    print(json.dumps(facts) if as_json else text)


def read_labelled(path: Path, **options: Any) -> tuple[Any, Any]:
    """Read a file that must have labels."""
    X, y = cortex_sim.read_dataset(path, **options)
    if y is None:
        raise ValueError(
            f"{path} has no labels. Each line needs a sentence and a label, with a tab between "
            "them, or a comma under the header text,label"
        )
    return X, y


def hold_out(X: Any, y: Any, share: float, seed: int) -> tuple[Any, Any, Any, Any]:
    """Split into ``X_train, X_test, y_train, y_test``, with each class in proportion."""
    import numpy as np
    from sklearn.model_selection import train_test_split

    from cortex_sim.data.labels import encode_labels

    classes, positions = encode_labels(y)
    sizes = np.bincount(positions)
    try:
        return tuple(train_test_split(X, y, test_size=share, stratify=y, random_state=seed))
    except ValueError:
        raise ValueError(
            f"too few samples to hold out {share:.0%}: the class {str(classes[sizes.argmin()])!r} "
            f"has {sizes.min()}. Give --test, or --holdout 0"
        ) from None


def check_labels(known: Any, y: Any) -> None:
    """Object to test labels that the model could never give."""
    labels = set(map(str, y))
    unknown = sorted(labels - set(map(str, known)))
    cause = f"the model was not trained on the labels {unknown[:5]}"
    if len(unknown) == len(labels):
        raise ValueError(f"{cause}; it knows {sorted(set(map(str, known)))[:5]}")
    if unknown:
        warnings.warn(f"{cause}; they count as errors", stacklevel=2)


def accuracy(model: Any, X: Any, y: Any) -> float:
    """The share of right answers. Labels are compared as text, as files hold them."""
    pairs = zip(model.predict(X), y, strict=True)
    return sum(str(answer) == str(label) for answer, label in pairs) / len(y)
