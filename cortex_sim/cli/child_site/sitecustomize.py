"""Gives the device of ``cortex-sim run`` to the Python processes that its script starts.

That command puts this folder on ``PYTHONPATH``, so that each new interpreter imports this module
as it starts: the workers of joblib, multiprocessing and Dask among them.
"""

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path


def _run_hidden_module() -> None:
    """Run the module of the same name that this one hides, if there is one."""
    here = Path(__file__).parent
    others = [folder for folder in sys.path if Path(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_hidden_module()
if os.environ.get("CORTEX_SIM_RUN_PREFIX") == sys.prefix:  # Another Python may lack the package.
    from cortex_sim.takeover import Takeover

    Takeover.from_environment().apply()
