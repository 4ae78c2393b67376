"""Finds the sentences and the labels in delimited text."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass

from cortex_sim.data.table import (
    DELIMITERS,
    ID_NAMES,
    LABEL_NAMES,
    NUMBER,
    TEXT_NAMES,
    Column,
    Row,
    column_name,
    doubt_about_labels,
    pick_column,
    split_line,
    split_rows,
)

_HEADER_WITHIN = 20  # rows
_LONGEST_NAME = 3  # words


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
    top = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    for delimiter in sorted(DELIMITERS, key=lambda each: not _divides_header(top, each)):
        if delimiter in text and (layout := _layout(text, delimiter, text_column, label_column)):
            sentences, labels = _extract(layout, delimiter)
            break
    else:
        if label_column is not None:
            raise ValueError(f"it has no column {label_column!r}")
        sentences, labels = [row.cells[0].strip() for row in split_rows(text, "\0")], None
        if sentences and column_name(sentences[0]) in TEXT_NAMES | {column_name(str(text_column))}:
            del sentences[0]
    if not sentences:
        raise ValueError("it has a header but no sentences")
    if not any(map(_is_prose, sentences)):
        raise ValueError("it holds no sentences, only numbers or empty cells")
    return sentences, labels


def _divides_header(lines: list[str], delimiter: str) -> bool:
    """That settles the delimiter, though every sentence may hold another."""
    rows = (set(map(column_name, split_line(line.strip(), delimiter))) for line in lines)
    return any(names & TEXT_NAMES and names & LABEL_NAMES for names in rows)


def _layout(text: str, delimiter: str, text_column: Column, label_column: Column) -> _Layout | None:
    """The roles of the columns, or None if `delimiter` only occurs within sentences."""
    every = split_rows(text, delimiter)
    wanted = {column_name(each) for each in (text_column, label_column) if isinstance(each, str)}
    header, rows = _split_header(every, wanted)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not header and (not widths or 2 * widths.total() < len(every)):
        return None
    # Unquoted delimiters in sentences make rows longer, and missing labels make them shorter.
    common = [width for width, count in widths.items() if 10 * count >= widths.total()]
    width = len(header) or min(common or widths)
    whole = [row for row in rows if len(row.cells) == width]
    columns = [[row.cells[k].strip() for row in whole] for k in range(width)]

    sentence = pick_column(text_column, header, TEXT_NAMES, width)
    label = pick_column(label_column, header, LABEL_NAMES, width)
    if sentence is None:
        others = (k for k in range(width) if k != label)
        sentence = max(others, key=lambda k: _variety(columns[k]))
    if label is None:
        unsure = not header and delimiter != "\t"
        label = _guess_label(columns, sentence, header, unsure)
        if label is None and unsure:
            return None
    if not header and label is not None and _starts_with_header(columns[sentence], columns[label]):
        rows = [row for row in rows if row.line > whole[0].line]
    elif not header and rows[0] is not every[0]:
        warnings.warn(f"the text above line {rows[0].line} was taken for a title", stacklevel=4)
    return _Layout(rows, width, sentence, label)


def _split_header(rows: list[Row], wanted: set[str]) -> tuple[list[str], list[Row]]:
    """The header, if its names are known, and the rows below it and below any title."""
    start = next((k for k, row in enumerate(rows[:_HEADER_WITHIN]) if len(row.cells) > 1), 0)
    names = TEXT_NAMES | LABEL_NAMES | wanted
    known = [names.intersection(map(column_name, row.cells)) for row in rows[:_HEADER_WITHIN]]
    place = next((k for k, found in enumerate(known) if len(found) > 1), start)
    if not rows or not known[place] or len(header := rows[place].cells) < 2:
        return [], rows[start:]
    below = [row for row in rows[place + 1 :] if row.cells != header]
    # One known name is not enough beside a sentence or if it recurs: "comment" can be a label.
    if len(known[place]) == 1 and (
        max(len(cell.split()) for cell in header) > _LONGEST_NAME
        or any(known[place].intersection(map(column_name, row.cells)) for row in below)
    ):
        return [], rows[start:]
    return header, below


def _guess_label(
    columns: list[list[str]], sentence: int, header: list[str], unsure: bool
) -> int | None:
    """The one column that can hold labels. If `unsure`, it might be the end of the sentences."""

    def plausible(k: int) -> bool:
        cells, distinct = columns[k], set(columns[k][1:])  # the first may be a header
        if header and column_name(header[k]) in ID_NAMES:
            return False
        if len(columns) > 2 and len(set(cells)) == len(cells):
            return False
        repeats = len(cells) > 2 and 2 * len(distinct) <= len(cells)
        return not unsure or repeats or all(map(NUMBER.fullmatch, distinct or cells))

    found = [k for k, cells in enumerate(columns) if k != sentence and any(cells) and plausible(k)]
    if len(found) > 1 and any(map(_is_prose, columns[sentence])):
        raise doubt_about_labels(found)
    return found[0] if found else None


def _starts_with_header(sentences: list[str], labels: list[str]) -> bool:
    """Whether the first row is a header with unknown names: its label is unlike all the others."""
    rest = Counter(labels[1:])
    if not rest or not labels[0] or labels[0] in rest or NUMBER.fullmatch(labels[0]):
        return False
    unlike = all(map(NUMBER.fullmatch, rest)) or min(rest.values()) > 1
    return unlike and len(sentences[0].split()) <= _LONGEST_NAME


def _extract(layout: _Layout, delimiter: str) -> tuple[list[str], list[str] | None]:
    text, label = layout.text, layout.label
    whole = (row.cells for row in layout.rows if len(row.cells) == layout.width)
    known = {cells[label].strip() for cells in whole} if label is not None else set()
    sentences, labels = [], []
    for line, cells in layout.rows:
        if (extra := len(cells) - layout.width) > 0:
            end = text + extra + 1
            cells = [*cells[:text], delimiter.join(cells[text:end]), *cells[end:]]
        cells = [cell.strip() for cell in cells] + [""] * -extra
        sentences.append(cells[text])
        if label is not None:
            labels.append(cells[label])
            if cells[label].casefold() in ("", "nan"):
                raise ValueError(f"line {line} has no label")
            if extra and cells[label] not in known:
                cause = f"line {line} should have {layout.width} cells, not {layout.width + extra}"
                hint = f". Put quotes around a sentence that holds {delimiter!r}"
                raise ValueError(cause + hint if extra > 0 else cause)
    return sentences, labels if label is not None else None


def _variety(cells: list[str]) -> int:
    """Large for sentences, which are longer than identifiers and more varied than labels."""
    prose = list(filter(_is_prose, set(cells)))
    return len(prose) * sum(map(len, prose))


def _is_prose(cell: str) -> bool:
    return any(not NUMBER.fullmatch(part) for part in re.split(r"[\s;,|]+", cell) if part)
