"""Compiles a generated project, through the cache.

Brian2 writes a file for each piece of code, and nvcc spends ten seconds on the headers of each.
Here the pieces share a few translation units, each piece in a namespace of its own.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cortex_sim.backends.targets import Target
from cortex_sim.cache import cache_folder, cached, digest
from cortex_sim.compiler import call

_MOST_UNITS = 8
_INCLUDE = re.compile(r"^[ \t]*#\s*include.*$", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*#\s*define\s+(\w+)", re.MULTILINE)
_ENTRY = re.compile(r"^void (_(?:before_)?run_\w+)\(\)", re.MULTILINE)


def build(target: Target, folder: Path) -> Path:
    """The program of the project in `folder`, which is compiled unless the cache holds it."""
    paths = sorted(each for each in folder.rglob("*") if each.suffix in (target.suffix, ".h"))
    texts = {each.relative_to(folder).as_posix(): each.read_text() for each in paths}
    key = digest(repr((target.command, target.libraries, target.version, texts)).encode())

    def make(program: Path) -> None:
        names = []
        for number, text in enumerate(_units(texts, target.suffix)):
            names.append(name := f"unit{number}{target.suffix}")
            (folder / name).write_text(text)

        def compile_unit(name: str) -> str:
            compiled = str(program.with_name(f"{name}.o"))
            call([*target.command, "-I.", "-c", name, "-o", compiled], folder=folder)
            return compiled

        with ThreadPoolExecutor(len(names)) as pool:
            compiled = list(pool.map(compile_unit, names))
        call([*target.command, *compiled, *target.libraries, "-o", str(program)])

    return cached(cache_folder() / "programs" / key, ".main", make)


def _units(texts: dict[str, str], suffix: str) -> list[str]:
    """One for each core, of about the same length."""
    from joblib import cpu_count  # which, unlike os's, knows of a container's limit

    sources = {name: text for name, text in texts.items() if name.endswith(suffix)}
    pieces = [
        text
        for name, text in sources.items()
        if name.startswith("code_objects/") and not name.startswith("code_objects/after_run_")
    ]
    # rand.cu goes last, since it opens the namespace `brian` for all that follows.
    others = (name for name in sources if not name.startswith("code_objects/"))
    shared = sorted(others, key=lambda name: name == "rand.cu")
    bodies: list[list[str]] = [[] for _ in range(min(cpu_count(), _MOST_UNITS))]
    sizes = [sum(len(sources[name]) for name in shared)] + [0] * (len(bodies) - 1)
    for text in sorted(pieces, key=len, reverse=True):
        lightest = sizes.index(min(sizes))
        bodies[lightest].append(text)
        sizes[lightest] += len(text)
    units = list(map(_joined, bodies))
    units[0] += "".join(f'#include "{name}"\n' for name in shared)
    return list(filter(None, units))


def _joined(pieces: list[str]) -> str:
    lines = list(dict.fromkeys(each.strip() for text in pieces for each in _INCLUDE.findall(text)))
    for text in pieces:
        [entry] = _ENTRY.findall(text)
        lines += [f"namespace piece{entry} {{", _INCLUDE.sub("", text), "}"]
        lines += [f"#undef {name}" for name in _MACRO.findall(text)]
        lines.append(f"void {entry}() {{ piece{entry}::{entry}(); }}")
    return "".join(f"{line}\n" for line in lines)
