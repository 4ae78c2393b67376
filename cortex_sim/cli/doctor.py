"""``cortex-sim doctor``."""

import secrets
import shutil
from collections.abc import Callable
from importlib.metadata import version

import typer

from cortex_sim.cli.common import AsJson, report


def doctor(as_json: AsJson = False) -> None:
    """Report the C++ compiler, CUDA and the cache. Fails if the CPU engine cannot work."""
    checks = {"compiler": _compiler, "cache": _cache, "nvcc": _nvcc, "gpu": _gpu, "cuda": _cuda}
    found = {name: _try(check) for name, check in checks.items()}
    lines = (
        f"{name:9}{'ok' if each['ok'] else 'no':4}{each['detail']}" for name, each in found.items()
    )
    report(as_json, "\n".join(lines), **found)
    if not (found["compiler"]["ok"] and found["cache"]["ok"]):
        raise typer.Exit(1)


def _try(check: Callable[[], str]) -> dict[str, bool | str]:
    try:
        return {"ok": True, "detail": check()}
    except (OSError, ValueError, ModuleNotFoundError) as error:
        return {"ok": False, "detail": str(error)}


def _compiler() -> str:
    from cortex_sim.compiler import call, compiler_command

    command = compiler_command()
    call([*command, "-fsyntax-only", "-x", "c++", "-"], "#include <vector>")
    return call([command[0], "--version"]).splitlines()[0]


def _cache() -> str:
    """Compile a library that the cache has never held, then load it from there and call it."""
    from cortex_sim.cache import cache_folder, size_limit
    from cortex_sim.compiler import load_library

    folder, answer = cache_folder(), secrets.randbelow(2**31)
    source = (
        f'extern "C" __attribute__((visibility("default"))) int answer() {{ return {answer}; }}'
    )
    try:
        if load_library("doctor", source).answer() != answer:
            raise OSError(f"a library from {folder} gave a wrong result")
    except OSError as error:
        if error.filename is None:
            raise
        raise OSError(
            f"cannot write to {folder} ({error.strerror}): set CORTEX_SIM_CACHE to another folder"
        ) from None
    finally:
        shutil.rmtree(folder / "doctor", ignore_errors=True)
    size = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    return (
        f"{folder}, {size / 1e6:,.0f} MB; compiled code is kept under {size_limit() / 1e6:,.0f} MB"
    )


def _nvcc() -> str:
    from cortex_sim.backends.toolkit import find_toolkit

    toolkit = find_toolkit()
    return f"{toolkit.version} at {toolkit.nvcc}, with {toolkit.curand}"


def _gpu() -> str:
    from cortex_sim.backends.toolkit import find_gpu

    gpu = find_gpu()
    return f"{gpu.name}, sm_{gpu.architecture}, with a driver for CUDA {gpu.driver}"


def _cuda() -> str:
    from cortex_sim.backends import check_backend

    check_backend("cuda")
    return f"--backend cuda can run, on brian2cuda {version('brian2cuda')}"
