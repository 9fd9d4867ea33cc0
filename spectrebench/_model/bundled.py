"""Where the data and notebooks that ship with the package lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_files" if (_PACKAGE / "_files").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"
