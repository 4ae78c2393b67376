"""A fitted column classifier as the contents of a model file."""

from os import PathLike
from typing import Any

import numpy as np

from cortex_sim.column.design import Design, Weights
from cortex_sim.data.model_file import write_model
from cortex_sim.encoders import ENCODERS, Encoder

_ENCODER_NAMES = {kind: name for name, kind in ENCODERS.items()}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write `model`'s parameters and all that it has learned."""
    parameters = model.get_params(deep=False)
    if isinstance(model.encoder, Encoder):
        parameters["encoder"] = _describe(model.encoder)
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None  # it has moved on; `seed_` holds what it gave
    contents = {
        "parameters": parameters,
        "encoder": _describe(model.encoder_),
        "design": vars(model.design_),
        "weights": vars(model.weights_),
        "classes": model.classes_,
        "history": model.history_,
        "seed": model.seed_,
    }
    write_model(path, "column", contents)


def restore(model: Any, contents: dict[str, Any]) -> None:
    """Make `model` what `save` wrote."""
    model.set_params(**contents["parameters"])
    if isinstance(model.encoder, dict):
        model.encoder = _rebuild(model.encoder)
    model.encoder_ = _rebuild(contents["encoder"])
    model.design_, model.weights_ = Design(**contents["design"]), Weights(**contents["weights"])
    model.classes_, model.history_ = contents["classes"], contents["history"]
    model.seed_ = int(contents["seed"])
    # These go into the network's equations, so they must be numbers and nothing else.
    if not all(isinstance(value, int | float) for value in vars(model.design_).values()):
        raise ValueError("the network's constants must be numbers")
    model.design_.check_size()
    model.weights_.check(model.design_)


def _describe(encoder: Encoder) -> dict[str, Any]:
    if type(encoder) not in _ENCODER_NAMES:
        raise ValueError(
            f"a model file holds no code, so it cannot hold the encoder {type(encoder).__name__}"
        )
    return {"name": _ENCODER_NAMES[type(encoder)], "attributes": vars(encoder)}


def _rebuild(description: dict[str, Any]) -> Encoder:
    encoder = ENCODERS[description["name"]]()
    encoder.__dict__.update(description["attributes"])
    return encoder
