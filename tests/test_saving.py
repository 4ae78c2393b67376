"""Whatever stops a save, the old file stays whole. Nothing in a file runs when it is opened."""

import io
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import cortex_sim
from cortex_sim.analysis import Recording
from cortex_sim.data.model_file import write_model

SAVED = Path(__file__).with_name("saved")
SAVE = """
import os, resource, signal, sys, cortex_sim
model = cortex_sim.load(sys.argv[1])
{trouble}
model.save(sys.argv[2])
"""


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "model").write_bytes(b"old")
    return path


def test_ctrl_c_while_a_member_is_open_is_still_ctrl_c(old, monkeypatch):
    def interrupted(*arguments, **options):
        member = opened(*arguments, **options)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.2)
        return member

    opened = zipfile.ZipFile.open
    monkeypatch.setattr(zipfile.ZipFile, "open", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_model(old, "column", {})
    assert [each.read_bytes() for each in old.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("trouble", "status"),
    [("", 1), ("signal.signal(signal.SIGXFSZ, signal.SIG_DFL)", -signal.SIGXFSZ)],
    ids=["the disk refuses", "the process is killed"],
)
def test_a_save_that_ends_after_1000_bytes(old, trouble, status):
    trouble += "\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    trouble += "\nresource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    source = SAVED / "format-1-words.cortex"
    command = [sys.executable, "-B", "-c", SAVE.format(trouble=trouble), source, old]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, old.read_bytes()) == (status, b"old")
    if status == 1:
        assert done.stderr.endswith(f"File too large: '{old}'\n")
        assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("load", [cortex_sim.load, Recording.load, cortex_sim.read_dataset])
@pytest.mark.parametrize("archive", [False, True])
def test_a_pickle_is_never_run(tmp_path, load, archive):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(content := io.BytesIO(), document=np.array([Touch()]))
    (path := tmp_path / "file").write_bytes(
        content.getvalue() if archive else pickle.dumps(Touch())
    )
    with pytest.raises(ValueError, match="cannot|not a model"):
        load(path)
    assert not (tmp_path / "ran").exists()
