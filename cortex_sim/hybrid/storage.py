"""A fitted hybrid as the contents of a model file."""

from os import PathLike, fspath
from typing import Any

from cortex_sim.column import storage
from cortex_sim.column.classifier import ColumnClassifier
from cortex_sim.data.model_file import storable_parameters, write_model

_LEARNED = (
    "classes",
    "head",
    "weights",
    "held_out_accuracy",
    "kind",
    "white",
    "transformer",
    "probe",
)


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write `model`'s parameters and all that it has learned."""
    parameters = storable_parameters(model)
    parameters["transformer"] = model.transformer and fspath(model.transformer)
    parameters["column"] = model.column and storage.parameters_of(model.column)
    learned = {name: getattr(model, f"{name}_") for name in _LEARNED}
    column = storage.contents_of(model.column_)
    write_model(path, "hybrid", {"parameters": parameters, "column": column, **learned})


def restore(model: Any, contents: dict[str, Any]) -> None:
    """Make `model` what `save` wrote."""
    model.set_params(**contents["parameters"])
    model.column = model.column and storage.with_parameters(ColumnClassifier(), model.column)
    model.column_ = ColumnClassifier()
    storage.restore(model.column_, contents["column"])
    vars(model).update({f"{name}_": contents[name] for name in _LEARNED})
