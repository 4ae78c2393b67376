"""What the compiler's target can do, as far as the engine's C++ depends on it."""

import platform
import re
from dataclasses import dataclass
from functools import cache

from cortex_sim.compiler import compiler_command, target

LIBRARY_FUNCTIONS = (
    *("sin", "cos", "log", "pow"),
    *("tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "expm1", "log1p", "log10"),
)
"""The functions that come from the C library."""
_IN_OLD_GLIBC = LIBRARY_FUNCTIONS[:4]


@dataclass(frozen=True)
class Processor:
    """The target of the compiler.

    Attributes
    ----------
    lanes
        The number of 64-bit values in a vector.
    x86, clang
        Whether it is an x86-64 processor, and whether the compiler is Clang.
    fused
        Whether it multiplies and adds in one instruction.
    vector_functions
        The functions of which the C library has a vector form.
    """

    lanes: int
    x86: bool
    clang: bool
    fused: bool
    vector_functions: tuple[str, ...]


def processor() -> Processor:
    """Return the target of the present compiler and its flags."""
    return _described(target(compiler_command()))


@cache
def _described(definitions: str) -> Processor:
    macros = set(re.findall(r"#define (\w+)", definitions))
    x86, lanes = "__x86_64__" in macros, 2
    if {"__AVX2__", "__FMA__"} <= macros:
        lanes = 8 if {"__AVX512DQ__", "__AVX512BW__", "__AVX512VL__"} <= macros else 4
    library, version = platform.libc_ver()
    functions: tuple[str, ...] = ()
    if x86 and library == "glibc":
        has_all = tuple(map(int, version.split(".")[:2])) >= (2, 35)
        functions = LIBRARY_FUNCTIONS if has_all else _IN_OLD_GLIBC
    fused = not macros.isdisjoint(["__FMA__", "__ARM_FEATURE_FMA"])
    return Processor(lanes, x86, "__clang__" in macros, fused, functions)
