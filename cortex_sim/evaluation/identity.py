"""What makes two jobs the same: their code, data, settings and seed."""

import ast
import dataclasses
import hashlib
import inspect
import json
import os
import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from cortex_sim.evaluation.imports import imported, own_sources
from cortex_sim.evaluation.jobs import Job


def identify(jobs: list[Job]) -> list[dict[str, Any]]:
    """Each job's identity, as JSON. Data and functions that jobs share are hashed once."""
    parts = {id(each): each for job in jobs for each in (job.function, job.data)}
    hashes = {
        key: checksum(Path(each) if isinstance(each, str) and os.path.isdir(each) else each)  # noqa: PTH112
        for key, each in parts.items()
    }
    return [
        {
            "function": getattr(job.function, "__name__", type(job.function).__name__),
            "code_hash": hashes[id(job.function)],
            "data_hash": hashes[id(job.data)],
            "settings": _plain(job.settings),
            "seed": _plain(job.seed),
        }
        for job in jobs
    ]


def checksum(value: Any) -> str:
    """Of the contents of `value`. It is the same in every process."""
    return hashlib.sha256(json.dumps(_plain(value), sort_keys=True).encode()).hexdigest()


def _plain(value: Any, within: tuple[Any, ...] = ()) -> Any:
    """`value` as JSON: readable where it is small, and a hash where it is not."""
    plain = partial(_plain, within=within)
    if isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (any text may be asked)
        return [value, _contents(Path(value))]
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and hasattr(value, "dim"):  # a Brian2 quantity
        return [plain(np.asarray(value)[()]), str(value.dim)]
    if isinstance(value, np.generic) and not isinstance(value, np.longdouble):
        return plain(value.item())
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else repr(k): plain(each) for k, each in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.hasobject):
        return list(map(plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(checksum, value))
    if isinstance(value, Path):
        return [value.name, _contents(value)]
    if isinstance(value, partial):
        return plain([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        return _code(value, within) if value not in within else value.__name__
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        return {type(value).__name__: plain(fields)}
    return {type(value).__name__: joblib.hash(value)}


def _contents(path: Path) -> Any:
    if path.is_dir():
        return {each.name: _contents(each) for each in path.iterdir()}
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _code(function: Callable[..., Any], within: tuple[Any, ...]) -> Any:
    """Its statements and defaults, the values that it names, and the user's code that it uses."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        statements = ast.dump(tree)
        modules = set(imported(tree, function.__globals__.get("__package__") or ""))
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda within a longer statement
        code, modules = function.__code__, set()
        statements = repr((code.co_code, code.co_consts, code.co_names))
    names: dict[str, Any] = {
        name: function.__globals__.get(name) for name in _names(function.__code__)
    }
    used: dict[str, Any] = {}
    for name, each in (names | dict(inspect.getclosurevars(function).nonlocals)).items():
        if inspect.ismodule(each):  # and its submodules, as in `package.module.function()`
            modules |= {f"{each.__name__}.{attribute}" for attribute in names}
        elif isinstance(each, partial) or not (each is None or callable(each)):
            used[name] = each
        elif (home := getattr(each, "__module__", None)) != function.__module__:
            modules.add(home or "")
        elif inspect.isclass(each):
            used[name] = _members(each)
        elif inspect.isfunction(helper := inspect.unwrap(each)):
            used[name] = helper
    parts = [statements, used, function.__defaults__, function.__kwdefaults__]
    return checksum(_plain([*parts, *sorted(own_sources(modules).items())], (*within, function)))


def _members(kind: type) -> list[Any]:
    """The methods and constants of a class, with those that it inherits within its module."""
    bases = (base for base in kind.__mro__ if base.__module__ == kind.__module__)
    members = (
        (name, getattr(each, "fget", getattr(each, "__func__", each)))
        for base in bases
        for name, each in vars(base).items()
    )
    return [
        (name, each)
        for name, each in members
        if (inspect.isfunction(each) and each.__code__.co_filename != "<string>")
        or not (name.startswith("_") or callable(each) or inspect.isdatadescriptor(each))
    ]


def _names(code: Any) -> set[str]:
    """Also those within generator expressions and inner functions."""
    inner = (_names(each) for each in code.co_consts if inspect.iscode(each))
    return set(code.co_names).union(*inner)
