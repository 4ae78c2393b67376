"""Past each stated limit comes its message, in a process that has no room to try the job."""

import subprocess
import sys

import pytest

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import gzip, zipfile, numpy as np, cortex_sim as cs
from pathlib import Path

def read(content, name="data", **options):
    Path(name).write_bytes(content)
    cs.read_dataset(name, **options)

def bomb(name, member, size):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr(member, b"")
        archive.infolist()[0].file_size = size
    return name

def column(X=np.eye(4), y=(0, 1, 0, 1), **settings):
    cs.ColumnClassifier(**settings).fit(X, y)

def zeros(*shape):
    return np.broadcast_to(0.0, shape)
"""
CASES = {
    "file": ("open('big', 'wb').truncate(1 << 40); cs.read_dataset('big')", "512 MiB"),
    "gzip": ("read(gzip.compress(bytes(1 << 24)) * 1000, 'a.gz')", "512 MiB"),
    "workbook": ("cs.read_dataset(bomb('a.xlsx', 'xl/workbook.xml', 1 << 30))", "512 MiB"),
    "npz": ("cs.read_dataset(bomb('a.npz', 'X.npy', 1 << 30))", "512 MiB"),
    "lines": (r"read(b'1,2,3\n' * 20_000_000)", "10,000,000 lines"),
    "ragged channels": (r"read(b'@data\n' + b'1:' * 10**5 + b'1,' * 10**5 + b'1')", "100 times"),
    "ragged columns": (r"read(b'1,' * 10**5 + b'\n1,2' * 10**5, transpose=True)", "100 times"),
    "model": ("cs.load(bomb('model', 'document.npy', 1 << 40))", "4 GiB"),
    "classes": ("column(np.eye(300), range(300))", "the limit is 200"),
    "synapses": ("column(hidden=10**9)", "the limit is 50,000,000"),
    "trials": ("column(epochs=10**9)", "trials; the limit is"),
    "column's channels": ("column(zeros(4, 10**6, 9), encoder='delta')", "the limit is 1,000"),
    "channels": ("cs.MTSNNClassifier().fit(zeros(2, 10**6, 999), [0, 1])", "1,000"),
    "steps": ("cs.MTSNNClassifier().fit(zeros(2, 10**9), [0, 1])", "100,000"),
    "jobs": (
        "from cortex_sim.evaluation import grid; grid(print, {0: 0}, {0: {}}, range(10**12))",
        "1,000,000 jobs",
    ),
    "scale": ("from cortex_sim import models; models.Microcircuit(5)", "GB of memory"),
}


@pytest.mark.parametrize(("code", "cause"), CASES.values(), ids=CASES)
def test_refused(tmp_path, code, cause):
    command = [sys.executable, "-c", CAPPED + code]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
