"""Turns C++ source into a loaded library or a program, through a disk cache."""

import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

# No -ffast-math: NaN and infinity must survive. No contraction: a fused multiply-add would make
# results depend on the CPU.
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
    "-fvisibility=hidden",
    "-w",
    "-pipe",
    *(["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []),
)


class CompilerError(OSError):
    """The C++ compiler is missing or rejected the generated code."""


def cache_folder() -> Path:
    """Where compiled code is kept: ``$CORTEX_SIM_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("CORTEX_SIM_CACHE") or user_cache_path("cortex_sim"))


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


@cache
def _load(
    entry: Path, command: tuple[str, ...], source: str, options: tuple[str, ...]
) -> ctypes.CDLL:
    def make(built: Path) -> None:
        (code := built.with_name("source.cpp")).write_text(source, encoding="utf-8")
        code = code.replace(entry / code.name)
        vector_maths = ["-fveclib=libmvec"] if _wants_veclib(target(command)) else []
        call([*command, *vector_maths, "-shared", str(code), "-o", str(built), *options])

    return ctypes.CDLL(str(cached(entry, ".so", make)))


def cached(entry: Path, suffix: str, make: Callable[[Path], None]) -> Path:
    """The file in the cache's folder `entry`. If there is none, `make` writes the path it gets.

    The file is named after its own checksum and arrives by a rename, so a reader never takes
    one that is damaged or still being written.
    """
    for path in entry.glob(f"*{suffix}"):
        if path.stem == digest(path.read_bytes()):
            return path
    entry.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.absolute()) as scratch:
        make(built := Path(scratch, "built"))
        return built.replace(entry / f"{digest(built.read_bytes())}{suffix}")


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


def digest(content: bytes) -> str:
    """A checksum that can name a file."""
    return hashlib.sha256(content).hexdigest()[:32]
