"""Runs the test suite that ships with Brian2 on our device: ``python tests/brian2_suite.py``.

Further arguments go to pytest. With ``--compile-everything``, even the smallest ``connect`` and
string assignment is compiled, so that the suite covers those kernels too.
"""

import sys
from collections import Counter
from pathlib import Path

import brian2
import pytest

from cortex_sim.engine import CortexDevice, immediate

MARKERS = "not standalone_only and not gsl"
"""Tests of the standalone device itself, and of solvers that need the GNU Scientific Library."""

EXCLUDED = {
    "test_clear_cache": "is about Cython's cache, and needs the preference codegen.target",
    "test_set_reset_device_implicit": "expects to start on the runtime device",
}

FEWEST_COMPILED = 416
"""The whole suite fails if fewer of its simulations than this need no Python in any step."""

runs = Counter()


def pytest_addoption(parser):
    parser.addoption("--compile-everything", action="store_true")


def pytest_configure(config):
    settings = {
        "brian_prefs": {"logging.warn_for_unused_objects": False},
        "device": "cortex",
        "device_options": {},
        "fail_for_not_implemented": True,
    }
    vars(config).update(settings)
    getattr(config, "workerinput", {}).update(settings)
    if config.getoption("--compile-everything"):
        immediate.LARGE_ASSIGNMENT = immediate.LARGE_ASSIGNMENT_IN_TURN = 0
        immediate.LARGE_CONNECTION = 0
    prepare = CortexDevice.prepare

    def counting(device, *arguments):
        program = prepare(device, *arguments)
        runs.update(all=1, fused=not device.python_objects, reused=device.reused)
        return program

    CortexDevice.prepare = counting


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCLUDED.get(item.originalname):
            item.add_marker(pytest.mark.skip(reason=f"{item.originalname}: {reason}"))


def pytest_sessionfinish(session):
    getattr(session.config, "workeroutput", {})["runs"] = dict(runs)
    is_whole = not (hasattr(session.config, "workerinput") or session.config.option.keyword)
    if is_whole and runs["fused"] < FEWEST_COMPILED:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    runs.update(getattr(node, "workeroutput", {}).get("runs", {}))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"{runs['all']} simulations ran in the fused loop: {runs['fused']} with no Python in any "
        f"step (the whole suite must have {FEWEST_COMPILED}), "
        f"and {runs['reused']} with the kernels of the run before"
    )


if __name__ == "__main__":
    package = Path(brian2.__file__).parent
    options = ["-c", package / "tests" / "pytest.ini", "--confcutdir", package, "-m", MARKERS]
    options += ["-p", "brian2_suite", "-p", "no:cacheprovider", "-q", "-rfEs", "--disable-warnings"]
    sys.exit(pytest.main([str(package / "tests"), *map(str, options), *sys.argv[1:]]))
