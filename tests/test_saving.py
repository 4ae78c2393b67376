"""Whatever stops a save, the old file stays whole. Nothing in a file runs when it is opened."""

import ast
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import brian2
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
    with pytest.raises(ValueError, match=r"cannot|not a model"):
        load(path)
    assert not (tmp_path / "ran").exists()


def texts_in_place(value, text):
    """Copies of a document, each with one of its values replaced by `text`."""
    yield text
    if isinstance(value, dict):
        for key, each in value.items():
            yield from (value | {key: other} for other in texts_in_place(each, text))
    elif isinstance(value, list):
        for k, each in enumerate(value[:4]):
            yield from (
                [*value[:k], other, *value[k + 1 :]] for other in texts_in_place(each, text)
            )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["format-1-words", "format-1-mtsnn-paper"])
def test_no_text_in_a_model_reaches_equations_or_the_compiler(name, tmp_path, monkeypatch):
    """Everything up to the first step of a simulation runs, with the marker in each place."""

    class Built(Exception):
        pass

    def watched(function):
        return lambda *given, **named: (
            seen.append(repr((given, named))) or function(*given, **named)
        )

    def stop(*_, **__):
        raise Built

    seen, arrays = [], dict(np.load(SAVED / f"{name}.cortex"))
    monkeypatch.setattr(subprocess, "run", watched(subprocess.run))
    monkeypatch.setattr(Path, "write_text", watched(Path.write_text))
    monkeypatch.setattr(ast, "parse", watched(ast.parse))
    monkeypatch.setattr(brian2.Network, "run", stop)
    document, built = json.loads(arrays["document"].tobytes()), 0
    for changed in [document, *texts_in_place(document, "marker(1)")]:
        arrays["document"] = np.frombuffer(json.dumps(changed).encode(), np.uint8)
        np.savez(path := tmp_path / "model.npz", **arrays)
        try:
            model = cortex_sim.load(path)
        except ValueError:
            continue
        try:
            model.predict(["fine"] if "words" in name else np.ones((1, model.n_features_in_)))
        except Built:
            pass
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError):
            continue
        built += 1
    assert built and seen
    assert not [each for each in seen if "marker(" in each]
