"""Every notebook runs from top to bottom, and draws."""

import shutil
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

NOTEBOOKS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_it_runs(root, tmp_path, file):
    shutil.copytree(root / "notebooks", tmp_path / "notebooks")
    (tmp_path / "tests").symlink_to(root / "tests")
    notebook = nbformat.read(file, as_version=4)
    place = {"metadata": {"path": tmp_path / "notebooks"}}
    nbclient.NotebookClient(notebook, timeout=120, resources=place).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"image/png", "text/html"} <= {
        kind for output in outputs for kind in output.get("data", {})
    }
    assert [output for output in outputs if output.get("name") == "stderr"] == []
