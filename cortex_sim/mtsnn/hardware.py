"""Where PyTorch computes."""

import ctypes
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

_PER_THREAD = 4096  # neurons: fewer are not worth waking a thread for


def choose_device(name: str) -> torch.device:
    """The device of that name. "auto" is a CUDA card if PyTorch finds one, else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("PyTorch finds no CUDA card. Check the driver, or use the device 'cpu'")
    return torch.device(name)


@contextmanager
def workers(jobs: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that share PyTorch's cores. On leaving, jobs that have begun are waited for."""
    cores = torch.get_num_threads()
    threads = min(jobs, cores)

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first call takes the process's count: let that pass
        torch.set_num_threads(cores // threads)

    pool = ThreadPoolExecutor(threads, initializer=take_share)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def in_parallel(loop: Any, job: list[int], series: int, neurons: int) -> None:
    """Call the C function ``loop(first, last, job)`` over ranges of series, of `neurons` each."""
    grain = 1 + _PER_THREAD // neurons
    _parallel_for()(0, series, grain, loop, (ctypes.c_int64 * len(job))(*job))


@cache
def _parallel_for() -> Any:
    """PyTorch's own thread pool, through its stable C interface. A second pool would fight it."""
    function = ctypes.CDLL(torch._C.__file__).torch_parallel_for
    function.argtypes = [*[ctypes.c_int64] * 3, ctypes.c_void_p, ctypes.c_void_p]
    return function
