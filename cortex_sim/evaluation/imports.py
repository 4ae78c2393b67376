"""The user's own modules that some code depends on. Installed packages are not followed."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}


def own_sources(modules: Iterable[str]) -> dict[str, str]:
    """By name, a hash of each of `modules` that is the user's, and of all that those import."""
    waiting, seen, sources = set(modules), {"", "__main__"}, {}
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        waiting.add(parent := name.rpartition(".")[0])
        if file := _own_file(name):
            package = name if file.stem == "__init__" else parent
            sources[name], imports = _parsed(file.read_bytes(), package)
            waiting.update(imports)
    return sources


@lru_cache(4096)
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), list(imported(tree, package))


def imported(tree: ast.AST, package: str) -> Iterator[str]:
    """The names that may be modules, from every import in `tree`, also those within functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            base = ".".join(filter(None, [*above, node.module]))
            yield from (f"{base}.{each.name}" for each in node.names)


def _own_file(name: str) -> Path | None:
    """Found without importing anything."""
    top, *rest = name.split(".")
    if not top or top == "__main__":
        return None
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    if spec is None:
        return None
    within = [Path(each, *rest) for each in spec.submodule_search_locations or []]
    files = [file for each in within for file in (each / "__init__.py", Path(f"{each}.py"))]
    for file in files if rest else [Path(spec.origin or "")]:
        installed = _INSTALLED & set(file.parts) or file.is_relative_to(
            sysconfig.get_path("stdlib")
        )
        if file.suffix == ".py" and file.is_file() and not installed:
            return file
    return None
