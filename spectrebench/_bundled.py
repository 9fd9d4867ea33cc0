"""The data and notebooks that ship with the package."""

import shutil
from pathlib import Path

from spectrebench._errors import InputError
from spectrebench._text import PathLike, listing

_PACKAGE = Path(__file__).parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_files" if (_PACKAGE / "_files").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"


def copy_notebooks(directory: PathLike) -> list[Path]:
    """Copy the notebooks into `directory` and return their paths. Nothing is overwritten."""
    folder = Path(directory).expanduser()
    copies = {source: folder / source.name for source in sorted((_ROOT / "notebooks").glob("*.ipynb"))}
    if taken := [copy.name for copy in copies.values() if copy.exists()]:
        raise InputError(f"{folder} already holds {listing(taken)}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(source, copy) for source, copy in copies.items()]
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error
