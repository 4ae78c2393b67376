"""Turns C++ source into a loaded library or a program, through a disk cache."""

import ctypes
import os
import platform
import shlex
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cortex_sim.cache import cache_folder, cached, digest

# No -ffast-math: NaN and infinity must survive. No contraction: a fused multiply-add would make
# results depend on the CPU. Integers wrap, as NumPy's do.
FLAGS = (
    "-std=c++17",
    "-O2",
    "-ftree-vectorize",
    "-march=native",
    "-fPIC",
    "-fopenmp-simd",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
    "-fwrapv",
    "-fvisibility=hidden",
    "-w",
    "-pipe",
    *(["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []),
)
_SOURCE = "source.cpp"


class CompilerError(OSError):
    """The C++ compiler is missing or rejected the generated code, or that code cannot be loaded."""


def compiler_command() -> tuple[str, ...]:
    """The compiler (``$CXX``) and its flags, to which ``$CXXFLAGS`` adds."""
    compiler, extra = (shlex.split(os.environ.get(name, "")) for name in ("CXX", "CXXFLAGS"))
    return (*(compiler or ["c++"]), *FLAGS, *extra)


def require_compiler() -> None:
    """Raise `CompilerError` now, before Brian2 can wrap it in an error of its own."""
    target(compiler_command())


def load_library(
    kind: str, source: str, options: tuple[str, ...] = (), users_files: bool = False
) -> ctypes.CDLL:
    """Compile `source` unless the cache holds it, and load it into this process.

    `users_files` says that `source` or `options` refer to C++ files that may have been edited,
    whose text then joins the key.
    """
    command = compiler_command()
    files = call([*command, "-E", *options, "-x", "c++", "-"], source) if users_files else ""
    key = digest(repr((target(command), command, options, source, files)).encode())
    return _load(cache_folder() / kind / key, command, source, options)


def source_file(library: ctypes.CDLL) -> Path:
    """Return the file with the C++ of a library from `load_library`."""
    return Path(library._name).with_name(_SOURCE)


@cache
def _load(
    entry: Path, command: tuple[str, ...], source: str, options: tuple[str, ...]
) -> ctypes.CDLL:
    def make(built: Path) -> None:
        (code := built.with_name(_SOURCE)).write_text(source, encoding="utf-8")
        code = code.replace(entry / code.name)
        vector_maths = ["-fveclib=libmvec"] if _wants_veclib(target(command)) else []
        call([*command, *vector_maths, "-shared", str(code), "-o", str(built), *options])

    path = cached(entry, ".so", make)
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        cause = str(error)
        if os.statvfs(path).f_flag & getattr(os, "ST_NOEXEC", 0):
            cause = "it is on a noexec mount. Set CORTEX_SIM_CACHE to a folder that is not"
        raise CompilerError(
            f"cannot load code from the cache {entry.parents[1]}: {cause}"
        ) from None


@cache
def target(command: tuple[str, ...]) -> str:
    """The predefined macros, which name the compiler's version and this CPU's instructions."""
    return "".join(sorted(call([*command, "-dM", "-E", "-x", "c++", os.devnull]).splitlines()))


def _wants_veclib(macros: str) -> bool:
    """Whether this is Clang, which must be told of glibc's vector maths. GCC reads maths.h."""
    return "__clang__" in macros and "__x86_64__" in macros and platform.libc_ver()[0] == "glibc"


def call(command: Sequence[str], source: str = "", folder: Path | None = None) -> str:
    """A compiler's output. If it fails, `CompilerError` gives its first error."""
    try:
        done = subprocess.run(
            command, input=source, cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise CompilerError(
            f"no C++ compiler: cannot run '{command[0]}' ({error.strerror}). "
            "Install g++ or clang++, or name one in the CXX environment variable"
        ) from None
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line), lines[0])
        failure = CompilerError(f"the C++ compiler '{command[0]}' failed: {cause}")
        failure.add_note(done.stderr)
        raise failure
    return done.stdout
