"""How a table of numbers is written: its delimiter, and its marks for decimals and thousands."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Self

from cortex_sim.data.series import numbered_lines
from cortex_sim.data.table import DELIMITERS, NUMBER, option, split_line

SAMPLE = 60
"""The lines by which a file's layout is judged."""

_OTHER = {",": ".", ".": ","}
_GROUPED = {
    mark: re.compile(
        rf"\s*[-+\N{{MINUS SIGN}}]?[1-9][0-9]{{0,2}}([{mark} '\u2019\xa0\u202f][0-9]{{3}})+"
        rf"([{other}][0-9]+)?\s*"
    )
    for mark, other in _OTHER.items()
}
"""A number with thousands, by their mark. Spaces and apostrophes may stand for either."""
_NO_GAPS = str.maketrans("", "", " '\u2019\xa0\u202f")


@dataclass(frozen=True)
class Dialect:
    """A mark is taken for thousands only where the file proves it, or the user says so."""

    delimiter: str
    decimal_commas: bool = False
    thousands: str | None = None

    @classmethod
    def of(cls, text: str, decimal: str | None = None) -> Self:
        """Judged below any title and header. `decimal` is the user's word on that mark."""
        lines = first_lines(text)
        lines = lines[len(lines) // 2 :]
        plain = max((cls(each) for each in [*DELIMITERS, " "]), key=lambda each: each._fit(lines))
        cells = {cell.strip() for line in lines for cell in plain.split(line)}
        numbers = sorted(filter(_is_number, cells))
        if decimal is None and (proofs := [each for each in numbers if not NUMBER.fullmatch(each)]):
            fitting = [m for m, form in _GROUPED.items() if all(map(form.fullmatch, proofs))]
            usual = "," if any("," in each for each in numbers) else "."
            decimal = _OTHER[fitting[0]] if len(fitting) == 1 else usual
        if decimal is not None:
            return cls(plain.delimiter, decimal == ",", _OTHER[decimal])
        seen = {mark: any(mark in each for each in numbers) for mark in _OTHER}
        hundreds = any(len(each) == 3 and each.isdecimal() for each in numbers)
        for mark, other in _OTHER.items():
            if seen[other] or (hundreds if plain.delimiter == ";" else mark == ","):
                _refuse_if_like_thousands(mark, numbers)
        return cls(plain.delimiter, seen[","])

    def split(self, line: str) -> list[str]:
        """The cells of one line."""
        return line.split() if self.delimiter == " " else split_line(line, self.delimiter)

    def numerals(self, cells: list[str]) -> list[str]:
        """The cells as Python writes numbers."""
        if mark := self.thousands:
            grouped = _GROUPED[mark].fullmatch
            cells = [k.translate(_NO_GAPS).replace(mark, "") if grouped(k) else k for k in cells]
        if not self.decimal_commas and self.delimiter != ";":
            return cells
        if "." in (joined := "\0".join(cells)) and self.decimal_commas and not self.thousands:
            _refuse_if_like_thousands(".", [k for k in cells if NUMBER.fullmatch(k.strip())])
        return joined.replace(",", ".").split("\0")

    def _fit(self, lines: list[str]) -> float:
        rows = [cells for cells in map(self.split, lines) if len(cells) > 1]
        cells = [cell.strip() for row in rows for cell in row[:50] if cell.strip()]
        # Split at its commas, "1 200,5 300,5" would seem to hold thousands, so those count less.
        score = sum(1 if NUMBER.fullmatch(each) else 0.9 * _is_number(each) for each in cells)
        return len(rows) * score / max(len(cells), 1)


def first_lines(text: str) -> list[str]:
    """`SAMPLE` of them, without the blank ones."""
    return [line for _, line in islice(numbered_lines(text[: 1 << 24]), SAMPLE)]


def _is_number(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (NUMBER, *_GROUPED.values()))


def _refuse_if_like_thousands(mark: str, numbers: list[str]) -> None:
    marked = [each for each in numbers if mark in each]
    if marked and all(map(_GROUPED[mark].fullmatch, marked)):
        raise ValueError(
            f"the {mark!r} in {marked[0].strip()!r} could mark decimals or thousands: give the "
            f"mark for decimals {option('decimal')}"
        )
