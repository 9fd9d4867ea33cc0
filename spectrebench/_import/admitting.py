"""Which of an import's values are new, and which stored ones they replace."""

from collections import defaultdict
from dataclasses import dataclass, field
from dataclasses import replace as replace_fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._import.carrying import Carried, carry_over
from spectrebench._import.collecting import ResultFile
from spectrebench._import.copies import SeenRuns
from spectrebench._import.duplicates import Conflict, Matching, Value
from spectrebench._import.growth import Past
from spectrebench._import.keys import ImportedRun, RunIds, stored_runs
from spectrebench._import.labelling import with_constant
from spectrebench._import.mixed_drives import refuse_mixed_drives
from spectrebench._model.arrays import Bools
from spectrebench._model.errors import Call, InputError, Option, Part, warn
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.words import counted, joined, listing
from spectrebench._store.reading import COMPACT_SCHEMA


@dataclass
class Admission:
    #: Each file, with those of its runs that hold anything new.
    files: list[tuple[ResultFile, list[pa.Table]]] = field(default_factory=list)
    #: Each stored run that loses rows, with those that it keeps.
    kept: dict[ImportedRun, Bools] = field(default_factory=dict)
    #: Those of the lost rows that are stored again, as their longer file describes them. The others are replaced.
    redescribed: list[pa.Table] = field(default_factory=list)

    def lose(self, run: ImportedRun, rows: Bools | int | slice) -> None:
        self.kept.setdefault(run, np.ones(len(run.table), bool))[rows] = False

    @property
    def replaced(self) -> int:
        return sum(int((~rows).sum()) for rows in self.kept.values()) - sum(map(len, self.redescribed))


def admit(
    files: list[ResultFile],
    stored: pa.Table | None = None,
    pasts: dict[ResultFile, Past] | None = None,
    replace: bool = False,
) -> Admission:
    """Refuses to contradict the store unless `replace` is set. A warning says what was skipped or replaced."""
    stored, pasts = COMPACT_SCHEMA.empty_table() if stored is None else stored, pasts or {}
    runs_of = {file: [_incoming(file, table) for table in file.runs] for file in files}
    versions = {name for past in pasts.values() for name in past.versions}
    earlier = _related(stored, [run for runs in runs_of.values() for run in runs], versions)
    grown = {file: found for file, past in pasts.items() if (found := carry_over(file, past, earlier, replace))}
    runs_of |= {file: [_incoming(file, table, is_growth=True) for table in grown[file].new] for file in grown}
    incoming = [run for runs in runs_of.values() for run in runs]
    configs = {run.first("config") for run in incoming}
    same_config = [(f"the stored run {run.origin}", run.table) for run in earlier if run.first("config") in configs]
    refuse_mixed_drives([*same_config, *((run.origin, run.table) for run in incoming)])

    admission, ids = Admission(), RunIds(stored)
    copies, look_alikes = _find_copies([run for run in incoming if not run.is_growth], earlier)
    if replace:
        _relabel(copies, incoming, admission)
    matching = Matching(
        [run for run in incoming if run not in copies],
        [run for run in earlier if run not in admission.kept],
        {run: rows for carried in grown.values() for run, rows in carried.earlier.items()},
    )
    _refuse_conflicts(matching, replace)
    for file, carried in grown.items():
        _take_over(file, carried, admission, ids)
    for value in (value for conflict in matching.with_store for value in conflict.old):
        admission.lose(value.run, value.row)

    is_new = {run: ~known for run, known in matching.known.items()}
    is_new |= {run: np.zeros(len(run.table), bool) for run in copies}
    _say_what_happens(is_new, copies, look_alikes)
    corrected = {conflict.new.run: conflict.old[0].run for conflict in matching.with_store}
    for file, runs in runs_of.items():
        new = [_as_part_of(corrected.get(run), run.only(is_new[run])) for run in runs if is_new[run].any()]
        admission.files.append((file, list(map(ids.named, new))))
    return admission


def _incoming(file: ResultFile, table: pa.Table, is_growth: bool = False) -> ImportedRun:
    frame = file.content.frame
    is_report = "tool" in frame and not file.content.is_table
    dates_itself = any(name in frame and frame[name].notna().any() for name in ("boot", "time"))
    return ImportedRun(table, str(file.candidate.path), is_report, dates_itself, file.source, is_growth)


