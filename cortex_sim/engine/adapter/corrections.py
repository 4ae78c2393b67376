"""The changes that importing the engine makes to Brian2 itself, where it offers a device no hook."""

import sympy
from brian2.core.functions import exprel


def _only_at_zero(_: type, argument: sympy.Expr | None) -> sympy.Expr | None:
    return sympy.S.One if argument is not None and argument.is_zero else None


def keep_exprel_whole() -> None:
    """Stop SymPy from expanding ``exprel(u + 4.0)`` into the 0 / 0 that ``exprel`` exists to avoid.

    The engine's own methods do not use SymPy. But users' methods do, as does Brian2's generator
    of standalone code.
    """
    exprel.eval = classmethod(_only_at_zero)
