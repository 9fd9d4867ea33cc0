"""The folder of a suite's file, on the measured machine."""

import io
import os
import shlex
import tarfile
from collections.abc import Container, Iterator
from pathlib import Path

from spectrebench._model.errors import InputError
from spectrebench._model.units import show_size
from spectrebench._targets.base import Target

_MOST_FILES = 100_000
_MOST_BYTES_SENT = 2**28


def files_to_copy(folder: Path, most_bytes: int, left_out: Container[Path] = ()) -> Iterator[Path]:
    """Each file and link below `folder`, but for git's own folder and any that is `left_out`.

    It stops as soon as they are too many.
    """
    size = count = 0
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name != ".git" and Path(parent, name) not in left_out]
        for path in (Path(parent, name) for name in (*names, *links)):
            size, count = size + path.lstat().st_size, count + 1
            if size > most_bytes or count > _MOST_FILES:
                raise InputError(
                    f"{folder} is too large to copy: it holds over {show_size(most_bytes)} or {_MOST_FILES:,} files. "
                    "Use a folder that holds only what is needed."
                )
            yield path


def place_on(target: Target, source: Path, folder: str) -> str:
    """Where commands find the files of `source`. If they must be sent, they go into `folder`."""
    if target.has_our_files:
        return str(source.absolute())
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path in list(files_to_copy(source, _MOST_BYTES_SENT)):
            archive.add(path, path.relative_to(source), recursive=False)
    target.write(f"{folder}/.source.tar", packed.getvalue())
    unpack = f"cd {shlex.quote(folder)} && mkdir .source && tar -xf .source.tar -C .source --no-same-owner"
    target.output(f"{unpack} && rm .source.tar", f"Sending {source}")
    return f"{folder}/.source"
