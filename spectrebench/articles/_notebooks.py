"""The notebooks that ship with the package."""

import os
import shutil
from pathlib import Path

from spectrebench._model.bundled import NOTEBOOKS
from spectrebench._model.errors import InputError
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.words import listing
from spectrebench._model.workload_names import natural


def copy_notebooks(directory: PathLike) -> list[Path]:
    """Copy the notebooks out of the package. Nothing is overwritten.

    Parameters
    ----------
    directory : path
        Where to put them.

    Returns
    -------
    list of pathlib.Path
        The copies.

    Examples
    --------
    >>> import tempfile
    >>> import spectrebench as sb
    >>> sb.copy_notebooks(tempfile.mkdtemp())[0].name
    '1-getting-started.ipynb'
    """
    folder = local_path(directory)
    copies = {source: folder / source.name for source in sorted(NOTEBOOKS.glob("*.ipynb"), key=natural)}
    if taken := [copy.name for copy in copies.values() if os.path.lexists(copy)]:
        raise InputError(f"{folder} already holds {listing(taken)}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(source, copy) for source, copy in copies.items()]
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
