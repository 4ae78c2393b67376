import os
import shlex
import sys
from pathlib import Path

import pytest

from cortex_sim.backends import CudaError, targets
from cortex_sim.backends.toolkit import Gpu, find_gpu, find_toolkit


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    """A folder laid out as a CUDA toolkit, whose programs run on the CPU."""
    home = tmp_path_factory.mktemp("emulator")
    for name in ("bin/nvcc", "include/curand_kernel.h", "lib/libcurand.so.10"):
        (home / name).parent.mkdir()
        (home / name).touch(0o755)
    script = shlex.join([sys.executable, str(Path(__file__).with_name("emulator") / "nvcc.py")])
    (home / "bin/nvcc").write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    return home


@pytest.fixture(params=["cpp_standalone", "emulated", "gpu"])
def backend(request, monkeypatch):
    """The name of each backend that runs standalone programs."""
    if request.param == "cpp_standalone":
        return request.param
    if request.param == "emulated":
        monkeypatch.setenv("CUDA_PATH", str(request.getfixturevalue("emulator")))
        monkeypatch.setattr(targets, "find_gpu", lambda: Gpu("emulator", "80", 13))
    else:
        try:
            find_gpu()
        except CudaError as error:
            pytest.skip(f"needs a GPU: {error}")
    return "cuda"


@pytest.fixture
def nvcc():
    try:
        return find_toolkit()
    except CudaError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Starts from an empty cache, and gives a function that counts its programs."""
    monkeypatch.setenv("CORTEX_SIM_CACHE", str(tmp_path / "cache"))
    return lambda: len(list((tmp_path / "cache").glob("programs/*/*.main")))
