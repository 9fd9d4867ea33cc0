"""Which incoming values are known already, and which contradict what is known.

docs/reference/importing.md has the rules.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spectrebench._import.chance import TELLING_DIGITS_IN_PLACE, are_telling
from spectrebench._import.keys import ImportedRun
from spectrebench._model.arrays import Bools


class Value(NamedTuple):
    run: ImportedRun
    row: int
    #: None for a failed repeat.
    number: float | None
    repeat: int | None


#: The values under each key.
_ByKey = dict[int, list[Value]]


@dataclass(frozen=True)
class Conflict:
    """One key under which an incoming value takes the place of another."""

    new: Value
    old: list[Value]
    #: Whether the old values are of several files, or of a neighbour, so that nothing shows which to replace.
    is_unclear: bool = False


def _without(values: list[Value], others: list[Value]) -> list[Value]:
    """The values that are left once each of `others` has cancelled one equal value."""
    left = Counter(other.number for other in others)
    unmatched = []
    for value in values:
        left[value.number] -= 1
        if left[value.number] < 0:
            unmatched.append(value)
    return unmatched


class Matching:
    """Holds an import's runs against each other, and then against the stored ones."""

    def __init__(
        self, incoming: list[ImportedRun], stored: list[ImportedRun], carried: dict[ImportedRun, Bools]
    ) -> None:
        """`carried` has the stored runs of the files that have grown, with the rows already found in those files."""
        #: Each incoming run's rows that are known already.
        self.known: dict[ImportedRun, Bools] = {run: np.zeros(len(run.table), bool) for run in incoming}
        #: Those between two files of this import, and those with the store.
        self.among_files: list[Conflict] = []
        self.with_store: list[Conflict] = []
        contested = dict(_contested([*incoming, *stored]))
        accepted: _ByKey = defaultdict(list)
        for run in (run for run in incoming if run in contested):
            self._match_file(run, contested[run], accepted)
            for key, values in contested[run].items():
                accepted[key] += [value for value in values if not self.known[run][value.row]]
        in_store = _gathered(contested.get(run, {}) for run in stored if run not in carried)
        for run in (run for run in incoming if _is_loose(run) and run in contested):
            self._skip_overlap(run, contested[run], in_store)
        corrected = _corrected_files({run: contested[run] for run in incoming if run in contested}, in_store)
        dated = _gathered(contested.get(run, {}) for run in stored if run in carried and run.names("time"))
        for key, values in accepted.items():
            if held := [value for value in values if not _is_loose(value.run)]:
                is_growth = all(value.run.is_growth for value in held)
                of_their_past = [old for old in dated[key] if not (is_growth and carried[old.run][old.row])]
                self._match_stored(held, in_store[key] + of_their_past, corrected)

    def _skip(self, values: list[Value], new: list[Value]) -> None:
        for value in set(values) - set(new):
            self.known[value.run][value.row] = True

    def _match_file(self, run: ImportedRun, own: _ByKey, accepted: _ByKey) -> None:
        """Files that name no boot or time of their own are further repeats, unless they overlap."""
        if run.is_report or not run.dates_itself:
            self._skip_overlap(run, own, accepted)
            return
        for key, values in own.items():
            if (earlier := accepted.get(key)) and not _are_further_repeats(values, earlier):
                self._skip(values, new := _without(values, earlier))
                if new and (gone := _without(earlier, values)):
                    self.among_files.append(Conflict(new[0], gone))

    def _skip_overlap(self, run: ImportedRun, own: _ByKey, earlier: _ByKey) -> None:
        """A copy, or a log that has grown or rolled on, repeats a value in every test that it shares."""
        equal: list[Value] = []
        for key, values in own.items():
            if run.primary[values[0].row] and earlier.get(key):
                if len(new := set(_without(values, earlier[key]))) == len(values):
                    return
                equal += [value for value in values if value not in new]
        copied = (value.run for key in own for value in earlier.get(key, ()))
        if equal and (_are_no_chance(run, equal) or any(map(run.is_a_copy_of, copied))):
            self._skip(equal, [])
            for key, values in own.items():
                if not run.primary[values[0].row] and not run.is_report:
                    self._skip(values, _without(values, earlier.get(key, [])))
            if run.is_report:  # a reading's other metrics go with its primary one
                self.known[run] |= np.isin(run.readings, run.readings[[value.row for value in equal]])

    def _match_stored(self, values: list[Value], stored: list[Value], corrected: dict[str, str]) -> None:
        if not stored or _are_further_repeats(values, stored):
            return
        # Where these files were imported before, what other files gave is not theirs to contradict.
        files = {corrected[file] for value in values if (file := _file_of(value)) in corrected}
        theirs = [value for value in stored if _file_of(value) in files]
        gone, new = _without(theirs or stored, values), _without(values, stored)
        # A corrected value may equal a neighbour's by chance.
        like_a_neighbours = [value for value in _without(values, theirs) if value not in new] if theirs and gone else []
        new += like_a_neighbours[: max(0, len(gone) - len(new))]
        self._skip(values, new)
        run = values[0].run
        if gone and (new or (theirs and not (run.names("boot") or run.names("time")))):
            is_a_neighbours = len(set(map(_file_of, gone))) > 1 or (bool(files) and not run.dates_itself)
            self.with_store.append(Conflict((new or values)[0], gone, is_unclear=not theirs and is_a_neighbours))


