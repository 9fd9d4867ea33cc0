"""Which incoming values are known already, and which contradict what is known. docs/importing.md has the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from spectrebench._import.keys import ImportedRun
from spectrebench._model.arrays import Bools

# Equal values with fewer digits than this, in all, may be chance: rounded figures often coincide.
_TELLING_DIGITS = 12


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


def are_telling(numbers: list[float | None]) -> bool:
    """Whether another file could hardly hold these values by chance."""
    distinct = {abs(number) for number in numbers[: 4 * _TELLING_DIGITS] if number is not None}
    digits = sum(len(f"{number:.8e}".partition("e")[0].replace(".", "").rstrip("0")) for number in distinct)
    return digits >= _TELLING_DIGITS or len(numbers) > 4 * _TELLING_DIGITS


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

    def __init__(self, incoming: list[ImportedRun], stored: list[ImportedRun]) -> None:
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
        in_store: _ByKey = defaultdict(list)
        for key, values in (pair for run in stored for pair in contested.get(run, {}).items()):
            in_store[key] += values
        for run in (run for run in incoming if _is_a_loose_report(run) and run in contested):
            self._skip_overlap(run, contested[run], in_store)
        for key, values in accepted.items():
            if key in in_store and (held := [value for value in values if not _is_a_loose_report(value.run)]):
                self._match_stored(held, in_store[key])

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
        if equal and (run.is_report or are_telling([value.number for value in equal])):
            self._skip(equal, [])
            for key, values in own.items():
                if not run.primary[values[0].row] and not run.is_report:
                    self._skip(values, _without(values, earlier.get(key, [])))
            if run.is_report:  # a reading's other metrics go with its primary one
                self.known[run] |= np.isin(run.readings, run.readings[[value.row for value in equal]])

    def _match_stored(self, values: list[Value], stored: list[Value]) -> None:
        if _are_further_repeats(values, stored):
            return
        self._skip(values, new := _without(values, stored))
        # Where these files were imported before, what other files gave is not theirs to contradict.
        sources = {value.run.source for value in values}
        theirs = [value for value in stored if value.run.source in sources]
        gone = _without(theirs or stored, values)
        is_undated = not (values[0].run.names("boot") or values[0].run.names("time"))
        if gone and (new or (theirs and is_undated)):
            self.with_store.append(Conflict((new or values)[0], gone))


def _is_a_loose_report(run: ImportedRun) -> bool:
    """Whether a run is a tool's report that has no time.

    With no time, nothing says that a tool's report is of the same measurement as another.
    """
    return run.is_report and not run.names("time")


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
