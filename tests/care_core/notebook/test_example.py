import re
from pathlib import Path

import nbclient
import nbformat

EXAMPLE = Path(__file__).parents[3] / "docs/examples/notebook.ipynb"


def test_the_example_notebook_runs_with_real_encoders(tmp_path):
    notebook = nbformat.read(EXAMPLE, as_version=4)
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    pages = [output["data"].get("text/html", "") for output in outputs if "data" in output]
    before, after = map(int, re.search(r"(\d+) before, (\d+) after", text).groups())
    as_given, cleaned = map(int, re.search(r"(\d+)% from the given labels, (\d+)%", text).groups())
    assert after < before / 3
    assert cleaned > as_given
    assert any(page.startswith("<iframe") for page in pages)
    assert any(page.count("<img") == 12 for page in pages)
