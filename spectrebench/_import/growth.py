"""Which of a file's values it held when it was imported before. Its rows decide that, as they are written."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spectrebench._formats.detection import read_content
from spectrebench._formats.reading import Content
from spectrebench._import.chance import TELLING_DIGITS_IN_PLACE, are_telling
from spectrebench._import.collecting import ResultFile
from spectrebench._import.sources import KeptSources, Version
from spectrebench._model.arrays import Bools, Hashes, Ints
from spectrebench._model.errors import SpectrebenchError
from spectrebench._store.location import Store

# A log that rolls on is looked for at this many places where its first row stood.
_MOST_STARTS = 1000


@dataclass(frozen=True)
class Past:
    """What a store's kept files show of a file that is imported again."""

    #: For each value of its content, whether an earlier version held it.
    is_old: Bools
    #: The names of those versions in the store.
    versions: set[str]
    is_unchanged: bool = False
    #: Whether it has lost rows from its top.
    has_rolled: bool = False


class _Overlap(NamedTuple):
    is_old: Bools
    has_rolled: bool = False


def past_of(file: ResultFile, kept: KeptSources, store: Store) -> Past | None:
    """None for a file that is new, or was written anew."""
    source = file.source
    starts = [version for version in kept.starts_of(source) if version.may_be_of(source) or source.is_telling]
    names = {version.name for version in starts}
    if starts and starts[-1].digest == source.digest:
        return Past(np.ones(len(file.content.frame), bool), names, is_unchanged=True)
    found = []
    for version in dict.fromkeys([*starts[-1:], *kept.latest_of(source)]):
        is_a_start = version.name in names
        data = source.data[: version.size] if is_a_start else store.read(version.name)
        overlap = _overlap_with(file, data or b"")
        if overlap and _is_no_chance(file, overlap.is_old, version, is_a_start):
            found.append(Past(overlap.is_old, {*names, version.name}, has_rolled=overlap.has_rolled))
    return max(found, key=lambda past: int(past.is_old.sum()), default=None)


def _is_no_chance(file: ResultFile, is_old: Bools, version: Version, is_a_start: bool) -> bool:
    """A file that was written anew can have some of the old figures, but hardly their dates or many digits."""
    frame = file.content.frame
    is_dated = "time" in frame and frame["time"][is_old].notna().all()
    if version.may_be_of(file.source) and (is_a_start or is_dated):
        return True
    return are_telling(frame["value"][is_old].head(100).tolist(), TELLING_DIGITS_IN_PLACE)


def _overlap_with(file: ResultFile, earlier: bytes) -> _Overlap | None:
    try:
        # Only its rows are wanted, so any direction will do.
        content = read_content(earlier, replace(file.options, higher_is_better=True))
    except SpectrebenchError:
        return None
    (before, _), (now, row_of_value) = _rows(content), _rows(file.content)
    overlap = _at_its_start(before, now) or _in_between(before, now)
    return overlap and overlap._replace(is_old=overlap.is_old[row_of_value])


def _rows(content: Content) -> tuple[Hashes, Ints]:
    """The fingerprint of each row or reading that has values, in order, and which of them each value is from."""
    places, row_of_value = np.unique(content.places, return_inverse=True)
    return content.fingerprints().loc[places].to_numpy(), row_of_value


def _at_its_start(before: Hashes, now: Hashes) -> _Overlap | None:
    """The file starts with all of its old rows, or with the last of them."""
    for start in np.flatnonzero(before == now[0])[:_MOST_STARTS].tolist():
        if np.array_equal(before[start:], now[: len(before) - start]):
            return _Overlap(np.arange(len(now)) < len(before) - start, has_rolled=start > 0)
    return None


def _in_between(before: Hashes, now: Hashes) -> _Overlap | None:
    """The file has all of its old rows in their order, with new ones above or among them."""
    is_old, rows = np.zeros(len(now), bool), enumerate(now.tolist())
    for wanted in before.tolist():
        if (row := next((row for row, fingerprint in rows if fingerprint == wanted), None)) is None:
            return None
        is_old[row] = True
    return _Overlap(is_old)
