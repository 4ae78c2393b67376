"""Options and output that the commands share."""

import itertools
import json
import os
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

Data = Annotated[
    Path,
    typer.Argument(
        help="Series or sentences in a file, or images or videos in a folder for each class."
    ),
]
ModelFile = Annotated[Path, typer.Argument(help="A model file that `train` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the split and the network.")]
Backend = Annotated[
    str | None,
    typer.Option(help="cpu or cuda. By default the CPU, but for MT-SNN a card if there is one."),
]

HELD_OUT = 0.2


def report(as_json: bool, text: str, **facts: Any) -> None:
    """Print a command's result."""
    print(json.dumps(facts) if as_json else text)


def hold_out(X: Any, y: Any, share: float | None, seed: int) -> tuple[Any, Any, Any, Any]:
    """Split into ``X_train, X_test, y_train, y_test``, with each class in proportion.

    Without a `share` it is `HELD_OUT`, or nothing if the data is too small for that.
    """
    import numpy as np
    from sklearn.model_selection import train_test_split

    from cortex_sim.data.labels import encode_labels

    classes, positions = encode_labels(y)
    sizes, wanted = np.bincount(positions), share or HELD_OUT
    try:
        return tuple(train_test_split(X, y, test_size=wanted, stratify=y, random_state=seed))
    except ValueError:
        rarest = str(classes[sizes.argmin()])
        cause = f"too few samples to hold out {wanted:.0%}: the class {rarest!r} has {sizes.min()}"
        if share:
            raise ValueError(f"{cause}. Give --test, or --holdout 0") from None
    warnings.warn(f"{cause}. Training on all of them, with no score", stacklevel=2)
    return X, X[:0], y, y[:0]


def check_labels(known: Any, y: Any) -> None:
    """Object to test labels that the model could never give."""
    from cortex_sim.data.labels import label_text

    labels = set(map(label_text, y))
    unknown = sorted(labels - set(map(label_text, known)))
    cause = f"the model was not trained on the labels {unknown[:5]}"
    if len(unknown) == len(labels):
        raise ValueError(f"{cause}; it knows {sorted(set(map(str, known)))[:5]}")
    if unknown:
        warnings.warn(f"{cause}; they count as errors", stacklevel=2)


def accuracy(model: Any, X: Any, y: Any) -> float:
    """The share of right answers. Labels are compared as text, as files hold them."""
    from cortex_sim.data.labels import label_text

    pairs = zip(model.predict(X), y, strict=True)
    return sum(label_text(answer) == label_text(label) for answer, label in pairs) / len(y)


def free_name(stem: str, suffix: str) -> Path:
    """In the current folder, with a number if the name is taken."""
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for each in numbers if not (path := Path(f"{stem}{each}{suffix}")).exists())


def check_destination(out: Path, inputs: list[Path | None], what: str) -> None:
    """Fail before the work, not after it."""
    if out.is_dir():
        raise ValueError(f"cannot save {what} as {out}: that is a folder")
    if out.exists() and any(each and out.samefile(each) for each in inputs):
        raise ValueError(f"cannot save {what} as {out}: that would overwrite the data")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise ValueError(f"cannot save {what} as {out}: its folder is missing or read-only")
