from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def pictures(outputs):
    return sum("image/png" in each.get("data", {}) for each in outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda each: each.stem)
def test_notebook_runs_and_holds_its_pictures(path, tmp_path):
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    stored = [pictures(cell.outputs) for cell in cells]
    client = NotebookClient(notebook, timeout=400, resources={"metadata": {"path": tmp_path}})
    # nbclient's own messages to a widget can hang the kernel. Without, its cell gets its outputs.
    client.comm_open_handlers = {}
    client.execute()
    assert sum(stored) >= 3
    for cell, count in zip(cells, stored, strict=True):
        assert pictures(cell.outputs) == (1 if "interact(" in cell.source else count)
        assert [
            k for k in cell.outputs if k.output_type == "error" or k.get("name") == "stderr"
        ] == []
