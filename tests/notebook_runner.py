"""Executes notebooks. As a script, it refreshes the committed outputs."""

import base64
import io
import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image


def execute(path, folder, **options):
    notebook = nbformat.read(path, as_version=4)
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    client = NotebookClient(
        notebook, timeout=300, record_timing=False, resources={"metadata": {"path": str(folder)}}, **options
    )
    return client.execute(env=environment)


def with_smaller_pictures(notebook):
    """256 colours are plenty for a chart, and take a third of the room in the package."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if picture := output.get("data", {}).get("image/png"):
            smaller = io.BytesIO()
            image = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")
            image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
                smaller, "png", optimize=True
            )
            output["data"]["image/png"] = base64.b64encode(smaller.getvalue()).decode()
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))):
        with tempfile.TemporaryDirectory() as folder:
            notebook = execute(path, folder)
        nbformat.write(with_smaller_pictures(notebook), path)
