"""The checks that every model makes of its parameters."""

import math
from collections.abc import Iterable
from dataclasses import MISSING, field, fields
from difflib import get_close_matches
from typing import Any, ClassVar, Self

import numpy as np
from brian2 import get_dimensions, have_same_dimensions


def default(value: Any) -> Any:
    """A dataclass's default that has a unit."""
    return field(default_factory=value.copy)


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`."""
    known = {each.lower(): each for each in choices}
    close = get_close_matches(str(name).lower(), known, 1, 0.5)
    hint = f" Did you mean {known[close[0]]!r}?" if close else ""
    return f"there is no {kind} {name!r}.{hint} The choices are {', '.join(known.values())}"


def check_like(name: str, value: Any, example: Any, positive: bool = False) -> None:
    """Refuse a `value` that is not one number with the unit of `example`."""
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "fiu" or math.isnan(number):
        raise TypeError(f"{name} must be one number, such as {example}, not {value!r}")
    if not have_same_dimensions(value, example):
        if get_dimensions(example).is_dimensionless:
            raise ValueError(f"{name} has no unit, as in {example}, but is {value!r}")
        unit = example.get_best_unit()
        hint = f". Did you mean {value} * {unit!r}?" if have_same_dimensions(value, 1) else ""
        raise ValueError(f"{name} needs a unit like that of {example!r}, but is {value!r}{hint}")
    if positive and not number > 0:
        raise ValueError(f"{name} must be above 0, but is {value!r}")


class Parameters:
    """The base of a frozen dataclass. Each field must have the unit of its default."""

    _POSITIVE: ClassVar[tuple[str, ...]] = ()
    _NOT_NEGATIVE: ClassVar[tuple[str, ...]] = ()
    _OPTIONAL: ClassVar[dict[str, Any]] = {}
    """An example of each field whose default is None."""
    TYPES: ClassVar[dict[str, dict[str, Any]]] = {}
    """The named sets of parameters, for `of`."""

    def __new__(cls, *_: Any, **given: Any) -> Self:
        names = [each.name for each in fields(cls)]  # type: ignore[arg-type]
        for name in given.keys() - names:
            raise TypeError(unknown(f"{cls.__name__} parameter", name, names))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for each in fields(self):  # type: ignore[arg-type]
            name, value = each.name, getattr(self, each.name)
            example = each.default if each.default_factory is MISSING else each.default_factory()
            if isinstance(example, str) or (example is None and value is None):
                continue
            example = self._OPTIONAL.get(name, example)
            check_like(name, value, example, name in self._POSITIVE)
            if name in self._NOT_NEGATIVE and float(value) < 0:
                raise ValueError(f"{name} must not be negative, but is {value!r}")

    @classmethod
    def of(cls, name: str, **changes: Any) -> Self:
        """One of `TYPES`, such as "fast spiking", with any `changes`."""
        key = " ".join(name.lower().replace("_", " ").replace("-", " ").split())
        if key not in cls.TYPES:
            raise ValueError(unknown(f"{cls.__name__} type", name, cls.TYPES))
        return cls(**cls.TYPES[key] | changes)
