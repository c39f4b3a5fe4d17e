"""Every notebook runs from top to bottom on the CPU."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_is_stored_clean_and_runs_without_warnings(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.outputs for cell in code_cells(notebook))

    # Whatever a notebook writes goes to a scratch folder. The kernel draws figures inline.
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}})
    client.execute(env=environment | {"GPUCLUST_BACKEND": "numpy"})

    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert outputs
    assert not [
        out.text for out in outputs if out.get("name") == "stderr" and "Warning" in out.text
    ]
