"""Changes to Brian2's global state that end with a ``with`` block."""

from collections.abc import Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any

_devices = import_module("brian2.devices.device")  # `brian2.devices.device` is also a proxy's name


@contextmanager
def overriding(mapping: MutableMapping[str, Any], values: dict[str, Any]) -> Iterator[None]:
    """Replace entries of `mapping`, such as Brian2's preferences or an object's attributes."""
    before = {key: mapping[key] for key in values}
    try:
        mapping.update(values)
        yield
    finally:
        mapping.update(before)


def active(device: Any) -> AbstractContextManager[None]:
    """Make `device` the one that Brian2 talks to."""
    return overriding(vars(_devices), {"active_device": device})
