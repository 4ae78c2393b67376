"""The report of ``device.explain``."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Text(str):
    """Text that a notebook or a console shows as it is, and not in quotes."""

    def __repr__(self) -> str:
        return str(self)


class Part(NamedTuple):
    """An entry of the step loop: its tasks, the notes on its loops, and its line of C++, if any."""

    tasks: tuple[int, ...]
    notes: Sequence[str]
    line: int | None


@dataclass(frozen=True)
class Explanation:
    """How a network was compiled. It keeps none of the network's arrays alive.

    Attributes
    ----------
    names, notes
        For each task, the name of its object and the passes' notes. In a note, a number in braces
        stands for the name of that task.
    path, without
        The file with the C++, and the passes that were switched off.
    """

    names: Sequence[str]
    notes: Mapping[int, Sequence[str]]
    parts: Sequence[Part]
    path: Path
    without: Collection[str]

    def text(self) -> Text:
        """Return, for each object in the order of a step, how it runs and why."""
        names = self.names
        lines: dict[str, list[str]] = {name: [] for name in names}
        places: dict[str, list[str]] = {}
        for task, notes in self.notes.items():
            lines[names[task]] += [note.format(*names) for note in notes]
        for part in self.parts:
            first, *others = dict.fromkeys(names[task] for task in part.tasks)
            if part.line is None:
                lines[first].append("runs in Python, for which the compiled loop stops")
                continue
            if others:
                lines[first].append(f"fused with {', '.join(others)}")
            lines[first] += part.notes
            for name in others:
                lines[name].append(f"fused into {first}")
            for name in (first, *others):
                places.setdefault(name, []).append(str(part.line))

        report = [f"The C++ is in {self.path}"]
        if self.without:
            report.append(f"Switched off: {', '.join(sorted(self.without))}")
        for name, notes in lines.items():
            where = f" (C++ from line {' and '.join(places[name])})" if name in places else ""
            report += ["", name + where, *(f"    {note}" for note in dict.fromkeys(notes))]
        return Text("\n".join(report))
