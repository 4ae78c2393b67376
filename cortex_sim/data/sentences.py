"""Finds the sentences and the labels in delimited text."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from cortex_sim.data.table import Row, split_rows

_TEXT_NAMES = {"text", "sentence", "review", "message", "comment", "content", "phrase", "tweet"}
_LABEL_NAMES = {"label", "class", "sentiment", "category", "target", "polarity", "y"}
_DELIMITERS = "\t;,|"
_HEADER_WITHIN = 20
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?|nan|\?", re.IGNORECASE)

Column = str | int | None


@dataclass(frozen=True)
class _Layout:
    rows: list[Row]
    width: int
    text: int
    label: int | None


def parse_sentences(
    text: str, text_column: Column = None, label_column: Column = None
) -> tuple[list[str], list[str] | None]:
    """The sentences, and their labels unless the text has none."""
    if not text.strip():
        raise ValueError("it is empty")
    for delimiter in _DELIMITERS:
        if delimiter in text and (
            layout := _layout(split_rows(text, delimiter), delimiter, text_column, label_column)
        ):
            sentences, labels = _extract(layout, delimiter)
            break
    else:
        if label_column is not None:
            raise ValueError(f"it has no column {label_column!r}")
        sentences, labels = [row.cells[0].strip() for row in split_rows(text, "\0")], None
        if sentences and _name(sentences[0]) in _TEXT_NAMES | {_name(str(text_column))}:
            del sentences[0]
    if not sentences:
        raise ValueError("it has a header but no sentences")
    if not any(map(_is_prose, sentences)):
        raise ValueError("it holds numbers, not sentences")
    return sentences, labels


def _layout(
    rows: list[Row], delimiter: str, text_column: Column, label_column: Column
) -> _Layout | None:
    """The roles of the columns, or None if `delimiter` only occurs within sentences."""
    wanted = {_name(each) for each in (text_column, label_column) if isinstance(each, str)}
    header, rows = _split_header(rows, wanted)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not header and (2 * widths.total() <= len(rows) * (delimiter != "\t")):
        return None
    # Unquoted delimiters in sentences make rows longer, and missing labels make them shorter.
    common = [width for width, count in widths.items() if 10 * count >= widths.total()]
    width = len(header) or min(common or widths)
    columns = [
        [row.cells[k].strip() for row in rows if len(row.cells) == width] for k in range(width)
    ]

    text = _pick(text_column, header, _TEXT_NAMES, width)
    label = _pick(label_column, header, _LABEL_NAMES, width)
    if text is None:
        others = (k for k in range(width) if k != label)
        text = max(others, key=lambda k: sum(map(len, filter(_is_prose, set(columns[k])))))
    if label is None:
        others_named = header and _name(header[1 - text if width == 2 else text]) in {
            "id",
            "index",
            "",
        }
        candidates = [k for k in range(width) if k != text and any(columns[k])]
        if others_named or width > 2:
            candidates = [k for k in candidates if len(set(columns[k])) < len(columns[k])]
        if not header and delimiter != "\t":
            candidates = [k for k in candidates if _looks_like_labels(columns[k])]
            if not candidates:
                return None
        if len(candidates) > 1 and any(map(_is_prose, columns[text])):
            numbers = ", ".join(str(k + 1) for k in candidates[:10])
            raise ValueError(
                f"any of columns {numbers} could hold the labels: give the label column"
            )
        label = candidates[0] if candidates else None
    if not header and label is not None and _starts_with_header(columns[text], columns[label]):
        rows = rows[next(k for k, row in enumerate(rows) if len(row.cells) == width) + 1 :]
    return _Layout(rows, width, text, label)


def _split_header(rows: list[Row], wanted: set[str]) -> tuple[list[str], list[Row]]:
    """The header, if its names are known, and the rows below it and below any title."""
    start = next((k for k, row in enumerate(rows[:_HEADER_WITHIN]) if _filled(row) > 1), 0)
    for number, row in enumerate(rows[:_HEADER_WITHIN]):
        names = [_name(cell) for cell in row.cells]
        known = set(names) & (_TEXT_NAMES | _LABEL_NAMES | wanted)
        below = rows[number + 1 :]
        if len(names) < 2 or not known or max(len(name.split()) for name in names) > 3:
            continue
        # One known name is not enough if it recurs: it is then a label, such as "comment".
        if len(known) > 1 or (
            number == start and not any(known & set(map(_name, each.cells)) for each in below)
        ):
            return row.cells, [each for each in below if each.cells != row.cells]
    return [], rows[start:]


def _pick(choice: Column, header: list[str], usual: set[str], width: int) -> int | None:
    names = [_name(cell) for cell in header]
    if choice is None:
        found = [k for k, name in enumerate(names) if name in usual]
        if len(found) > 1:
            options = " or ".join(repr(header[k]) for k in found)
            raise ValueError(f"either {options} could be meant: give the text or label column")
        return found[0] if found else None
    if isinstance(choice, str) and _name(choice) in names:
        return names.index(_name(choice))
    if str(choice).isdecimal() and 1 <= int(choice) <= width:
        return int(choice) - 1
    raise ValueError(f"it has no column {choice!r}; its columns are {header or f'1 to {width}'}")


def _extract(layout: _Layout, delimiter: str) -> tuple[list[str], list[str] | None]:
    text, label = layout.text, layout.label
    whole = (row.cells for row in layout.rows if len(row.cells) == layout.width)
    known = {cells[label].strip() for cells in whole} if label is not None else set()
    sentences, labels = [], []
    for line, cells in layout.rows:
        if (extra := len(cells) - layout.width) > 0:
            cells = [
                *cells[:text],
                delimiter.join(cells[text : text + extra + 1]),
                *cells[text + extra + 1 :],
            ]
        cells = [cell.strip() for cell in cells] + [""] * -extra
        sentences.append(cells[text])
        if label is not None:
            labels.append(cells[label])
            if cells[label].casefold() in ("", "nan"):
                raise ValueError(f"line {line} has no label")
            if extra > 0 and cells[label] not in known:
                raise ValueError(
                    f"line {line} has {layout.width + extra} cells, not {layout.width}. "
                    f"Put quotes around a sentence that holds {delimiter!r}"
                )
    return sentences, labels if label is not None else None


def _starts_with_header(sentences: list[str], labels: list[str]) -> bool:
    """Whether the first row is a header with unknown names: its label is unlike all the others."""
    rest = Counter(labels[1:])
    if not rest or labels[0] in rest or _NUMBER.fullmatch(labels[0]):
        return False
    return all(map(_NUMBER.fullmatch, rest)) or (
        min(rest.values()) > 1 and len(sentences[0].split()) < 3
    )


def _looks_like_labels(cells: Collection[str]) -> bool:
    distinct = set(list(cells)[1:])  # the first may be a header
    return 2 * len(distinct) <= len(cells) > 2 or all(map(_NUMBER.fullmatch, distinct or cells))


def _is_prose(cell: str) -> bool:
    return any(not _NUMBER.fullmatch(part) for part in re.split(r"[\s;,|]+", cell) if part)


def _name(cell: str) -> str:
    name = cell.strip().casefold()
    singular = name.removesuffix("s")
    return singular if singular in _TEXT_NAMES | _LABEL_NAMES else name


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
