"""The files that a traced program used, by their paths at each moment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_NOT_STORED = re.compile(r"/(proc|sys|dev(?!/shm/))/|/memfd:")


@dataclass(eq=False)
class File:
    """One regular file, from its making or emptying to its removal."""

    #: Its latest path. Empty once it is removed.
    path: str
    #: Whether it is known to have begun empty.
    began_empty: bool
    #: Whether the program would have made it, had it not been there.
    may_be_new: bool
    #: How far the program wrote, and how much it appended.
    written_end: int = 0
    appended: int = 0

    @property
    def size_before(self) -> int:
        """How much of it, now that the program has ended, that program did not write."""
        if self.began_empty or not os.path.isfile(self.path):  # noqa: PTH113 (which raises without permission)
            return 0
        return max(Path(self.path).stat().st_size - max(self.written_end, self.appended), 0)

    @property
    def is_new(self) -> bool:
        return self.began_empty or (self.may_be_new and not self.size_before)


class FileTree:
    """Which file each path names. None stands for a pipe, a folder or anything else that is no regular file."""

    def __init__(self) -> None:
        self._at: dict[str, File | None] = {}

    def open(self, path: str, flags: str) -> File | None:
        if not path.startswith("/") or _NOT_STORED.match(path) or re.search("O_DIRECTORY|O_PATH", flags):
            return None
        # A path that has gone by now was a regular file, unless the program made something else there.
        is_other = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
        if is_other or (path in self._at and self._at[path] is None):
            return None
        begins_empty = bool(re.search("O_TRUNC|O_EXCL|O_TMPFILE", flags))
        if begins_empty or path not in self._at:
            self._at[path] = File(path, begins_empty, may_be_new="O_CREAT" in flags)
        return self._at[path]

    def make_special(self, path: str) -> None:
        self._at[path] = None

    def link(self, path: str, new_path: str) -> None:
        self.remove(new_path)
        if path in self._at:
            file = self._at[new_path] = self._at[path]
            if file:
                file.path = new_path

    def rename(self, path: str, new_path: str) -> None:
        self.link(path, new_path)
        self.remove(path)

    def remove(self, path: str) -> None:
        if (file := self._at.pop(path, None)) and file.path == path:
            file.path = ""
