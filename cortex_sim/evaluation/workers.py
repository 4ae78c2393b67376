"""Where jobs run: in local processes, or on a Dask cluster."""

import os
import platform
import time
import traceback
from collections.abc import Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from joblib.externals import loky

from cortex_sim.evaluation.jobs import Job
from cortex_sim.extras import require

Reports = Generator[tuple[str, dict[str, Any]], None, None]
"""Each job's name as it ends, with its "result", "seconds" and "versions", or its "error"."""

_PACKAGES = ("cortex_sim", "brian2", "numpy", "scipy", "scikit-learn", "torch")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IDLE_SECONDS = 10  # after which a process ends, as it must if its runner was killed


def perform(job: Job) -> dict[str, Any]:
    """Run one job here."""
    started = time.perf_counter()
    try:
        result = job.function(job.data, job.seed, **job.settings)
    except (Exception, SystemExit):
        return {"error": traceback.format_exc()}
    return {"result": result, "seconds": time.perf_counter() - started, "versions": _versions()}


def in_processes(jobs: Mapping[str, Job], workers: int | None) -> Reports:
    """Each process has a pool of its own, so a crash takes only its own job with it."""
    threads = {name: os.environ.get(name, one) for name, one in _ONE_THREAD.items()}

    def new_pool() -> Any:
        return loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=threads)

    idle = [new_pool() for _ in range(min(workers or loky.cpu_count(), len(jobs)))]
    waiting, busy = list(jobs)[::-1], dict[Future[Any], tuple[str, Any]]()
    try:
        while waiting or busy:
            while waiting and idle:
                name, pool = waiting.pop(), idle.pop()
                busy[pool.submit(perform, jobs[name])] = name, pool
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                name, pool = busy.pop(future)
                idle.append(new_pool() if isinstance(future.exception(), BrokenExecutor) else pool)
                yield name, _report(future)
    finally:
        for _, pool in busy.values():
            pool.shutdown(kill_workers=True)
        for pool in idle:
            pool.shutdown()


def on_cluster(jobs: Mapping[str, Job], scheduler: str) -> Reports:
    """Dask gives the job of a worker that dies to another."""
    require("a Dask cluster", "dask", "distributed")
    from distributed import Client, as_completed

    with Client(scheduler, set_as_default=False) as client:
        names = {
            client.submit(perform, job, pure=False, priority=-number): name
            for number, (name, job) in enumerate(jobs.items())
        }
        for future in as_completed(list(names), loop=client.loop):
            yield names[future], _report(future)
            future.release()  # or the death of its worker would have it run again


def _report(future: Any) -> dict[str, Any]:
    try:
        report: dict[str, Any] = future.result()
    except Exception as error:  # its process died, or it could not be sent
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())}"}
    return report


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
