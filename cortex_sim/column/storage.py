"""A fitted column classifier as the contents of a model file."""

from os import PathLike
from typing import Any

import numpy as np

from cortex_sim.column.cells import CELLS
from cortex_sim.column.design import Design, Weights
from cortex_sim.data.model_file import storable_parameters, write_model
from cortex_sim.encoders import ENCODERS, Encoder

_ENCODER_NAMES = {kind: name for name, kind in ENCODERS.items()}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write `model`'s parameters and all that it has learned."""
    write_model(path, "column", contents_of(model))


def parameters_of(model: Any) -> dict[str, Any]:
    """What `with_parameters` reads."""
    parameters = storable_parameters(model) | {"backend": "cpu"}  # that is the machine's choice
    if isinstance(model.encoder, Encoder):
        parameters["encoder"] = _describe(model.encoder)
    return parameters


def with_parameters(model: Any, parameters: dict[str, Any]) -> Any:
    """`model`, with those parameters set."""
    model.set_params(**parameters)
    if isinstance(model.encoder, dict):
        model.encoder = _rebuild(model.encoder)
    return model


def contents_of(model: Any) -> dict[str, Any]:
    """What `restore` reads."""
    return {
        "parameters": parameters_of(model),
        "encoder": _describe(model.encoder_),
        "design": vars(model.design_),
        "weights": vars(model.weights_),
        "classes": model.classes_,
        "history": model.history_,
        "seed": model.seed_,
    }


def restore(model: Any, contents: dict[str, Any]) -> None:
    """Make `model` what `save` wrote."""
    with_parameters(model, contents["parameters"])
    model.encoder_ = _rebuild(contents["encoder"])
    design, weights = contents["design"], contents["weights"]
    if "delays" not in weights:  # format 1, whose rewards were not dosed
        weights["delays"] = np.zeros_like(weights["sources"])
        del design["reward_rate"]
    model.design_, model.weights_ = Design(**design), Weights(**weights)
    model.classes_, model.history_ = contents["classes"], contents["history"]
    model.seed_ = int(contents["seed"])
    # These go into the network's equations, so they must be numbers and nothing else.
    numbers = [value for name, value in vars(model.design_).items() if name != "neuron"]
    if not all(isinstance(value, int | float) for value in numbers):
        raise ValueError("the network's constants must be numbers")
    if model.design_.neuron not in CELLS:
        raise ValueError(f"its neurons are not among {list(CELLS)}")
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
