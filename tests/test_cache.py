import os
import subprocess
import sys
import threading
import time

import pytest

from cortex_sim import cache, compiler


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CORTEX_SIM_CACHE", str(tmp_path))
    return tmp_path


def entry(folder, name):
    return folder / "networks" / cache.digest(name.encode())


def add(folder, name, age=0):
    path = cache.cached(entry(folder, name), ".so", lambda built: built.write_bytes(bytes(300_000)))
    os.utime(path.parent, (time.time() - age,) * 2)
    return path


def test_the_entries_unused_for_longest_go_first(folder, monkeypatch):
    monkeypatch.setenv("CORTEX_SIM_CACHE_MB", "1.2")
    (checkpoint := folder / "checkpoints" / cache.digest(b"")).parent.mkdir()
    checkpoint.write_bytes(bytes(2_000_000))
    os.utime(checkpoint, (0, 0))
    paths = {
        name: add(folder, name, age) for name, age in zip("abcd", (900, 800, 700, 600), strict=True)
    }
    assert cache.cached(entry(folder, "a"), ".so", pytest.fail) == paths["a"]
    paths["e"] = add(folder, "e")
    assert [name for name, path in paths.items() if path.exists()] == ["a", "d", "e"]
    assert checkpoint.exists()


def test_what_a_kill_left_behind_is_removed(folder):
    for name in ("asked for again", "never asked for again"):
        (entry(folder, name) / "draft").mkdir(parents=True)
        (entry(folder, name) / "draft" / "built").write_bytes(b"half")
        os.utime(entry(folder, name), (0, 0))
    path = add(folder, "asked for again")
    assert list(folder.glob("networks/*/*")) == [path]


def test_those_who_want_one_entry_build_it_once(folder):
    builds, barrier = [], threading.Barrier(4)

    def make(built):
        time.sleep(0.2)
        builds.append(built.write_bytes(b"code"))

    def ask():
        barrier.wait()
        cache.cached(entry(folder, "shared"), ".so", make)

    threads = [threading.Thread(target=ask) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert len(builds) == 1


def test_a_bad_limit_is_named(folder, monkeypatch):
    monkeypatch.setenv("CORTEX_SIM_CACHE_MB", "1 GB")
    with pytest.raises(ValueError, match="CORTEX_SIM_CACHE_MB must be a number"):
        add(folder, "a")


def test_doctor_fails_if_what_is_compiled_does_not_load(folder, monkeypatch):
    from typer.testing import CliRunner

    from cortex_sim.cli import app

    def refuse(path):
        raise OSError(f"{path}: failed to map segment from shared object")

    monkeypatch.setattr(compiler, "ctypes", type("ctypes", (), {"CDLL": staticmethod(refuse)}))
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 1
    assert "cannot load code from the cache" in result.output


def test_a_cache_on_a_noexec_mount_is_named(folder):
    mount = f"mount -t tmpfs -o noexec none {folder}"
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("needs the right to make a mount namespace")
    doctor = f"{sys.executable} -c 'from cortex_sim.cli import main; main()' doctor"
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", f"{mount} && {doctor}"], capture_output=True, text=True
    )
    assert (done.returncode, "noexec mount. Set CORTEX_SIM_CACHE" in done.stdout) == (1, True)
