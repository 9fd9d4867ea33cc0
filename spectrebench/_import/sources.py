"""Imported files as a store keeps them. They let a later import see that a file has grown or rolled on."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._import import chance
from spectrebench._model.errors import InputError
from spectrebench._model.files import decode
from spectrebench._model.masking import MASK, MAY_HOLD_A_SECRET
from spectrebench._store.location import Store
from spectrebench._store.names import SOURCES, slug
from spectrebench._system.cmdline_masking import NAMES_A_CMDLINE, hidden_words, mask_log

_DIGEST_LENGTH = 16
_NAME = re.compile(rf"{SOURCES}/([0-9a-f]{{16}})-(?:([0-9a-f]{{16}})-(\d+)-)?(.*)")
# Where a store does not say which path a file came from, only a few of one name are worth trying.
_MOST_OF_ONE_NAME = 3


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def digest_of_path(path: Path) -> str:
    return digest_of(bytes(path.resolve()))


def digest_in(name: str | None) -> str | None:
    """The digest of a kept file's content, from its name."""
    return found[1] if (found := _NAME.fullmatch(name or "")) else None


@dataclass(frozen=True)
class Source:
    """A file that is being imported."""

    #: With its secrets masked, where that can be done.
    data: bytes
    #: False for a workbook or the like that holds a secret, which cannot be cut out of it.
    may_be_kept: bool
    #: Whether another file with these bytes must be a copy.
    is_telling: bool
    path_digest: str
    file_name: str

    @classmethod
    def of(cls, path: Path, data: bytes, frame: pd.DataFrame, runs: list[pa.Table]) -> "Source":
        masked = _without_secrets(data, frame, runs)
        is_telling = chance.is_telling(data, frame["value"].head(100).tolist())
        name = f"{slug(path.stem)}.{slug(path.suffix)}"
        return cls(masked or data, masked is not None, is_telling, digest_of_path(path), name)

    @cached_property
    def digest(self) -> str:
        return digest_of(self.data)


@dataclass(frozen=True)
class Version:
    """A kept file. Its name tells all of this but its size."""

    name: str
    size: int
    digest: str
    #: None in a store from before 0.3.
    path_digest: str | None
    #: It counts the imports of that path.
    number: int
    file_name: str

    def may_be_of(self, source: Source) -> bool:
        return self.path_digest == source.path_digest if self.path_digest else self.file_name == source.file_name


class KeptSources:
    """What one listing of a store tells about the files that it keeps."""

    def __init__(self, store: Store) -> None:
        self._by_digest: dict[str, list[Version]] = defaultdict(list)
        self._by_name: dict[str, list[Version]] = defaultdict(list)
        sizes = store.sizes(SOURCES)
        for name, size in sizes.items():
            if parts := _NAME.fullmatch(f"{SOURCES}/{name}"):
                version = Version(parts[0], size, parts[1], parts[2], int(parts[3] or 0), parts[4])
                self._by_digest[version.digest].append(version)
                self._by_name[version.path_digest or version.file_name].append(version)
        self._sizes = np.unique(np.array(list(sizes.values()), np.int64))

    def starts_of(self, source: Source) -> Iterator[Version]:
        """The kept files, of any path, that this one starts with or equals. None of them is read for that."""
        letters = np.frombuffer(source.data, np.uint8)
        sizes = self._sizes[(self._sizes > 0) & (self._sizes < len(letters))]
        ends_a_line = np.isin(letters[sizes - 1], list(b"\n\0")) | np.isin(letters[sizes], list(b"\r\n"))
        digest, hashed = hashlib.sha256(), 0
        for size in sizes[ends_a_line].tolist():
            digest.update(memoryview(source.data)[hashed:size])
            hashed = size
            yield from self._by_digest.get(digest.hexdigest()[:_DIGEST_LENGTH], ())
        yield from self._by_digest.get(source.digest, ())

    def latest_of(self, source: Source) -> list[Version]:
        """What this path held when it was last imported, or else the few files that it may have held."""
        if own := self._by_name.get(source.path_digest):
            return [max(own, key=lambda version: version.number)]
        namesakes = self._by_name.get(source.file_name, [])
        return namesakes if len(namesakes) <= _MOST_OF_ONE_NAME else []

    def name_for(self, source: Source) -> str:
        for version in self._by_digest.get(source.digest, ()):
            if version.may_be_of(source):
                return version.name
        number = 1 + max((version.number for version in self._by_name.get(source.path_digest, ())), default=0)
        return f"{SOURCES}/{source.digest}-{source.path_digest}-{number}-{source.file_name}"


def number_in(name: str | None) -> int:
    """Which import of its path a kept file is from."""
    return int(found[3] or 0) if (found := _NAME.fullmatch(name or "")) else 0


def _without_secrets(data: bytes, frame: pd.DataFrame, runs: list[pa.Table]) -> bytes | None:
    cmdlines = tuple(map(str, frame["cmdline"].dropna().unique())) if "cmdline" in frame else ()
    narrow = data.replace(b"\0", b"") if b"\0" in data[:100] else data  # UTF-16 too
    ends = pa.array([0, len(narrow)], pa.int64()).buffers()[1]
    letters = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(narrow)])  # without a copy
    is_suspect = pc.match_substring_regex(letters, f"{MAY_HOLD_A_SECRET}|{NAMES_A_CMDLINE}")[0].as_py()
    has_masks = any(map(hidden_words, cmdlines)) or any(map(_has_masks, runs))
    if not is_suspect and not has_masks:
        return data
    try:
        text = decode(data)
    except InputError:
        return None if has_masks else data
    masked = mask_log(text, cmdlines)
    return data if masked == text else masked.encode()


def _has_masks(run: pa.Table) -> bool:
    return any(MASK in (text or "") for name in ("parameters", "labels") for text in run[name].unique().to_pylist())
