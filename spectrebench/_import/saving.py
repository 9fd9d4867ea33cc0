"""An import's side of a store: finding what it must be held against, and writing it whole or not at all."""

import hashlib
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from spectrebench._import.admitting import Admission
from spectrebench._import.collecting import ResultFile
from spectrebench._import.labelling import with_constant
from spectrebench._model.errors import InputError, warn
from spectrebench._model.files import decode
from spectrebench._model.masking import MASK, MAY_HOLD_A_SECRET
from spectrebench._model.words import counted, listing
from spectrebench._store import cache
from spectrebench._store.location import Store
from spectrebench._store.names import SOURCES, RunName, run_file, slug
from spectrebench._store.reading import read_files, run_files
from spectrebench._store.transaction import parquet_files, write_together
from spectrebench._store.writing import encode_run
from spectrebench._system.cmdline_masking import NAMES_A_CMDLINE, hidden_words, mask_log


def stored_beside(store: Store, files: list[ResultFile]) -> pa.Table:
    """The stored runs that these files could repeat. The others are ruled out by their names, and not opened."""
    runs = [run for file in files for run in file.runs]
    configs, hosts = ({slug(run[column][0].as_py()) for run in runs} for column in ("config", "host"))
    is_an_export = any(run["origin"][0].as_py() == "measured" for run in runs)
    # A file that is stored already may be under the wrong config.
    digests = {name.partition("-")[0] for name in store.files(SOURCES)}
    is_known = bool(digests) and any(_digest(file.data) in digests for file in files)

    def may_repeat(name: RunName) -> bool:
        is_near = name.config in configs and (name.host in hosts or slug(None) in (name.host, *hosts))
        return (name.is_import or is_an_export) and (is_near or is_known)

    return read_files(
        store, [file for file in run_files(store) if not (name := RunName.parse(file)) or may_repeat(name)]
    )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def write(store: Store, admission: Admission) -> list[pa.Table]:
    """Store the runs, and each source file once. Returns them as they were stored."""
    written, files = [], {}
    for file, runs in (pair for pair in admission.files if pair[1]):
        if (source := _without_secrets(file)) is not None:
            path = file.candidate.path
            name = f"{SOURCES}/{_digest(source)}-{slug(path.stem)}.{slug(path.suffix)}"
            files[name] = source
            runs = [with_constant(run, "raw", name) for run in runs]
        written += runs
    new = dict(map(encode_run, written))
    files |= new | dict(encode_run(run.only(kept)) for run, kept in admission.replaced.items() if kept.any())
    outdated = {run_file(run.origin, *map(run.first, ("host", "config", "suite"))) for run in admission.replaced}
    if outdated and (renamed := outdated - set(parquet_files(store))):
        raise InputError(f"A run that is to be replaced has been renamed. Give it back its name, {min(renamed)}.")
    write_together(store, files, deleting=sorted(outdated - files.keys()))
    if count := sum(int((~kept).sum()) for kept in admission.replaced.values()):
        warn(f"Replaced {counted(count, 'value')} of the run {listing(run.origin for run in admission.replaced)}.")
    _drop_simultaneous_copies(store, list(new))
    if store.local and len(new) >= cache.WORTHWHILE:
        read_files(store, list(new))  # this fills the cache, which the next import would otherwise wait for
    return written


def _without_secrets(file: ResultFile) -> bytes | None:
    """The file as it is kept. None for a workbook or the like that holds a secret, which cannot be cut out of it."""
    frame = file.content.frame
    cmdlines = tuple(map(str, frame["cmdline"].dropna().unique())) if "cmdline" in frame else ()
    data = file.data.replace(b"\0", b"") if b"\0" in file.data[:100] else file.data  # UTF-16 too
    ends = pa.array([0, len(data)], pa.int64()).buffers()[1]
    letters = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)])  # without a copy
    is_suspect = pc.match_substring_regex(letters, f"{MAY_HOLD_A_SECRET}|{NAMES_A_CMDLINE}")[0].as_py()
    has_masks = any(map(hidden_words, cmdlines)) or any(map(_has_masks, file.runs))
    if not is_suspect and not has_masks:
        return file.data
    try:
        text = decode(file.data)
    except InputError:
        return None if has_masks else file.data
    masked = mask_log(text, cmdlines)
    return file.data if masked == text else masked.encode()


def _has_masks(run: pa.Table) -> bool:
    return any(MASK in (text or "") for name in ("parameters", "labels") for text in run[name].unique().to_pylist())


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
