"""A copy of the user's folder in which a build starts afresh, and from which it cannot reach back."""

import os
import shutil
import time
from pathlib import Path

from spectrebench._measure.workloads.sources import files_to_copy
from spectrebench._model.errors import InputError

MOST_BYTES = 2**30
# A folder with one of these was configured for its own path, so a build in the copy would write to the original.
_CONFIGURED = ("CMakeCache.txt", "meson-private")
_BUILT = (b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".C", ".S", ".go")
# Seconds ago. Sources are newest, so that no stamp file vouches for an old object. All else is of one age, so that
# nothing sets autoconf or the like going.
_AGE_OF_A_SOURCE, _AGE_OF_THE_REST, _AGE_OF_WHAT_WAS_BUILT = 10, 20, 86400


def copy_for_building(folder: Path, copy: Path) -> None:
    """An old object goes if it has a source. All else that was built stays, as a needed library may, but is old."""
    if name := next((name for name in _CONFIGURED if (folder / name).exists()), None):
        raise InputError(f"This folder holds {name}, which ties a build to it. Run from a folder of sources alone.")
    files = list(files_to_copy(folder, MOST_BYTES))
    configured = {
        parent for parent in {path.parent for path in files} if any((parent / name).exists() for name in _CONFIGURED)
    }
    now, stems = time.time(), {path.stem for path in files if path.suffix in _SOURCES}
    copy.mkdir()
    for parent, folders, _ in os.walk(folder):  # a build may expect an empty folder to be there
        folders[:] = [
            name
            for name in folders
            if name != ".git" and not Path(parent, name).is_symlink() and Path(parent, name) not in configured
        ]
        for name in folders:
            (copy / Path(parent, name).relative_to(folder)).mkdir()
    for path in (path for path in files if configured.isdisjoint(path.parents)):
        placed = copy / path.relative_to(folder)
        if path.is_symlink():
            goal = path.resolve()
            placed.symlink_to(os.path.relpath(goal, path.parent) if goal.is_relative_to(folder) else goal)
        elif path.is_file() and not (path.suffix == ".o" and path.stem in stems):
            shutil.copy(path, placed)
            moment = now - _age_of(placed)
            os.utime(placed, (moment, moment))


def _age_of(file: Path) -> int:
    with file.open("rb") as stream:
        if stream.read(4) in _BUILT:
            return _AGE_OF_WHAT_WAS_BUILT
    return _AGE_OF_A_SOURCE if file.suffix in _SOURCES else _AGE_OF_THE_REST
