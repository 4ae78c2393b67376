"""Opens a model file of any kind."""

from importlib import import_module
from os import PathLike
from typing import Any

import cortex_sim
from cortex_sim.data.model_file import open_model

CLASSIFIERS = {
    "column": "ColumnClassifier",
    "hybrid": "HybridClassifier",
    "mtsnn": "MTSNNClassifier",
}
"""By the name of their package, which is also their kind in a model file."""


def load(path: str | PathLike[str], backend: str | None = None) -> Any:
    """Read a model that `save` wrote. No code from the file runs.

    Wherever it was trained, it predicts on `backend`: "cpu" or "cuda". By default a column uses
    the CPU, and MT-SNN a card if there is one.
    """
    with open_model(path, CLASSIFIERS) as (kind, contents):
        model = getattr(cortex_sim, CLASSIFIERS[kind])()
        import_module(f"cortex_sim.{kind}.storage").restore(model, contents)
    if backend is not None:
        runner = model.column_ if kind == "hybrid" else model
        runner.set_params(**{"device" if kind == "mtsnn" else "backend": backend})
        runner._validate_params()
    return model
