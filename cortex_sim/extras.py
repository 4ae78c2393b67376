"""Packages that only some features need."""

from importlib.util import find_spec


def require(feature: str, extra: str, *packages: str) -> None:
    """Raise an error that names the install command, unless all `packages` are there."""
    if missing := [name for name in packages if find_spec(name) is None]:
        raise ModuleNotFoundError(
            f'{feature}: pip install {" ".join(missing)}, or pip install ".[{extra}]" in a clone',
            name=missing[0],
        )
