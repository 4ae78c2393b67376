"""Class labels, as given to a classifier and as written in a file."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMERAL = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0+)?|-?[0-9][.,][0-9]+[eE]\+(0[0-9]|1[0-7])")


def encode_labels(y: Any, classes: Any = None) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels, or else `classes`, sorted, and each sample's position among them."""
    found, positions = _distinct(y)
    classes = found if classes is None else _distinct(classes)[0]
    if len(classes) < 2:
        has = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no samples"
        raise ValueError(f"training needs at least two classes, but the data has {has}")
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in places]:
        raise ValueError(
            f"the labels {unknown[:5]} are not among the classes {list(places)[:20]}. "
            "List every class in the first call, or call fit"
        )
    return classes, np.array([places[label] for label in found.tolist()], np.intp)[positions]


def _distinct(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    from sklearn.utils import column_or_1d  # slow to import

    if y is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    given, labels = np.asarray(y, dtype=object), np.asarray(y)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(
            f"expected one label for each sample, not an array of shape {labels.shape}"
        )
    for number, label in enumerate(given.flat):
        if label is None or (isinstance(label, float | np.floating) and np.isnan(label)):
            raise ValueError(f"the label of sample {number} is missing ({label})")
    if len({isinstance(label, str) for label in given.flat}) > 1:
        raise ValueError("the labels mix text and numbers")
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == np.round(labels))):
        raise ValueError("the labels are continuous; a classifier needs classes")
    return np.unique(column_or_1d(labels, warn=True), return_inverse=True)


def check_count(samples: int, labels: NDArray[Any]) -> None:
    """Refuse labels that do not pair up with the samples."""
    if len(labels) != samples:
        raise ValueError(f"there are {samples} samples but {len(labels)} labels")


def label_text(label: Any) -> str:
    """A label in the form in which those of two files are compared."""
    return unicodedata.normalize("NFC", str(label))


def parse_labels(cells: Sequence[str]) -> NDArray[Any]:
    """Integers if every cell is a whole number, such as 3, 3.0 or 3.0e+00, else the text itself."""
    composed: dict[str, str] = {}  # an accent may be stored with its letter, or after it
    alike = {k: composed.setdefault(label_text(k), k) for k in dict.fromkeys(cells)}
    cells, spellings = [alike[cell] for cell in cells], dict[str, str]()
    for cell in composed.values():
        if (other := spellings.setdefault(cell.casefold(), cell)) != cell:
            raise ValueError(
                f"the labels {other!r} and {cell!r} differ only in letter case. Spell them "
                "alike if they are one class, or rename one if they are two"
            )
    if all(map(_NUMERAL.fullmatch, spellings)):
        numbers = {cell: Decimal(cell.replace(",", ".")) for cell in spellings.values()}
        if all(number % 1 == 0 for number in numbers.values()):
            return np.array([int(numbers[cell]) for cell in cells])
    return np.array(cells, dtype=object)
