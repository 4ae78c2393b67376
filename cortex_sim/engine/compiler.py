"""Turns C++ source into a loaded library, through a disk cache."""

import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

# No -ffast-math: NaN and infinity must survive. No contraction: a fused multiply-add would make
# results depend on the CPU.
FLAGS = (
    "-std=c++17",
    "-O3",
    "-march=native",
    "-fPIC",
    "-fopenmp-simd",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
    "-fvisibility=hidden",
    "-w",
    *(["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []),
)


class CompilerError(OSError):
    """The C++ compiler is missing or rejected the generated code."""


def cache_folder() -> Path:
    """Where compiled code is kept: ``$CORTEX_SIM_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("CORTEX_SIM_CACHE") or user_cache_path("cortex_sim"))


def compiler_command() -> tuple[str, ...]:
    """The compiler and its flags."""
    return (*shlex.split(os.environ.get("CXX") or "c++"), *FLAGS)


def load_library(source: str, options: tuple[str, ...] = ()) -> ctypes.CDLL:
    """Compile `source` unless the cache holds it, and load it into this process.

    An entry is named after its own checksum and arrives by a rename, so a reader never loads
    a file that is damaged or still being written.
    """
    command = compiler_command()
    key = _digest(repr((_target(command), command, options, source)).encode())
    entry = cache_folder() / "code" / key
    for path in entry.glob("*.so"):
        if path.stem == _digest(path.read_bytes()):
            return ctypes.CDLL(str(path))
    entry.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry) as scratch:
        code, built = Path(scratch, "network.cpp"), Path(scratch, "network.so")
        code.write_text(source, encoding="utf-8")
        code = code.replace(entry / code.name)
        _call([*command, "-shared", str(code), "-o", str(built), *options])
        path = built.replace(entry / f"{_digest(built.read_bytes())}.so")
    return ctypes.CDLL(str(path))


@cache
def _target(command: tuple[str, ...]) -> str:
    """The predefined macros, which name the compiler's version and this CPU's instructions."""
    return "".join(sorted(_call([*command, "-dM", "-E", "-x", "c++", os.devnull]).splitlines()))


def _call(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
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


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
