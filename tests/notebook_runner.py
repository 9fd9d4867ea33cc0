"""Executes notebooks. As a script, it refreshes the committed outputs."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def execute(path, folder):
    notebook = nbformat.read(path, as_version=4)
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    client = NotebookClient(notebook, timeout=300, record_timing=False, resources={"metadata": {"path": str(folder)}})
    return client.execute(env=environment)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))):
        with tempfile.TemporaryDirectory() as folder:
            notebook = execute(path, folder)
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            # Progress and warnings name folders of the machine that ran it.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, path)
