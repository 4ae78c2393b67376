"""A fitted MT-SNN classifier as the contents of a model file."""

from dataclasses import asdict
from os import PathLike
from typing import Any

from cortex_sim.data.model_file import storable_parameters, write_model
from cortex_sim.mtsnn.architecture import Architecture, Bank, Block, check_timesteps
from cortex_sim.mtsnn.deviations import Deviations
from cortex_sim.mtsnn.folded import Folded
from cortex_sim.mtsnn.inputs import Preparation
from cortex_sim.mtsnn.neuron import Neuron
from cortex_sim.mtsnn.recipes import Recipe


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write `model`'s parameters and all that it has learned, but nothing of this machine."""
    parameters = storable_parameters(model) | {"checkpoint": None, "device": "auto"}
    if isinstance(model.recipe, Recipe):
        parameters["recipe"] = asdict(model.recipe)
    contents = {
        "parameters": parameters,
        "architectures": [asdict(each.architecture) for each in model.networks_],
        "networks": [each.weights for each in model.networks_],
        "preparation": asdict(model.preparation_),
        "classes": model.classes_,
        "loss_curve": model.loss_curve_,
    }
    write_model(path, "mtsnn", contents)


def restore(model: Any, contents: dict[str, Any]) -> None:
    """Make `model` what `save` wrote."""
    model.set_params(**_with_tuples(contents["parameters"]))
    if isinstance(model.recipe, dict):
        model.recipe.setdefault("varied", False)  # as before format 3
        model.recipe = Recipe(**_with_tuples(model.recipe))
    weights = contents["networks"]
    # Before format 3, all the networks had one architecture.
    shapes = contents.get("architectures") or [contents["architecture"]] * len(weights)
    model.networks_ = [Folded(_architecture(a), b) for a, b in zip(shapes, weights, strict=True)]
    for network in model.networks_:
        network.check()
    preparation = contents["preparation"]
    if deviations := preparation.get("deviations"):
        preparation["deviations"] = Deviations(**deviations)
    model.preparation_ = Preparation(**preparation)
    model.classes_, model.loss_curve_ = contents["classes"], contents["loss_curve"]


def _architecture(fields: dict[str, Any]) -> Architecture:
    """Its numbers and names go into C++ and equations, so none is taken as free text."""
    banks = tuple(
        Bank(name, int(filters), tuple(map(int, widths)), int(dilation))
        for name, (_, filters, widths, dilation) in zip(
            ("fine", "coarse"), fields["banks"], strict=False
        )
    )
    blocks = tuple(
        Block(f"block{number}", *map(int, sizes))
        for number, (_, *sizes) in enumerate(fields["blocks"], 1)
    )
    check_timesteps(tuple(block.steps for block in blocks))
    neuron = Neuron(**{name: float(value) for name, value in fields["neuron"].items()})
    views, inputs, length, classes = (
        int(fields[k]) for k in ("views", "inputs", "length", "classes")
    )
    spiking, positional = bool(fields["spiking_output"]), bool(fields.get("positional"))
    first_row = int(fields.get("first_row", 0))
    return Architecture(
        views, inputs, length, classes, banks, blocks, neuron, spiking, first_row, positional
    )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()}
