import nbformat
import pytest
from notebook_runner import execute
from support import ROOT

import spectrebench as sb

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_committed_with_its_charts(path, tmp_path):
    assert pictures(execute(path, tmp_path)) == pictures(nbformat.read(path, as_version=4)) > 0


def test_notebooks_are_copied_out_and_never_over_others(cli):
    assert len(cli("notebooks", "mine").out.splitlines()) == len(NOTEBOOKS) == 8
    with pytest.raises(sb.SpectrebenchError, match="already holds"):
        sb.copy_notebooks("mine")
