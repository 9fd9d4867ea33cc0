"""The files beside a suite that its commands use. When those change, what was measured before is stale."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from spectrebench._measure.plan import Plan
from spectrebench._measure.workloads.command import SOURCE_VARIABLE
from spectrebench._measure.workloads.sources import files_to_copy
from spectrebench._model.bundled import DATA
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import OUTPUT_SIGNATURE, is_our_own_output
from spectrebench._store.location import Store

# A larger file is known by its size and its time.
_MOST_BYTES_READ = 2**23
_MOST_SHARE_OF_THE_TIME = 0.02


class SourceFiles:
    """What is there when a plan starts. The store, the plan, our reports and what the run writes do not count."""

    def __init__(self, plan: Plan, store: Store, written: Iterable[str]) -> None:
        folders = {suite.source.resolve() for suite in plan.suites if SOURCE_VARIABLE in repr(suite.keys)}
        self._folders = sorted(folder for folder in folders if not folder.is_relative_to(DATA.resolve()))
        self._left_out = [Path(store.root).resolve(), *([plan.file.resolve()] if plan.file else [])]
        #: A digest of the name of each file that changed while the plan ran.
        self.written = set(written)
        self._next_look = 0.0
        try:
            files = dict(self._files())
        except InputError:
            warn(f"{self._folders[0]} holds too many files to watch, so a change to them is not noticed.")
            self._folders, files = [], {}
        self._stamps = {name: _stamp(path) for name, path in files.items()}
        self._contents = {name: content for name, path in files.items() if (content := _content(path))}
        self.written |= {name for name, path in files.items() if is_our_own_output(path.stat())}

    def _files(self) -> Iterator[tuple[str, Path]]:
        for number, folder in enumerate(self._folders):
            for path in files_to_copy(folder, 2**63, left_out=self._left_out):
                if path not in self._left_out and path.is_file():
                    name = os.fsencode(f"{number}/{path.relative_to(folder)}")
                    yield hashlib.sha256(name).hexdigest()[:10], path

    @property
    def digest(self) -> str | None:
        """None where no command uses any."""
        if not self._folders:
            return None
        read = sorted(pair for pair in self._contents.items() if pair[0] not in self.written)
        return hashlib.sha256(repr(read).encode()).hexdigest()[:16]

    def note_what_was_written(self, at_once: bool = False) -> None:
        """In a large folder this is done only now and then, unless it is wanted `at_once`."""
        if self._folders and (at_once or time.monotonic() >= self._next_look):
            began = time.monotonic()
            with suppress(InputError, FileNotFoundError):
                stamps = {name: _stamp(path) for name, path in self._files()}
                self.written |= {name for name, _ in stamps.items() ^ self._stamps.items()}
            self._next_look = began + (time.monotonic() - began) / _MOST_SHARE_OF_THE_TIME


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _content(path: Path) -> str | None:
    """A digest of a file. None for a report or a chart of ours."""
    with suppress(PermissionError):
        if path.stat().st_size <= _MOST_BYTES_READ:
            data = path.read_bytes()
            return None if OUTPUT_SIGNATURE.encode() in data[:4096] else hashlib.sha256(data).hexdigest()
    return str(_stamp(path))
