"""Which of an import's values are new, and which stored ones they replace."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._import.collecting import ResultFile, refuse_mixed_drives
from spectrebench._import.copies import SeenRuns
from spectrebench._import.duplicates import Conflict, Matching, Value
from spectrebench._import.keys import ImportedRun, stored_runs, with_run_id
from spectrebench._model.arrays import Bools
from spectrebench._model.errors import InputError, Option, Part, warn
from spectrebench._model.words import counted, joined, listing
from spectrebench._store.reading import COMPACT_SCHEMA


@dataclass(frozen=True)
class Admission:
    #: Each file, with those of its runs that hold anything new.
    files: list[tuple[ResultFile, list[pa.Table]]]
    #: Each stored run that loses values, with the rows that it keeps.
    replaced: dict[ImportedRun, Bools]


def admit(files: list[ResultFile], stored: pa.Table | None = None, replace: bool = False) -> Admission:
    """Refuses to contradict the store unless `replace` is set. A warning says what was skipped or replaced."""
    runs_of = [(file, [_incoming(file, table) for table in file.runs]) for file in files]
    incoming = [run for _, runs in runs_of for run in runs]
    earlier = _related(COMPACT_SCHEMA.empty_table() if stored is None else stored, incoming)
    configs = {run.first("config") for run in incoming}
    same_config = [(f"the stored run {run.origin}", run.table) for run in earlier if run.first("config") in configs]
    refuse_mixed_drives([*same_config, *((run.origin, run.table) for run in incoming)])

    kept: dict[ImportedRun, Bools] = {}
    copies, look_alikes = _find_copies(incoming, earlier)
    for run, original in list(copies.items()) if replace else []:
        if original in earlier:
            kept[original] = np.zeros(len(original.table), bool)
            del copies[run]
    matching = Matching([run for run in incoming if run not in copies], [run for run in earlier if run not in kept])
    _refuse_conflicts(matching, replace)
    for value in (value for conflict in matching.with_store for value in conflict.old):
        kept.setdefault(value.run, np.ones(len(value.run.table), bool))[value.row] = False

    is_new = {run: ~known for run, known in matching.known.items()}
    is_new |= {run: np.zeros(len(run.table), bool) for run in copies}
    _say_what_happens(is_new, copies, look_alikes)
    return Admission(
        [(file, [with_run_id(run.only(is_new[run])) for run in runs if is_new[run].any()]) for file, runs in runs_of],
        kept,
    )


def _incoming(file: ResultFile, table: pa.Table) -> ImportedRun:
    frame = file.content.frame
    is_report = "tool" in frame and not file.content.is_table
    dates_itself = any(name in frame and frame[name].notna().any() for name in ("boot", "time"))
    return ImportedRun(table, str(file.candidate.path), is_report, dates_itself)


def _related(stored: pa.Table, incoming: list[ImportedRun]) -> list[ImportedRun]:
    """The stored runs that share a key or a value with an incoming one, or whose drive only a letter names."""
    if not len(stored):
        return []
    values = pa.concat_arrays([run.table["value"].combine_chunks() for run in incoming])
    tools = [tool for run in incoming if (tool := run.first("tool")) in ("crystaldiskmark", "kdiskmark")]
    related = pc.or_(pc.is_in(stored["value"], values), pc.is_in(stored["tool"], pa.array(tools, pa.string())))
    keys = pa.array(np.concatenate([run.keys for run in incoming]))
    related = pc.or_(related, pc.is_in(pa.array(ImportedRun(stored, "").keys), keys))
    return stored_runs(stored.filter(pc.is_in(stored["run"], stored["run"].filter(related).cast(pa.string()).unique())))


def _find_copies(
    incoming: list[ImportedRun], stored: list[ImportedRun]
) -> tuple[dict[ImportedRun, ImportedRun], dict[ImportedRun, list[str]]]:
    """The original of each run that is one under other labels, and where else each run's values are."""
    seen, copies, look_alikes = SeenRuns(), {}, {}
    for run in stored:
        seen.add(run)
    for run in incoming:
        if original := seen.relabelled(run):
            copies[run] = original
        else:
            look_alikes[run] = list(seen.look_alikes(run))
            seen.add(run)
    return copies, look_alikes


def _refuse_conflicts(matching: Matching, replace: bool) -> None:
    if conflicts := matching.among_files:
        raise InputError(
            f"{_described(conflicts, conflicts[0].old[0].run.origin)} Nothing was stored. Leave one of the two files "
            "out. If both were measured, put {host} or {repeat} in a ",
            Option("layout"),
            ", or give each its own boots.",
        )
    if (conflicts := matching.with_store) and not replace:
        run = conflicts[0].new.run
        keep_both: list[Part] = ["name its boot with ", Option("boot")]
        raise InputError(
            f"{_described(conflicts, f'the stored run {conflicts[0].old[0].run.origin}')} Nothing was stored. ",
            *("If it corrects what is stored, pass ", Option("replace", True), ". If it is a new measurement, "),
            *(["give it its own boots or times"] if run.dates_itself else keep_both),
            *(", or name its machine with ", Option("host"), "."),
        )


def _described(conflicts: list[Conflict], other: str) -> str:
    new, old = conflicts[0].new, conflicts[0].old[0]
    cells = new.run.table.slice(new.row, 1).to_pylist()[0]
    moment = joined(cells["boot"] and f"boot {cells['boot']}", cells["time"] and f"{cells['time']:%Y-%m-%d %H:%M}")
    test = joined(f"{cells['workload']} under {cells['config']}", moment and f"({moment})", separator=" ")
    more = f" The two also differ in {counted(len(conflicts) - 1, 'other place')}." if len(conflicts) > 1 else ""
    return f"{new.run.origin} gives {_shown(new)} for {test}, where {other} has {_shown(old)}.{more}"


def _shown(value: Value) -> str:
    return "no value" if value.number is None else f"{value.number:.10g}"


def _say_what_happens(
    is_new: dict[ImportedRun, Bools], copies: dict[ImportedRun, ImportedRun], look_alikes: dict[ImportedRun, list[str]]
) -> None:
    skipped: dict[tuple[str, bool], list[ImportedRun]] = defaultdict(list)
    for run, rows in is_new.items():
        if not rows.all():
            skipped[str(run.first("config")), run in copies].append(run)
        for where in look_alikes.get(run, []) if rows.any() else []:
            warn(f"{run.origin}: the same values are {where}. One may be the wrong file.")
    for (config, is_copy), runs in skipped.items():
        values = counted(sum(int((~is_new[run]).sum()) for run in runs), "value")
        advice = " They have other labels there, which --replace would change to these." if is_copy else ""
        warn(f"{listing((run.origin for run in runs), 3)}: skipped {values} already imported under {config}.{advice}")
