"""What has been imported, so that the same evidence is never counted twice."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from spectrebench._errors import warn
from spectrebench._frames import combine
from spectrebench._text import counted

_EVIDENCE = ["workload", "metric", "value", "repeat"]


def fingerprints(table: pa.Table, *more: str) -> NDArray[np.uint64]:
    frame = table.select([*_EVIDENCE, *more]).to_pandas().astype({"repeat": float})
    return np.asarray(pd.util.hash_pandas_object(frame, index=False), np.uint64)


def split(table: pa.Table, columns: list[str]) -> Iterator[pa.Table]:
    numbers, _ = combine(table.select(columns).to_pandas(), columns)
    for rows in np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1]):
        yield table.take(rows)


class Ledger:
    """A run repeats an earlier one when either holds all of the other's values, as a grown log does.

    A few equal values prove nothing: rounded figures often coincide.
    """

    def __init__(self, stored: pa.Table | None = None) -> None:
        self._runs: list[tuple[str, frozenset[int]]] = []
        self._holders: dict[int, list[int]] = {}
        for run in split(stored, ["run"]) if stored else []:
            self._enter(run["config"][0].as_py(), frozenset(fingerprints(run).tolist()))

    def _enter(self, config: str, prints: frozenset[int]) -> None:
        for fingerprint in prints:
            self._holders.setdefault(fingerprint, []).append(len(self._runs))
        self._runs.append((config, prints))

    def admit(self, run: pa.Table, source: str) -> pa.Table:
        """The rows of `run` that are new under its config."""
        config, rows = run["config"][0].as_py(), fingerprints(run).tolist()
        prints = frozenset(rows)
        related = (self._runs[number] for number in {n for one in prints for n in self._holders.get(one, ())})
        repeated = [(other, theirs) for other, theirs in related if theirs <= prints or prints <= theirs]
        known = frozenset().union(*(theirs for other, theirs in repeated if other == config))
        fresh = run.filter(pa.array([fingerprint not in known for fingerprint in rows]))
        if known:
            warn(f"{source}: skipped {counted(len(run) - len(fresh), 'value')} already imported under {config}.")
        for other in sorted({other for other, theirs in repeated if other != config and theirs == prints and fresh}):
            warn(f"{source}: the same values are under both {other} and {config}. One may be the wrong file.")
        self._enter(config, prints - known)
        return fresh
