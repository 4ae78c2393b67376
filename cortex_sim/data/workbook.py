"""One sheet of an ``.xlsx`` workbook, as the tab-separated text that the other readers take."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import cache
from typing import Any

from cortex_sim.data.source import check_size, unpacked_size
from cortex_sim.data.table import option

MAX_ROWS = 1 << 20
"""Excel's own limit."""
MAX_CELLS = 50_000_000
"""Counting the empty ones that are to the left of others."""

_BREAKS = re.compile(r"\s*[\t\r\n\0]\s*")


def is_workbook(content: bytes) -> bool:
    """Whether `content` is a zip archive of a workbook's parts."""
    return content.startswith(b"PK") and b"xl/" in content


def sheet_text(content: bytes, choice: str | int | None, decimal: str | None) -> str:
    """A line for each row. A formula gives the value that was saved with it."""
    import openpyxl  # it reads row by row, so a stray cell far from the rest costs little

    def book(values: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), True, False, values, False)

    @cache
    def saved(title: str) -> list[tuple[Any, ...]]:
        return list(_rows(book(True)[title]))

    def written(cell: Any) -> str:
        if cell.data_type == "f":
            cell = saved(cell.parent.title)[cell.row - 1][cell.column - 1]
            if cell.value is None and cell.data_type != "str":
                raise ValueError(
                    f"the formula in {cell.coordinate} was saved without its value. Open the "
                    "workbook in a spreadsheet program, and save it again"
                )
        if isinstance(value := cell.value, float):
            return repr(value).replace(".", decimal or ".")
        return "" if value is None else _BREAKS.sub(" ", str(value))

    text = io.StringIO()
    try:
        check_size(unpacked_size(zipfile.ZipFile(io.BytesIO(content))))
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            rows = _rows(_choose(book(False).worksheets, choice))
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            writer.writerows([*map(written, row)] for row in rows)
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets any error of zip, XML or its own models through
        raise ValueError(f"it is damaged, cut short or not an .xlsx workbook ({error})") from None
    return text.getvalue()


def _choose(sheets: list[Any], choice: str | int | None) -> Any:
    if choice is None:
        filled = [each for each in sheets if each.sheet_state == "visible" and _has_values(each)]
        if len(filled) > 1:
            titles = [each.title for each in filled]
            raise ValueError(
                f"any of the sheets {titles} could be meant: give one {option('sheet')}"
            )
        if not filled:
            raise ValueError("it is empty")
        return filled[0]
    known = {str(number): each for number, each in enumerate(sheets, 1)}
    known |= {each.title.casefold(): each for each in sheets}
    if isinstance(choice, int) and 1 <= choice <= len(sheets):
        return sheets[choice - 1]
    if str(choice).casefold() not in known:
        raise ValueError(f"it has no sheet {choice!r}, only {[each.title for each in sheets]}")
    return known[str(choice).casefold()]


def _has_values(sheet: Any) -> bool:
    return any(cell.value is not None for row in _rows(sheet) for cell in row)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if (cells := cells + len(row)) > MAX_CELLS or number > MAX_ROWS:
            raise ValueError(f"it is past the limit of {MAX_CELLS:,} cells or {MAX_ROWS:,} rows")
        yield row