def _as_part_of(corrected: ImportedRun | None, table: pa.Table) -> pa.Table:
    """A correction counts as from the file that it corrects, so that the next one finds all of that file's values."""
    if corrected is None or corrected.source is None or corrected.first("origin") != "imported":
        return table
    record = replace_fields(read_experiment_record(table["study"][0].as_py()), source=corrected.source)
    return with_constant(table, "study", str(record.to_text()))


def _take_over(file: ResultFile, carried: Carried, admission: Admission, ids: RunIds) -> None:
    """Keep a grown file's old values as they were labelled, and say so."""
    path, new = file.candidate.path, sum(map(len, carried.new))
    rest = f" This import's options apply only to its {counted(new, 'new value')}." if new else ""
    if old := carried.count:
        warn(f"{path}: skipped {counted(old, 'value')} already imported under {listing(carried.configs)}.{rest}")
    # A copy of the file in the same import may have done this already.
    if carried.redescribed and admission.kept.keys().isdisjoint(carried.outdated):
        for run, rows in carried.outdated.items():
            admission.lose(run, rows)
        admission.redescribed += map(ids.named, carried.redescribed)
        values = counted(sum(map(len, carried.redescribed)), "stored value")
        warn(f"{path}: its new rows show the test or the date of {values} more clearly, and the store follows that.")


def _relabel(copies: dict[ImportedRun, ImportedRun], incoming: list[ImportedRun], admission: Admission) -> None:
    """Let a copy take the place of its stored original, unless the original's own file is imported with it."""
    paths = {run.source for run in incoming}
    for run, original in list(copies.items()):
        is_stored = original.file is None and original not in admission.kept
        if is_stored and (original.source == run.source or original.source not in paths):
            admission.lose(original, slice(None))
            del copies[run]


def _related(stored: pa.Table, incoming: list[ImportedRun], versions: set[str]) -> list[ImportedRun]:
    """The stored runs that share a key, a value or a file with an incoming one, or whose drive only a letter names."""
    if not len(stored):
        return []
    values = pa.concat_arrays([run.table["value"].combine_chunks() for run in incoming])
    tools = [tool for run in incoming if (tool := run.first("tool")) in ("crystaldiskmark", "kdiskmark")]
    related = pc.or_(pc.is_in(stored["value"], values), pc.is_in(stored["tool"], pa.array(tools, pa.string())))
    related = pc.or_(related, pc.is_in(stored["raw"], pa.array(sorted(versions), pa.string())))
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
        if original := seen.original_of(run):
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
    if replace and (conflicts := [conflict for conflict in matching.with_store if conflict.is_unclear]):
        raise InputError(
            f"{_described(conflicts, f'the stored run {conflicts[0].old[0].run.origin}')} Nothing was stored, since "
            "nothing shows which of the imported files it corrects. Save it under that file's path and import it "
            "with that file's neighbours, or delete that file's run with ",
            Call("remove RUN", "sb.remove_run(RUN)"),
            ".",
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
    skipped: dict[tuple[str, tuple[str | Option, ...]], list[ImportedRun]] = defaultdict(list)
    for run, rows in is_new.items():
        if not rows.all():
            skipped[str(run.first("config")), _why_skipped(run, copies.get(run))].append(run)
        for where in look_alikes.get(run, []) if rows.any() else []:
            warn(f"{run.origin}: the same values are {where}. One may be the wrong file.")
    for (config, why), runs in skipped.items():
        values = counted(sum(int((~is_new[run]).sum()) for run in runs), "value")
        warn(f"{listing((run.origin for run in runs), 3)}: skipped {values} already imported under {config}.", *why)


def _why_skipped(run: ImportedRun, original: ImportedRun | None) -> tuple[str | Option, ...]:
    if original is None:
        return ()
    if run.digest == original.digest and run.source != original.source:
        return (" A file with the same bytes as another is the same measurement, whatever boot its path names.",)
    return " They have other labels there, which ", Option("replace", True), " would change to these."