def _gathered(parts: Iterable[_ByKey]) -> _ByKey:
    whole: _ByKey = defaultdict(list)
    for key, values in (pair for part in parts for pair in part.items()):
        whole[key] += values
    return whole


def _file_of(value: Value) -> str:
    return value.run.source or value.run.origin


def _corrected_files(incoming: dict[ImportedRun, _ByKey], stored: _ByKey) -> dict[str, str]:
    """For each incoming file, the stored one that it stands for: itself, or the one that shares most of its values."""
    shared: dict[str, Counter[str]] = defaultdict(Counter)
    for key, values in (pair for by_key in incoming.values() for pair in by_key.items()):
        numbers, counts = {value.number for value in values}, shared[_file_of(values[0])]
        for value in stored.get(key, ()):
            counts[_file_of(value)] += value.number in numbers
    found = {}
    for file, counts in shared.items():
        most = max(counts.values(), default=0)
        leaders = [other for other, count in counts.items() if count == most]
        if file in counts or len(leaders) == 1:
            found[file] = file if file in counts else leaders[0]
    return found


def _are_no_chance(run: ImportedRun, equal: list[Value]) -> bool:
    """In a report, all the metrics of a reading count, and a reading that says when it was made is known by that."""
    if not run.is_report:
        return are_telling([value.number for value in equal])
    rows = np.isin(run.readings, run.readings[[value.row for value in equal]])
    return run.names("time") or are_telling(run.table["value"].filter(rows).to_pylist(), TELLING_DIGITS_IN_PLACE)


def _is_loose(run: ImportedRun) -> bool:
    """Whether nothing says that a run is of the same measurement as another, so that it contradicts none.

    That holds for a tool's report with no time, and for the undated rows that a table has gained.
    """
    return (run.is_report and not run.names("time")) or (run.is_growth and not run.dates_itself)


def _are_further_repeats(values: list[Value], earlier: list[Value]) -> bool:
    """Whether the files number their repeats on from the earlier ones. Our own numbering starts at 0."""
    repeats = {value.repeat for value in values}
    return not values[0].run.names("time") and repeats.isdisjoint({None, 0, *(value.repeat for value in earlier)})


def _contested(runs: list[ImportedRun]) -> Iterator[tuple[ImportedRun, _ByKey]]:
    """The values under each key that several runs have. Most imports have none, which is quick to see."""
    neighbours: dict[tuple[str | None, str | None], list[ImportedRun]] = defaultdict(list)
    for run in runs:
        neighbours[run.first("config"), run.first("host")].append(run)
    for some in (some for some in neighbours.values() if len(some) > 1):
        keys = pd.Index(np.concatenate([pd.unique(run.keys) for run in some]))
        shared = keys[keys.duplicated()].unique()
        for run in some:
            rows = np.flatnonzero(shared.get_indexer(pd.Index(run.keys)) >= 0)
            numbers, repeats = (run.table[name].take(rows).to_pylist() for name in ("value", "repeat"))
            by_key: _ByKey = defaultdict(list)
            for key, row, number, repeat in zip(run.keys[rows].tolist(), rows.tolist(), numbers, repeats, strict=True):
                by_key[key].append(Value(run, row, number if number == number else None, repeat))
            if by_key:
                yield run, by_key
