"""A chart as the bytes of a picture, and as a file."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spectrebench._model.errors import InputError
from spectrebench._model.files import OUTPUT_SIGNATURE, PathLike, write_output

#: Near the start of every file that we write, so that only such a file is ever replaced.


def picture_format(path: PathLike) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in ("png", "svg"):
        raise InputError(f"Cannot save a chart as {path}. End its name in .png or .svg.")
    return kind


def picture(ax: Axes, kind: str = "png") -> bytes:
    assert isinstance(ax.figure, Figure)
    buffer = io.BytesIO()
    metadata = {"Software" if kind == "png" else "Creator": OUTPUT_SIGNATURE}
    ax.figure.savefig(buffer, format=kind, dpi=130, metadata=metadata, bbox_inches="tight")
    return buffer.getvalue()


def save(ax: Axes, path: PathLike) -> Path:
    return write_output(path, picture(ax, picture_format(path)), OUTPUT_SIGNATURE.encode())
