"""The notebooks run, and are stored with the outputs of one whole run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
each_notebook = pytest.mark.parametrize("name", sorted(p.name for p in FOLDER.glob("*.ipynb")))


def check_outputs(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(?<![\w.])/\w+/\w|\b[A-Z]:\\", text), "an absolute path"


@each_notebook
def test_it_is_stored_with_its_outputs(name):
    check_outputs(FOLDER / name)


@pytest.mark.slow
@each_notebook
def test_it_runs_at_a_small_size(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SCOPA_NOTEBOOK_SIZE", "small")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    copy = shutil.copy(FOLDER / name, tmp_path)
    subprocess.run([sys.executable, FOLDER / "execute.py", copy], cwd=tmp_path, check=True)
    check_outputs(copy)
