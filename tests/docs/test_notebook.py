"""The notebook of the manual runs, and shows tables and figures."""

import nbformat
from nbclient import NotebookClient

from support.studies import PROJECT


def test_the_notebook_is_stored_without_outputs_and_runs(tmp_path):
    notebook = nbformat.read(PROJECT / "docs/notebook.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in each for each in shown) == 3
    binary, frame, survival = (each["text/html"] for each in shown if "text/html" in each)
    assert "569 cases, 212 events" in binary and "The model minus the comparator" in binary
    assert "symmetry" in frame and "AUC at time 5" in survival
