"""``cortex-sim run`` reaches the processes that a script starts."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import brian2

SCRIPT = """
import multiprocessing, os, subprocess, sys
from joblib import Parallel, delayed

def device_in_worker(_):
    import brian2
    brian2.set_device("cpp_standalone")
    device = brian2.get_device()
    return type(device).__name__, device.threads, os.environ.get("OWN_SITE") == str(os.getpid())

if __name__ == "__main__":
    print(*Parallel(2)([delayed(device_in_worker)(0)]))
    for method in ("spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(device_in_worker, [0])[:2])
    subprocess.run([sys.executable, "-c", "import sys; print('brian2' in sys.modules)"])
"""


def test_workers_get_the_device_and_keep_their_own_site(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "sitecustomize.py").write_text(
        "import os; os.environ['OWN_SITE'] = str(os.getpid())"
    )
    command = [Path(sys.executable).with_name("cortex-sim"), "run", "--threads", "1", "script.py"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONUNBUFFERED": "1"}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert output.splitlines() == [
        "('CortexDevice', 1, True)",
        *["('CortexDevice', 1)"] * 2,
        "False",
    ]


def test_the_device_is_found_under_the_name_that_brian2modelfitting_asks_for(cortex):
    simulators = {"CPPStandaloneDevice": "builds a program", "RuntimeDevice": "stores and restores"}
    assert simulators[brian2.get_device().__class__.__name__] == "stores and restores"
    assert type(pickle.loads(pickle.dumps(type(cortex)()))) is type(cortex)


def test_explain_reports_each_compilation_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "from brian2 import *\n"
        "G = NeuronGroup(9, 'dv/dt = -v / ms : 1', threshold='v > 1', method='exact', name='G')\n"
        "run(1*ms); run(1*ms); print('done')"
    )
    command = [Path(sys.executable).with_name("cortex-sim"), "run", "--explain", "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "done\n"
    assert done.stderr.count("fused with G_spike_thresholder") == 1
