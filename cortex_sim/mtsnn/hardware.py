"""Where PyTorch computes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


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
