"""Reads the ``.ts`` format of aeon and sktime."""

import re

import numpy as np

from cortex_sim.data.labels import parse_labels
from cortex_sim.data.series import Dataset, gather, numbered_lines, only_numbers, stack_channels

_TIMESTAMPED = re.compile(r"\([^()]*,([^(),]*)\)")


def parse_ts(text: str) -> Dataset:
    """The series, and their class labels or regression targets if the header declares any."""
    lines = numbered_lines(text, ("#", "%"))
    header: dict[str, list[str]] = {}
    for _, line in lines:
        key, *words = line.split()
        if key.lower() == "@data":
            break
        header[key.lower()] = words

    def declared(key: str) -> bool:
        return [word.lower() for word in header.get(key, [])[:1]] == ["true"]

    classes = {word.casefold() for word in header.get("@classlabel", [])[1:]}
    labelled = declared("@classlabel") or declared("@targetlabel")
    length = "".join(header.get("@serieslength", [])) if declared("@equallength") else ""
    series, labels, numbers = [], [], []
    for number, line in lines:
        if labelled:
            line, colon, label = line.rpartition(":")
            labels.append(label := label.strip())
            if not (colon and label) or ("," in label and label.casefold() not in classes):
                raise ValueError(f"line {number} has no label after its last ':'")
            if classes and label.casefold() not in classes:
                raise ValueError(f"line {number} has the label {label!r}, which @classLabel lacks")
        if declared("@timestamps"):
            line = _TIMESTAMPED.sub(r"\1", line)
        series.append(
            stack_channels([only_numbers(part.split(","), number) for part in line.split(":")])
        )
        if length.isdecimal() and (found := series[-1].shape[1]) != int(length):
            raise ValueError(f"line {number} has {found} steps, but @seriesLength is {length}")
        numbers.append(number)
    X = gather(series, [f"line {number}" for number in numbers], padded=False)
    if declared("@targetlabel"):
        targets = zip(labels, numbers, strict=True)
        return X, np.concatenate([only_numbers([label], number) for label, number in targets])
    return X, parse_labels(labels) if labelled else None
