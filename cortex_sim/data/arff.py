"""Reads time series from Weka's ARFF format, flat or relational."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cortex_sim.data.labels import parse_labels
from cortex_sim.data.series import Dataset, gather, numbered_lines, only_numbers, stack_channels
from cortex_sim.data.table import ID_NAMES, LABEL_NAMES, Column, column_name, pick_column

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_CELL = re.compile(r"""\s*+('[^']*+'|"[^"]*+"|[^,]*+)\s*+,""")
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    name: str
    kind: str
    classes: set[str]


def parse_arff(text: str, label_column: Column = None) -> Dataset:
    """The series, and the class attribute's values unless there are none."""
    lines = numbered_lines(text, ("%",))
    attributes = _attributes(lines)
    label = _label(attributes, label_column)
    nested = [k for k, each in enumerate(attributes) if each.kind == "relational"]
    flat = [
        k
        for k, each in enumerate(attributes)
        if each.kind in _NUMERIC and k != label and column_name(each.name) not in ID_NAMES
    ]
    series, labels = {}, {}
    for number, line in lines:
        if line.lstrip().startswith("{"):
            raise ValueError(f"line {number} is sparse ARFF. Save the file with every value")
        cells = _cells(line)
        if len(cells) != len(attributes):
            raise ValueError(f"line {number} should have {len(attributes)} cells, not {len(cells)}")
        rows = [row.split(",") for k in nested for row in cells[k].split("\\n")]
        rows = rows or [[cells[k] for k in flat]]
        series[f"line {number}"] = stack_channels([only_numbers(row, number) for row in rows])
        if label is not None:
            labels[number] = cells[label]
    X = gather(list(series.values()), list(series))
    if label is None or set(labels.values()) == {"?"}:
        return X, None
    classes = attributes[label].classes
    for number, cell in labels.items():
        if cell in ("", "?"):
            raise ValueError(f"line {number} has no label")
        if classes and cell not in classes:
            raise ValueError(f"line {number} has the label {cell!r}, which the header lacks")
    if attributes[label].kind in ("numeric", "real") and label_column is None:
        return X, np.concatenate([only_numbers([cell], number) for number, cell in labels.items()])
    return X, parse_labels(list(labels.values()))


def _attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """Reads up to ``@data``. Those within a relational attribute are left out."""
    attributes, within = [], False
    for _, line in lines:
        key = line.split()[0].lower()
        if key == "@data":
            break
        within &= key != "@end"
        if not within and (match := _ATTRIBUTE.match(line)):
            name, kind = match[1].strip("'\""), match[2].strip()
            classes = set(_cells(kind[1:].rpartition("}")[0])) if kind[:1] == "{" else set()
            attributes.append(_Attribute(name, "".join(kind.lower().split()[:1]), classes))
            within = attributes[-1].kind == "relational"
    return attributes


def _label(attributes: list[_Attribute], choice: Column) -> int | None:
    if str(choice) == "0":
        return None
    named = pick_column(choice, [each.name for each in attributes], LABEL_NAMES, len(attributes))
    nominal = [k for k, each in enumerate(attributes) if each.classes]
    return nominal[-1] if named is None and nominal else named


def _cells(line: str) -> list[str]:
    """Cells may be in either kind of quotes, and be longer than the csv module allows."""
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")]
    return [cell[1:-1] if cell[:1] in "'\"" else cell.strip() for cell in _CELL.findall(line + ",")]
