import os
import platform
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from brian2 import Network, NeuronGroup, check_units, implementation, ms, seed
from numpy.testing import assert_allclose, assert_array_equal

from cortex_sim.compiler import compiler_command
from experiments.benchmarks import standard

SCRIPT = """
    G = NeuronGroup(1, "dv/dt = (1 - v) / (10*ms) : 1", method="exact")
    run(10*ms)
    print(round(G.v[0], 9))
"""
ANSWER = f"{1 - np.exp(-1):.9f}\n"
on_x86_linux = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"),
    reason="needs x86-64 with glibc",
)


def test_processes_share_an_empty_cache(python, compiles):
    processes = [python(SCRIPT) for _ in range(3)]
    assert [each.communicate()[0] for each in processes] == [ANSWER] * 3
    assert compiles() >= 1


def test_a_warm_cache_is_left_alone_and_a_corrupt_one_is_repaired(python, compiles, tmp_path):
    def files():
        return {
            path: path.stat().st_mtime_ns
            for path in (tmp_path / "cache").rglob("*")
            if path.is_file()
        }

    assert python(SCRIPT).communicate()[0] == ANSWER
    before = files()
    assert python(SCRIPT).communicate()[0] == ANSWER
    assert files() == before
    for damage in (lambda data: data[: len(data) // 2], lambda data: data.replace(b"exp", b"sin")):
        for path in files():
            path.write_bytes(damage(path.read_bytes()))
        assert python(SCRIPT).communicate()[0] == ANSWER


def test_a_kill_in_mid_write_leaves_the_cache_usable(python, compiles, tmp_path):
    stalling = tmp_path / "cxx"
    stalling.write_text(
        '#!/bin/sh\nc++ "$@" || exit\n[ -z "$STALL" ] && exit\n'
        'while [ $# -gt 0 ] && [ "$1" != -o ]; do shift; done\n'
        'case "$2" in *networks*) head -c 999 "$2" > half; mv half "$2"\n'
        "touch stalled; sleep 60;; esac\n"
    )
    stalling.chmod(0o755)
    process = python(SCRIPT, CXX=str(stalling), STALL="1")
    while not (tmp_path / "stalled").exists():
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert python(SCRIPT, CXX=str(stalling)).communicate()[0] == ANSWER


def test_an_edited_header_is_not_served_from_the_cache(cortex, tmp_path):
    @implementation("cpp", "", headers=['"mine.h"'], include_dirs=[str(tmp_path)])
    @check_units(x=1, result=1)
    def shifted(x):
        raise NotImplementedError

    group = NeuronGroup(1, "v : 1")
    group.run_regularly("v = shifted(i)")
    network = Network(group)
    for amount in (1, 2):
        (tmp_path / "mine.h").write_text(f"double shifted(double x) {{ return x + {amount}; }}")
        network.run(0.1 * ms, namespace={"shifted": shifted})
        assert group.v[0] == amount


def simulate(make):
    seed(1)
    objects = make()
    network = Network(objects)
    network.run(50 * ms, namespace={})
    return network, np.array(objects[-1].i), np.array(objects[-1].source.v_)


@pytest.mark.parametrize(
    "setting",
    [
        pytest.param(
            ("CXX", "clang++"),
            marks=pytest.mark.skipif(
                not (shutil.which("clang++") or os.environ.get("CI")), reason="needs Clang"
            ),
        ),
        pytest.param(("CXXFLAGS", "-march=x86-64"), marks=on_x86_linux),
        pytest.param(("CXXFLAGS", "-mno-avx512f"), marks=on_x86_linux),
    ],
)
@pytest.mark.parametrize("make", [standard.cuba, standard.cobahh, standard.stdp])
def test_another_compiler_or_cpu_gives_the_same_spikes(
    cortex, compiles, monkeypatch, setting, make
):
    _, spikes, voltages = simulate(make)
    monkeypatch.setenv(*setting)
    _, other_spikes, other_voltages = simulate(make)
    assert compiles() == 2
    assert len(spikes) > 50
    assert_array_equal(other_spikes, spikes)
    assert_allclose(other_voltages, voltages, atol=1e-7)


@on_x86_linux
@pytest.mark.parametrize("make", [standard.cuba, standard.cobahh, standard.stdp])
def test_loops_that_are_said_to_be_vectorised_use_vector_instructions(on, make):
    def packed_products(**options):
        with on("cortex", **options) as device:
            network, *_ = simulate(make)
            source, report = device.simulations[network].program.source, device.explain()
        command = [*compiler_command(), "-fno-tree-vectorize", "-fno-tree-slp-vectorize"]
        command += ["-S", "-o", "-", "-x", "c++", "-"]
        assembly = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        return assembly.stdout.count("mulpd"), report.count("    vectorised")

    products, loops = packed_products()
    assert products >= 2 * loops > 0
    assert packed_products(without="vectors") == (0, 0)
