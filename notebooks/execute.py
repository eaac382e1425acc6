"""Execute notebooks and store their outputs in place: `python notebooks/execute.py [FILE ...]`."""

import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

# A warning starts with the path of the file that gave it, and ends with that file's line.
WARNING = re.compile(r"^.+:\d+: (\w*Warning: .*\n)(?:  .*\n)?", re.MULTILINE)


def execute(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    client.execute(cwd=path.parent)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                output.text = WARNING.sub(r"\1", output.text)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in list(map(Path, sys.argv[1:])) or sorted(Path(__file__).parent.glob("*.ipynb")):
        print(path.name, flush=True)
        execute(path)
