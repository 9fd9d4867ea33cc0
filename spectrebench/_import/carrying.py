"""Finding a file's old values among the stored ones. They keep the labels under which they were first imported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from spectrebench._import.collecting import ResultFile
from spectrebench._import.growth import Past
from spectrebench._import.keys import ImportedRun
from spectrebench._import.labelling import rows_of_each_run
from spectrebench._import.sources import number_in
from spectrebench._model.arrays import Bools, Hashes, Ints
from spectrebench._model.labels import COMMIT
from spectrebench._model.schema import from_json

# What the reader says of a value. More rows can change that, as when a column starts to vary.
_DESCRIPTION = ("workload", "metric", "parameters", "time")
_WITH_THE_DESCRIPTION = ("primary", "labels", "threads", "size", "repeat")
# A file can name these itself. Otherwise an import's options do.
_LABELS = ("config", "host", "device", "boot", "suite")
# From the surest match to the least sure. Equal values pair off from the newest back.
_MATCHES = (("config", *_DESCRIPTION), _DESCRIPTION, ("config", "workload", "metric"), ("workload", "metric"), ())


@dataclass(frozen=True)
class Carried:
    """A file's values, without those that are stored from its earlier versions."""

    new: list[pa.Table]
    #: The runs of those versions, each with the rows that the file still holds.
    earlier: dict[ImportedRun, Bools]
    #: How many of its values they hold, and under which configs.
    count: int
    configs: list[str]
    #: The stored values that the longer file describes better, and for each run, which rows those replace.
    redescribed: list[pa.Table]
    outdated: dict[ImportedRun, Bools]


def carry_over(file: ResultFile, past: Past, stored: list[ImportedRun], replace: bool) -> Carried | None:
    """None where the file is to be held against the store as any other is."""
    versions = {run for run in stored if run.raw in past.versions}
    paths = {run.source for run in versions} - {None}
    runs = [run for run in stored if run in versions or run.source in paths]
    runs.sort(key=lambda run: (number_in(run.raw), run.origin))
    is_stored_whole = sum(len(run.table) for run in versions if run.digest == file.source.digest) >= len(past.is_old)
    if not versions or (past.is_unchanged and is_stored_whole):
        return None
    ours, theirs = (_joined(tables) for tables in (file.runs, [run.table for run in runs]))
    is_old = past.is_old[np.concatenate(file.rows)]
    partner = _partners(ours, is_old, theirs)
    if replace and 2 * (partner >= 0).sum() <= is_old.sum():
        return None  # it is read in another unit now, to correct what is stored
    described = np.flatnonzero(partner >= 0)
    _pair_off(partner, is_old, _digits(ours), _digits(theirs))
    if past.is_unchanged and (partner < 0).any():
        return None  # some of its values were replaced or removed since

    own = [name for name in _LABELS if name in file.content.frame]
    changed = described[_is_described_better(ours, described, theirs, partner[described], own, past.has_rolled)]
    is_new = _split(partner < 0, file.runs)
    return Carried(
        new=[run.filter(rows) for run, rows in zip(file.runs, is_new, strict=True) if rows.any()],
        earlier=_by_run(partner, runs),
        count=int((partner >= 0).sum()),
        configs=theirs.table["config"].take(partner[partner >= 0]).unique().to_pylist(),
        redescribed=_redescribed(ours.table.take(changed), theirs.table.take(partner[changed]), own),
        outdated={run: rows for run, rows in _by_run(partner[changed], runs).items() if rows.any()},
    )


def _by_run(rows: Ints, runs: list[ImportedRun]) -> dict[ImportedRun, Bools]:
    """Some rows of the runs, which are numbered as if they were one table."""
    tables = [run.table for run in runs]
    return dict(zip(runs, _split(np.isin(np.arange(sum(map(len, tables))), rows), tables), strict=True))


def _joined(tables: list[pa.Table]) -> ImportedRun:
    return ImportedRun(pa.concat_tables(tables).combine_chunks(), "")


def _split(rows: Bools, tables: list[pa.Table]) -> list[Bools]:
    return np.split(rows, np.cumsum([len(table) for table in tables])[:-1])


def _partners(ours: ImportedRun, is_old: Bools, theirs: ImportedRun) -> Ints:
    """For each of our rows, the stored row with its value, or -1."""
    partner = np.full(len(is_old), -1)
    for columns in _MATCHES:
        if (is_old & (partner < 0)).any():
            _pair_off(partner, is_old, ours.hashes("value", *columns), theirs.hashes("value", *columns))
    return partner


def _pair_off(partner: Ints, is_old: Bools, ours: Hashes, theirs: Hashes) -> None:
    """Give each old row that has no partner yet a free stored row with its key."""
    if not (waiting := np.flatnonzero(is_old & (partner < 0))).size:
        return
    free = np.setdiff1d(np.arange(len(theirs)), partner)
    found = pd.Index(_numbered(theirs[free])).get_indexer(pd.Index(_numbered(ours[waiting])))
    partner[waiting[found >= 0]] = free[found[found >= 0]]


def _numbered(keys: Hashes) -> Hashes:
    """Equal keys made distinct, by counting them from the last."""
    return np.asarray(keys + pd.Series(keys).groupby(keys).cumcount(ascending=False).to_numpy(np.uint64))


def _digits(run: ImportedRun) -> Hashes:
    """A value's first digits, which stay the same when `--unit` changes from ms to s."""
    values = np.abs(run.table["value"].to_numpy())
    with np.errstate(all="ignore"):
        return pd.util.hash_array(np.round(values / 10 ** np.floor(np.log10(values) + 1e-12), 9))


def _is_described_better(
    ours: ImportedRun, rows: Ints, theirs: ImportedRun, partners: Ints, own: list[str], has_rolled: bool
) -> Bools:
    """A file that has grown says more than it did. One that has rolled on may as well say less."""
    (detail, has_commit), (old_detail, had_commit) = _detail(ours, rows), _detail(theirs, partners)
    differs = ours.hashes(*_DESCRIPTION, *own)[rows] != theirs.hashes(*_DESCRIPTION, *own)[partners]
    says_more = (detail > old_detail) | ((detail == old_detail) & has_commit & ~had_commit)
    return np.asarray(says_more if has_rolled else differs | (has_commit != had_commit))


def _detail(run: ImportedRun, rows: Ints) -> tuple[Ints, Bools]:
    """How many parameters and dates each row has, and whether it names a commit."""
    parameters, labels = (run.table[name].take(rows).to_pandas() for name in ("parameters", "labels"))
    counts = np.array([*(len(from_json(text)) for text in parameters.cat.categories), 0])[parameters.cat.codes]
    has_commit = np.array([*(COMMIT in from_json(text) for text in labels.cat.categories), False])[labels.cat.codes]
    return counts + run.table["time"].take(rows).is_valid().to_numpy(), has_commit


def _redescribed(ours: pa.Table, stored: pa.Table, own: list[str]) -> list[pa.Table]:
    if not len(stored):
        return []
    for name in (*_DESCRIPTION, *_WITH_THE_DESCRIPTION, *own):
        stored = stored.set_column(stored.schema.get_field_index(name), name, ours[name])
    names = stored.select(["config", "host", "suite", "study", "raw"]).to_pandas()
    return [stored.take(rows) for rows in rows_of_each_run(names, list(names))]
