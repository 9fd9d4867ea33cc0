"""An import's side of a store: finding what it must be held against, and writing it whole or not at all."""

from collections import defaultdict

import pyarrow as pa

from spectrebench._import.admitting import Admission
from spectrebench._import.collecting import ResultFile
from spectrebench._import.labelling import with_constant
from spectrebench._import.sources import KeptSources
from spectrebench._model.errors import InputError, warn
from spectrebench._model.words import counted, listing
from spectrebench._store import cache
from spectrebench._store.location import Store
from spectrebench._store.names import RunName, run_file, slug
from spectrebench._store.reading import read_files, run_files
from spectrebench._store.transaction import parquet_files, write_together
from spectrebench._store.writing import encode_run


def stored_beside(store: Store, files: list[ResultFile], have_a_past: bool) -> pa.Table:
    """The stored runs that these files could repeat. The others are ruled out by their names, and not opened.

    What was imported from a file before may be under any config.
    """
    runs = [run for file in files for run in file.runs]
    configs, hosts = ({slug(run[column][0].as_py()) for run in runs} for column in ("config", "host"))
    is_an_export = any(run["origin"][0].as_py() == "measured" for run in runs)

    def may_repeat(name: RunName) -> bool:
        is_near = name.config in configs and (name.host in hosts or slug(None) in (name.host, *hosts))
        return (name.is_import or is_an_export) and (is_near or have_a_past)

    return read_files(
        store, [file for file in run_files(store) if not (name := RunName.parse(file)) or may_repeat(name)]
    )


def write(store: Store, admission: Admission, sources: KeptSources) -> list[pa.Table]:
    """Store the runs, and each source file once. Returns the new runs as they were stored."""
    written, files = [], {}
    for file, runs in (pair for pair in admission.files if pair[1]):
        if file.source.may_be_kept:
            name = sources.name_for(file.source)
            files[name] = file.source.data
            runs = [with_constant(run, "raw", name) for run in runs]
        written += runs
    new = dict(map(encode_run, [*written, *admission.redescribed]))
    files |= new | dict(encode_run(run.only(kept)) for run, kept in admission.kept.items() if kept.any())
    outdated = {run_file(run.origin, *map(run.first, ("host", "config", "suite"))) for run in admission.kept}
    if outdated and (renamed := outdated - set(parquet_files(store))):
        raise InputError(
            f"Nothing was stored, since the run {min(renamed)} is to be changed and is no longer there. If another "
            "import has just changed it, try again. If it was renamed, give it back that name."
        )
    write_together(store, files, deleting=sorted(outdated - files.keys()))
    if count := admission.replaced:
        warn(f"Replaced {counted(count, 'value')} of the run {listing(run.origin for run in admission.kept)}.")
    _drop_simultaneous_copies(store, list(new))
    if store.local and len(new) >= cache.WORTHWHILE:
        read_files(store, list(new))  # this fills the cache, which the next import would otherwise wait for
    return written


def _drop_simultaneous_copies(store: Store, ours: list[str]) -> None:
    """Two imports of one file at the same moment cannot see each other's runs until both have written.

    Whichever writes last sees both copies, and both would keep the same one.
    """
    copies = defaultdict(list)
    for file in parquet_files(store) if ours else []:
        copies[file.partition("-")[2]].append(file)
    for file in ours:
        for copy in copies[file.partition("-")[2]][1:]:
            store.delete(copy)
