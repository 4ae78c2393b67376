"""Finds the CUDA compiler, cuRAND, the driver and the GPU, or says which is missing."""

import ctypes
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from cortex_sim.compiler import call

SUPPORTED = (12, 13)
_INSTALL = 'pip install ".[cuda]" in a clone'
_NO_DEVICE, _MAJOR, _MINOR = 100, 75, 76  # from cuda.h


class CudaError(OSError):
    """CUDA cannot be used here."""


@dataclass(frozen=True)
class Toolkit:
    """The compiler, and the cuRAND that programs link."""

    nvcc: Path
    version: str
    curand_headers: Path
    curand: Path

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])


@dataclass(frozen=True)
class Gpu:
    """The first card that ``CUDA_VISIBLE_DEVICES`` leaves."""

    name: str
    architecture: str
    """Its compute capability, such as "90"."""
    driver: int
    """The newest major version of CUDA that its driver runs."""


def find_toolkit() -> Toolkit:
    """That of ``CUDA_PATH`` or ``CUDA_HOME``, on the ``PATH``, in its usual place, or pip's."""
    named = [Path(each) for name in ("CUDA_PATH", "CUDA_HOME") if (each := os.environ.get(name))]
    wheels = [Path(each, "nvidia", part) for each in sys.path for part in ("cu13", "curand")]
    on_path = [Path(each).resolve().parents[1] for each in [shutil.which("nvcc")] if each]
    homes = [*named, *on_path, Path("/usr/local/cuda"), *wheels]
    if not (nvcc := _first(homes, "bin/nvcc")):
        raise CudaError(f"no nvcc: install CUDA 12 or 13 and set CUDA_PATH, or {_INSTALL}")
    found = re.search(r"\bV(\d+)[.\d]+", call([str(nvcc), "--version"]))
    if not found or int(found[1]) not in SUPPORTED:
        raise CudaError(
            f"{nvcc} is {found[0] if found else 'of no known version'}, not CUDA 12 or 13: "
            "set CUDA_PATH to one of those"
        )
    homes.insert(0, nvcc.parents[1])
    header = _first(homes, "include/curand_kernel.h")
    library = _first(homes, "lib*/libcurand.so.10") or _first(homes, "lib/*/libcurand.so.10")
    if not (header and library):
        raise CudaError(f"{nvcc} comes without cuRAND: {_INSTALL}")
    return Toolkit(nvcc, found[0][1:], header.parent, library)


def find_gpu() -> Gpu:
    """Asks the driver, which takes a moment."""
    remedy = "Use the backend 'cpu', or --build-only to compile for another machine"
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise CudaError(f"no NVIDIA driver (libcuda.so.1), so no GPU. {remedy}") from None
    card, version, major, minor = (ctypes.c_int() for _ in range(4))
    status = driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(card), 0)
    if status == _NO_DEVICE:
        raise CudaError(f"the NVIDIA driver finds no GPU: check CUDA_VISIBLE_DEVICES. {remedy}")
    if status:
        raise CudaError(f"the NVIDIA driver gives error {status}: check nvidia-smi. {remedy}")
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetName(name := ctypes.create_string_buffer(256), len(name), card)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, card)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, card)
    return Gpu(name.value.decode(), f"{major.value}{minor.value}", version.value // 1000)


def check_pair(toolkit: Toolkit, gpu: Gpu) -> None:
    """Refuse a compiler whose programs the card or its driver cannot run."""
    if gpu.driver < toolkit.major:
        raise CudaError(
            f"the driver runs CUDA {gpu.driver} at most, but {toolkit.nvcc} is {toolkit.version}: "
            "update the driver, or set CUDA_PATH to an older toolkit"
        )
    if toolkit.major >= 13 and int(gpu.architecture) < 75:
        raise CudaError(f"CUDA 13 no longer compiles for the {gpu.name}: set CUDA_PATH to CUDA 12")


def _first(homes: list[Path], pattern: str) -> Path | None:
    return next((path.absolute() for home in homes for path in home.glob(pattern)), None)
