"""What identifies an imported value: its config, host, drive and test, and its boot or time."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._import.labelling import with_constant
from spectrebench._import.sources import Source, digest_in
from spectrebench._model.arrays import Bools, Hashes
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.labels import COMMIT
from spectrebench._model.schema import from_json
from spectrebench._store.names import IMPORT_TAG_LENGTH, run_id

_TEST = ("suite", "workload", "parameters")
_KEY = ("config", "host", "device", *_TEST, "metric", "kernel", "boot", "block", "time")


@dataclass(frozen=True, eq=False)
class ImportedRun:
    """One config's rows from one file, stored or on their way in."""

    table: pa.Table
    #: For messages: the file's path, or the stored run's id.
    origin: str
    #: Whether it is a tool's own report, which nobody corrects.
    is_report: bool = False
    #: Whether the file itself names the boots or the times.
    dates_itself: bool = False
    #: The file, for a run on its way in.
    file: Source | None = None
    #: Whether it is only what its file has gained since an earlier import.
    is_growth: bool = False

    def first(self, column: str) -> str | None:
        cell: str | None = self.table[column][0].as_py()
        return cell

    def names(self, column: str) -> bool:
        return bool(self.table[column].null_count < len(self.table))

    @cached_property
    def source(self) -> str | None:
        """A digest of the path that it was imported from."""
        return read_experiment_record(self.first("study")).source

    @cached_property
    def raw(self) -> str | None:
        """The name under which the store keeps its file."""
        return self.first("raw")

    @cached_property
    def digest(self) -> str | None:
        """A digest of its file's content."""
        return self.file.digest if self.file else digest_in(self.raw)

    def is_a_copy_of(self, other: "ImportedRun") -> bool:
        """Whether its file has the other's bytes, and is that file or could not have them by chance."""
        has_same_bytes = self.digest == other.digest
        return bool(self.file and has_same_bytes and (self.file.is_telling or self.source == other.source))

    @cached_property
    def primary(self) -> Bools:
        marked = self.table["primary"].fill_null(False).to_numpy()
        return np.asarray(marked if marked.any() else ~marked)

    @cached_property
    def keys(self) -> Hashes:
        keys, labels = self.hashes(*_KEY), self.table["labels"].combine_chunks()
        if not pc.any(pc.match_substring(labels.dictionary, f'"{COMMIT}"')).as_py():
            return keys
        # Two commits can be measured on one day.
        commits = pa.array([_commit(text) for text in labels.dictionary.to_pylist()], pa.string())
        return keys + _cell_hashes(commits.dictionary_encode().take(labels.indices))

    @cached_property
    def readings(self) -> Hashes:
        """Equal for the metrics of one repeat of one test."""
        return self.hashes(*_TEST, "repeat", "time")

    def hashes(self, *columns: str) -> Hashes:
        """A hash of each row's cells, which does not depend on how the table codes its text."""
        hashes = np.zeros(len(self.table), np.uint64)
        for name in columns:
            hashes *= np.uint64(1_000_003)
            if self.names(name):
                hashes += _cell_hashes(self.table[name].combine_chunks())
        return pd.util.hash_array(hashes)

    @cached_property
    def values(self) -> int:
        return self.content()

    def content(self, *columns: str) -> int:
        """A hash of the primary values and these of their cells, in whatever order the rows come."""
        return int(self.hashes("value", *columns)[self.primary].sum())

    def only(self, rows: Bools) -> pa.Table:
        return self.table if rows.all() else self.table.filter(pa.array(rows))


def _commit(labels: str | None) -> str | None:
    commit = from_json(labels).get(COMMIT)
    return None if commit is None else str(commit)


def _cell_hashes(column: pa.Array) -> Hashes:
    """Zero where a cell is empty."""
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) > len(column):  # a small run cut from a large table
            column = column.dictionary_decode().dictionary_encode()
        hashes = pd.util.hash_array(column.dictionary.to_numpy(zero_copy_only=False), categorize=False)
        return np.asarray(np.append(hashes, np.uint64(0))[column.indices.fill_null(-1).to_numpy()])
    numbers = column if pa.types.is_floating(column.type) else column.cast(pa.int64())
    hashes = pd.util.hash_array(numbers.fill_null(0).to_numpy()) + np.uint64(1)
    return np.where(column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False), np.uint64(0), hashes)


class RunIds:
    """Names runs after their content, so that two imports at one moment, of one file or its copy, can be told."""

    def __init__(self, stored: pa.Table) -> None:
        self._taken = {run.partition("-")[2] for run in stored["run"].unique().to_pylist()}

    def named(self, table: pa.Table) -> pa.Table:
        without_path = table.drop_columns(["study", "raw"])
        first_and_last = [without_path.slice(row, 1).to_pylist() for row in (0, len(table) - 1)]
        digest = hashlib.sha256(repr(first_and_last).encode() + table["value"].to_numpy().tobytes())
        # Runs that were let in beside each other are no copies, however alike they are.
        while (tag := digest.hexdigest()[:IMPORT_TAG_LENGTH]) in self._taken:
            digest.update(b"next")
        self._taken.add(tag)
        return with_constant(table, "run", run_id(table["time"][0].as_py() or datetime.now(UTC), tag))


def stored_runs(table: pa.Table) -> list[ImportedRun]:
    codes = table["run"].combine_chunks().indices.to_numpy()
    order = codes.argsort(kind="stable")
    parts = (table.take(rows) for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(rows))
    return [ImportedRun(part, part["run"][0].as_py()) for part in parts]
