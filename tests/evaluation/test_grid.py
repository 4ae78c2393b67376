import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from brian2 import ms, second, volt

from cortex_sim.evaluation import Job, JobError, grid, run_jobs
from cortex_sim.evaluation.identity import identify

SCRIPT = """
import json, os, sys, time
import numpy as np
from cortex_sim.evaluation import grid, run_jobs

def work(data, seed, gain):
    with open(os.environ["STARTS"], "a") as file:
        print(os.getpid(), file=file)
    time.sleep(0.4)
    return gain * np.random.default_rng(seed).choice(data, 3).sum()

sets = {"small": np.arange(5.0), "large": np.arange(500.0)}
jobs = grid(work, sets, {"one": {"gain": 1}, "two": {"gain": 2}}, range(4))
found = run_jobs(jobs, sys.argv[1], *sys.argv[2:], workers=2)
print(json.dumps([[each.result, each.reused] for each in found.values()]))
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def sweep(tmp_path):
    """Starts processes that log each start of a job, and ends them all afterwards."""
    (tmp_path / "sweep.py").write_text(SCRIPT)
    (log := tmp_path / "starts").touch()
    with ExitStack() as stack:

        def start(*command):
            env = {**os.environ, "STARTS": str(log)}
            process = subprocess.Popen(
                [sys.executable, *command], cwd=tmp_path, env=env, stdout=subprocess.PIPE
            )
            stack.callback(process.kill)
            return process

        yield start, lambda: list(map(int, log.read_text().split()))


def finish(process):
    return np.array(json.loads(process.communicate(timeout=300)[0]))


def test_a_cluster_that_loses_a_worker_gives_the_local_results(sweep, tmp_path):
    start, starts = sweep
    local = finish(start("sweep.py", "local"))
    assert len(starts()) == 16 and len(set(local[:, 0])) > 10
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, own = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    own += ["--dashboard-address", "127.0.0.1:0"]
    start("-m", "dask", "scheduler", "--port", str(port), *own)
    workers = [
        start("-m", "dask", "worker", address, "--nthreads", "1", "--no-nanny", *own)
        for _ in range(2)
    ]
    runner = start("sweep.py", "cluster", address)
    until(lambda: starts().count(workers[0].pid) >= 2)
    workers[0].kill()
    assert finish(runner).tolist() == local.tolist()
    assert 16 <= len(starts()[16:]) <= 18 and workers[1].pid in starts()
    names = [sorted(each.name for each in (tmp_path / k).iterdir()) for k in ("local", "cluster")]
    assert names[0] == names[1] and len(names[0]) == 16


def test_killing_the_runner_loses_only_the_jobs_in_progress(sweep, tmp_path):
    start, starts = sweep
    runner = start("sweep.py", "out")
    until(lambda: len(starts()) >= 7)
    runner.kill()
    runner.wait()
    stored, orphans = len(list(tmp_path.glob("out/*.job"))), set(starts())
    found = finish(start("sweep.py", "out"))
    assert 5 <= stored == found[:, 1].sum() < 16
    assert len(starts()) <= 16 + 2

    def is_gone(pid):
        return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE

    until(lambda: all(map(is_gone, orphans)))


def test_failures_are_reported_and_the_rest_go_on(tmp_path, capfd):
    def work(data, seed):
        if data == "raises":
            raise KeyError("my mistake")
        if data == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        return 5 * ms if data == "has a unit" else {"pair": (seed, np.arange(2))}

    names = ["raises", "crashes", "has a unit", "works"]
    jobs = {name: Job(work, name, seed=7) for name in names}
    found = run_jobs(jobs, tmp_path, workers=1)
    assert [each.error is None for each in found.values()] == [False, False, False, True]
    assert "The job 'raises' failed" in capfd.readouterr().err
    with pytest.raises(JobError, match="my mistake"):
        _ = found["raises"].result
    record = found["works"].record
    assert record["result"]["pair"][1].tolist() == [0, 1] and record["seed"] == 7
    assert record["versions"]["numpy"] == np.__version__ and len(record["data_hash"]) == 64

    [stored] = tmp_path.iterdir()
    assert run_jobs({0: jobs["works"]}, tmp_path)[0].reused
    stored.write_bytes(stored.read_bytes()[:-30])
    again = run_jobs({0: jobs["works"]}, tmp_path)[0]
    assert not again.reused and again.result["pair"][0] == 7


@dataclass
class Shape:
    width: int


def scaled_by(gain):
    return lambda data, seed: data * gain


def test_any_change_makes_another_job(tmp_path):
    (file := tmp_path / "data" / "a.csv").parent.mkdir()
    file.write_text("1")
    named = [Job(print, each) for each in (file, str(file), [file.parent], str(file.parent))]
    named.append(Job(print, None, {"path": str(file)}))

    def others():
        values = [1, 1.5, True, "1", None, [1], 1 * ms, 1 * second, [1, 2] * volt, [1, 2] * second]
        values += [Shape(1), Shape(2), np.arange(9999), np.arange(9999.0), np.arange(9999)[::-1]]
        return [
            *(Job(print, each) for each in values),
            *(Job(print, 0, {"x": each}) for each in values),
            *grid(print, {"": 0}, {"": {}}, [1, 2]).values(),
            *(Job(each) for each in (scaled_by(1), scaled_by(2), finish, until)),
        ]

    before = identify([*named, *others()])
    file.write_text("2")
    after = identify([*named, *others()])
    assert after[len(named) :] == before[len(named) :]
    everything = [*before, *after[: len(named)]]
    assert len({json.dumps(each) for each in everything}) == len(everything)


def test_a_job_of_format_3_still_opens():
    from cortex_sim.evaluation.runner import _read

    record = _read(Path(__file__).parents[1] / "saved" / "format-3.job")
    assert (record["result"], record["seed"]) == (8, 3)


MAIN = """
import json, model
from cortex_sim.evaluation import Job
from cortex_sim.evaluation.identity import identify

class Cell:
    size = 1
    def gain(self):
        return 2

def job(data, seed):
    import lab.late
    return model.rate() * Cell().gain()

print(json.dumps(identify([Job(job)])))
"""


def test_an_edit_to_the_users_own_code_makes_another_job(tmp_path):
    files = {
        "main.py": MAIN,
        "model.py": "from lab import cells\ndef rate():\n    return 3",
        "lab/__init__.py": "",
        "lab/cells.py": "from .constants import TAU",
        "lab/constants.py": "TAU = 4",
        "lab/late.py": "GAIN = 5",
        "lab/unused.py": "GAIN = 6",
    }
    (tmp_path / "lab").mkdir()

    def identity(old="", new=""):
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace(old, new))
        return subprocess.check_output([sys.executable, "-B", "main.py"], cwd=tmp_path)

    first = identity()
    assert identity("6", "7") == identity("TAU = 4", "TAU = 4  # ms") == first
    assert len({first, *(identity(number, "9") for number in "12345")}) == 6
