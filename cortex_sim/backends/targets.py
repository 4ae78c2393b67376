"""What differs between brian2cuda and ``cpp_standalone``: the generator and the compiler."""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from cortex_sim import compiler
from cortex_sim.backends.active import overriding
from cortex_sim.backends.toolkit import CudaError, check_pair, find_gpu, find_toolkit
from cortex_sim.extras import require

_USUAL_ARCHITECTURE = "80"


@dataclass(frozen=True)
class Target:
    """How to make a standalone program."""

    generator: type[CPPStandaloneDevice]
    suffix: str
    """Of its source files."""
    command: tuple[str, ...]
    """Compiles and links."""
    libraries: tuple[str, ...]
    version: str
    """Of the compilers, for the cache."""
    least_room: int
    """See `room_for`."""
    settings: Callable[[], AbstractContextManager[Any]] = nullcontext
    """What the generator needs while it runs."""


def cuda(will_run: bool) -> Target:
    """Without `will_run`, there need be no GPU."""
    gpu = None
    with nullcontext() if will_run else suppress(CudaError):
        gpu = find_gpu()
    require("CUDA", "cuda", "brian2cuda")
    toolkit = find_toolkit()
    if gpu and will_run:
        check_pair(toolkit, gpu)
    default = gpu.architecture if gpu else _USUAL_ARCHITECTURE
    architecture = os.environ.get("CORTEX_SIM_CUDA_ARCH", default)
    if not re.fullmatch(r"\d{2,3}", architecture):
        raise CudaError(f"CORTEX_SIM_CUDA_ARCH must be digits, such as 90, not {architecture!r}")
    host = compiler.compiler_command()[0]
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        from brian2cuda.device import CUDAStandaloneDevice
        from brian2cuda.utils import gputools

    # No fused multiply-add, as on the CPU. No -march=native: a login node builds for others.
    flags = ["-std=c++17", f"-arch=sm_{architecture}", "-rdc=true", "-fmad=false", "-O1", "-w"]
    flags.append("--pre-include=thrust/pair.h,thrust/sequence.h")  # brian2cuda leaves them out
    # Last in the search, since a wheel's folder also holds the headers of another runtime.
    late = f'-Xcompiler=-idirafter,"{toolkit.curand_headers}"'
    # By its full path, for the same reason. pip's nvcc must be told where its own libraries are.
    curand = f'-Xlinker=--no-as-needed,"{toolkit.curand}",-rpath,"{toolkit.curand.parent}"'
    found = {"runtime_version": float(toolkit.major)}
    return Target(
        CUDAStandaloneDevice,
        ".cu",
        (str(toolkit.nvcc), "-ccbin", host, *flags, late),
        (f"-L{toolkit.nvcc.parents[1] / 'lib'}", curand),
        toolkit.version + compiler.call([host, "--version"]),
        least_room=1 << 14,  # about the threads that a GPU runs at once; not tuned on one
        settings=lambda: overriding(gputools._cuda_installation, found),
    )


def cpp(will_run: bool) -> Target:
    """The same way to a program, on the CPU. It lets a machine without a GPU check that way."""
    command = compiler.compiler_command()
    return Target(CPPStandaloneDevice, ".cpp", command, (), compiler.target(command), 128)


TARGETS = {"cuda": cuda, "cpp_standalone": cpp}
