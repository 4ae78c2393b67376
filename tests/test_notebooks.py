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
    stored = [pictures(cell.get("outputs", [])) for cell in notebook.cells]
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    assert [pictures(cell.get("outputs", [])) for cell in notebook.cells] == stored
    assert sum(stored) >= 3
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    if "interact(" in path.read_text():  # a widget keeps its own outputs, errors too
        [widgets] = notebook.metadata.widgets.values()
        shown = [k for each in widgets["state"].values() for k in each["state"].get("outputs", [])]
        assert len(shown) == pictures(shown) > 0
