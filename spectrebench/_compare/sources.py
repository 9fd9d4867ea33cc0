"""Measurements from whatever a user names: a frame, a store or a file."""

import os
from dataclasses import replace

import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._model.errors import Call, FormatError, InputError, Option, Part, warn
from spectrebench._model.files import PathLike, local_path, read_bytes
from spectrebench._model.frames import factorize, spread, to_frame
from spectrebench._model.words import typed
from spectrebench._store.location import Store, is_uri
from spectrebench._store.selection import Selection, require_present
from spectrebench._system.cmdline_masking import mask_cmdline


def measurements_at(source: pd.DataFrame | PathLike, options: TableOptions, selection: Selection) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        frame = selection.of_rows(source)
    elif not is_uri(source) and os.path.isfile(local_path(source)):  # noqa: PTH113 (which raises for a long name)
        frame = selection.of_rows(_file(source, options))
    else:
        frame = _store(source, options, selection)
    if frame.empty and not selection.is_everything:
        raise InputError("No measurement matches this choice of configs, suites, hosts and dates. Widen it.")
    if "cmdline" in frame:
        codes, cmdlines = factorize(frame, "cmdline")
        if (masked := [text and mask_cmdline(str(text)) for text in cmdlines]) != cmdlines:
            frame = frame.assign(cmdline=spread(masked, codes.astype(int)))
    return frame


def store_named(source: pd.DataFrame | PathLike) -> str | None:
    """The store's path, where the source is a store on this machine."""
    if isinstance(source, pd.DataFrame) or is_uri(source):
        return None
    return str(local_path(source)) if local_path(source).is_dir() else None


def _store(location: PathLike, options: TableOptions, selection: Selection) -> pd.DataFrame:
    # As with the readers of files below, only the way that is taken gets loaded.
    from spectrebench._store.loading import load_table

    if options.decimal or options.unit or options.configs or options.sheet or options.columns:
        warn("The options for reading a table have no effect on a store, and are ignored.")
    store = Store(location)
    table = load_table(store, selection)
    for column, wanted in selection.names.items():
        if not set(wanted) <= set(table[column].unique().to_pylist()):
            without_this = replace(selection, names={})
            require_present(column, wanted, load_table(store, without_this)[column].unique().to_pylist())
    # The columns that hold nothing cost time in every later step.
    needed = {"config", "workload", "value", "host", "device"}
    filled = [name for name in table.column_names if name in needed or table[name].null_count < len(table)]
    return to_frame(table.select(filled))


def _file(path: PathLike, options: TableOptions) -> pd.DataFrame:
    from spectrebench._formats.detection import read_content
    from spectrebench._import.account import caveats_of, unknown_heading

    try:
        content = read_content(read_bytes(path), options)
    except (FormatError, InputError) as error:
        raise FormatError(f"{path}: ", error) from error
    for heading in (heading for heading in options.columns if f"column {heading}" not in content.used):
        raise unknown_heading(heading)
    if "config" not in content.frame and not options.is_history:
        by_column: list[Part] = ["Name the column that does with ", Option("column", "HEADING=config"), ", or store"]
        raise InputError(
            f"{path} does not name its configs. ",
            *(by_column if content.is_table else ["Store"]),
            " it with ",
            Call(f"import {typed(path)} --config NAME", f"sb.import_files({str(path)!r}, config='NAME')"),
            ", and compare the store.",
        )
    for caveat in caveats_of(content):
        warn(f"{path}: {caveat}")
    return content.frame
