import re
from pathlib import Path

import grimp

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
HELPERS = {"atomic", "cache", "compiler", "extras", "memory", "progress"}


def test_imports_follow_the_table_in_the_docs():
    rows = re.findall(r"^\| `(\w+)(?:/|\.py)` \| [^|]+ \| ([^|]+) \|$", PAGE, re.MULTILINE)
    allowed = {part: set(imports.split(", ")) - {"nothing of ours"} for part, imports in rows}
    graph = grimp.build_graph("cortex_sim", cache_dir=None)
    found = {name.split(".")[1]: set() for name in graph.find_children("cortex_sim")}
    for module in graph.find_descendants("cortex_sim"):
        for imported in graph.find_modules_directly_imported_by(module) - {"cortex_sim"}:
            found[module.split(".")[1]].add(imported.split(".")[1])
    found = {part: imports - {part} - HELPERS for part, imports in found.items()}
    assert allowed.pop("cli") == {"all"}
    del found["cli"]
    assert found == allowed | {each: set() for each in HELPERS}
