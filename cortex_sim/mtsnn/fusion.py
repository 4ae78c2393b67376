"""Runs a Python function of one neuron over a whole layer, as a single compiled loop.

The function is traced into straight-line C++. Sizes are arguments of the loop, so a new batch
size or series length needs no compile. On a GPU the same function runs on whole tensors.
"""

import operator
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import torch
from jinja2 import StrictUndefined, Template
from torch import Tensor, fx
from torch.nn.functional import pad

from cortex_sim.compiler import load_library
from cortex_sim.mtsnn.hardware import in_parallel

Function = Callable[..., tuple[Any, ...]]

_CPP: dict[Any, str] = {
    operator.add: "{} + {}",
    operator.sub: "{} - {}",
    operator.mul: "{} * {}",
    operator.truediv: "{} / {}",
    operator.ge: "{} >= {}",
    torch.where: "{} ? {} : {}",
}
_REAL = {torch.float32: "float", torch.float64: "double"}
_compiling = threading.Lock()


@dataclass
class Pooled:
    """Marks an argument or result that has one position for each `pool` of the layer's.

    Each neuron reads such an argument, and such a result is the sum over the pool.
    """

    value: Any


class _Array(NamedTuple):
    steps: int  # 0 if there is one value for each channel
    pooled: bool = False


def fused(function: Function, *arguments: Any, pool: int = 1) -> list[Tensor]:
    """Apply `function` to every neuron. Autograd does not see it.

    An argument of shape ``(series, steps, positions, channels)`` reaches `function` as a list
    with a value for each step, one of shape ``(channels,)`` as a value, and anything else as it
    is. The first must be of the first kind. Of its results, a list becomes such a tensor, and
    the values, which come last, are summed over series and positions.
    """
    first = arguments[0]
    if not first.is_cpu:
        return by_tensors(function, *arguments, pool=pool)
    kinds, inputs = [], []
    for argument in arguments:
        value = argument.value if (pooled := type(argument) is Pooled) else argument
        if isinstance(value, Tensor):
            if value.dtype is not first.dtype:
                raise TypeError(f"a layer cannot mix {first.dtype} and {value.dtype}")
            inputs.append(value.contiguous())
            value = _Array(value.shape[1] if value.ndim > 1 else 0, pooled and pool > 1)
        kinds.append(value)
    kernel, outputs, totals = _compile(function, tuple(kinds), first.dtype, pool > 1)
    series, _, positions, channels = first.shape
    results = [
        first.new_empty((series, steps, -(-positions // pool) if pooled else positions, channels))
        for steps, pooled in outputs
    ]
    sums = [first.new_zeros((series, totals, channels))] if totals else []
    job = [positions, channels, pool, *(each.data_ptr() for each in inputs + results + sums)]
    in_parallel(kernel, job, series, positions * channels)
    return [*results, *sums[0].sum(0).unbind()] if totals else results


@torch.no_grad()
def by_tensors(function: Function, *arguments: Any, pool: int = 1) -> list[Tensor]:
    """As `fused`, with one PyTorch operation for each of the function's."""
    positions = arguments[0].shape[2]

    def spread(each: Any) -> Any:
        if isinstance(each, Pooled):
            each = each.value.repeat_interleave(pool, 2)[:, :, :positions]
        return list(each.unbind(1)) if isinstance(each, Tensor) and each.ndim > 1 else each

    def collect(each: Any) -> Tensor:
        if isinstance(each, Pooled):
            whole = pad(collect(each.value), (0, 0, 0, -positions % pool))
            return whole.unflatten(2, (-1, pool)).sum(3)
        return torch.stack(each, 1).to(arguments[0]) if isinstance(each, list) else each.sum((0, 1))

    return [collect(each) for each in function(*map(spread, arguments))]


@cache
def _compile(
    function: Function, kinds: tuple[Hashable, ...], dtype: torch.dtype, pools: bool
) -> tuple[Any, list[_Array], int]:
    """The loop over a range of series, its results with steps, and its number of sums."""
    graph = fx.Graph()
    tracer = fx.proxy.GraphAppendingTracer(graph)
    reads: dict[fx.Node, str] = {}
    inputs: list[_Array] = []

    def read(element: str) -> fx.Proxy:
        reads[node := graph.placeholder("x")] = element
        return fx.Proxy(node, tracer)

    def symbol(kind: Hashable) -> Any:
        if not isinstance(kind, _Array):
            return kind
        name = f"in{len(inputs)}"
        inputs.append(kind)
        steps = [read(f"{name}[{t} * {name}_step + c]") for t in range(kind.steps)]
        return steps or read(f"{name}[c]")

    def expression(node: fx.Node) -> str:
        terms = (each.name if isinstance(each, fx.Node) else f"real({each})" for each in node.args)
        return reads.get(node) or _CPP[node.target].format(*terms)

    with _compiling:
        results = function(*map(symbol, kinds))
        sums = [each for each in results if isinstance(each, fx.Proxy)]
        lists: list[Any] = [
            getattr(each, "value", each) for each in results[: len(results) - len(sums)]
        ]
        outputs = [
            _Array(len(steps), pools and isinstance(each, Pooled))
            for steps, each in zip(lists, results, strict=False)
        ]
        template = files(__package__).joinpath("kernel.cpp").read_text(encoding="utf-8")
        source = Template(template, trim_blocks=True, undefined=StrictUndefined).render(
            real=_REAL[dtype],
            inputs=inputs,
            outputs=list(zip(outputs, lists, strict=True)),
            sums=sums,
            statements={node.name: expression(node) for node in graph.nodes},
        )
        return load_library("layers", source).rows, outputs, len(sums)
