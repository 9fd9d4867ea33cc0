"""Other tools' results as measurements, and into a store."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from spectrebench._formats.options import Roles, TableOptions
from spectrebench._import import account, admitting, saving
from spectrebench._import.auto_layout import AUTO
from spectrebench._import.collecting import Collection, collect
from spectrebench._import.config_naming import UnnamedConfigsError
from spectrebench._import.growth import past_of
from spectrebench._import.labelling import FileLabels
from spectrebench._import.sources import KeptSources
from spectrebench._model.errors import InputError, Option, warn
from spectrebench._model.files import PathLike, Paths, each_of
from spectrebench._model.frames import in_reading_order, to_frame
from spectrebench._model.words import listing
from spectrebench._store.location import Store
from spectrebench._store.reading import COMPACT_SCHEMA, with_plain_text
from spectrebench._system.state import State
from spectrebench._targets.probing import state_of


def read(
    paths: Paths | Mapping[str, Paths],
    *,
    config: str | None = None,
    boot: str | None = None,
    host: str | None = None,
    device: str | None = None,
    system: PathLike | State | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    higher_is_better: bool | None = None,
    layout: str | None = None,
    configs: str | Sequence[str] = (),
    sheet: str | None = None,
    column: Roles = None,
) -> pd.DataFrame:
    """Read result files, or folders of them, without storing anything.

    Each file is recognised by its content. A warning names whatever is left out.

    Parameters
    ----------
    paths : path, list of paths or dict
        Files and folders. A dict says which of them belong to each config, as in
        ``{"unpatched": ["old1.txt", "old2.txt"], "patched": ["new1.txt", "new2.txt"]}``.
    config, boot, host, device : str, optional
        These fill in what a file does not name itself. A boot that is named here belongs to its config alone.
    system : path or State, optional
        The machine's mitigation state, or anything that `probe` reads.
    decimal : {".", ","}, optional
        A table's decimal mark, where its numbers could be read either way.
    unit : str, optional
        The unit of values that name none.
    higher_is_better : bool, optional
        The direction, where the unit does not tell.
    layout : str, optional
        A glob for the paths inside a folder, such as ``{host}/{config}/{boot}/*.log``. It can also hold {device},
        {suite}, {workload} and {repeat}. Any other name in braces is a parameter of the test. "auto" reads names
        such as ``before1.log`` or ``Samsung - patched.txt``, and "auto-boots" takes their numbers for boots.
    configs : list of str, optional
        The configs in a table, where that is not plain.
    sheet : str, optional
        A workbook's sheet, where several hold tables.
    column : dict, optional
        For some of a table's headings, the column's role: "value", "parameter", "commit", "ignore", or one of the
        store's columns, such as "config" or "boot". It overrules any guess.

    Returns
    -------
    pandas.DataFrame
        The measurements. Its `attrs["account"]` says in a few lines how the files were read.

    Examples
    --------
    >>> import spectrebench as sb
    >>> file = next(sb.articles.example_store("review").glob("_raw/*/*.json"))  # what fio printed in an emulated guest
    >>> sb.read(file, config="patched")["tool"].unique().tolist()
    ['fio']
    """
    options = TableOptions.of(decimal, unit, higher_is_better, configs, sheet, column)
    labels = FileLabels(config, boot, host, device, state_of(system))
    if isinstance(paths, Mapping):
        collection, whose = _collect_sides(paths, layout, labels, options)
    else:
        collection, whose = _collect_or_guess(paths, layout, labels, options), []
    runs = [run for _, runs in admitting.admit(collection.files).files for run in runs]
    return _as_frame(Imported(runs, "\n".join([*account.account(collection), *whose])))


def _collect_or_guess(paths: Paths, layout: str | None, labels: FileLabels, options: TableOptions) -> Collection:
    try:
        return _collect(paths, layout, labels, options)
    except UnnamedConfigsError as error:
        # Nothing is stored, so a plain guess that is said aloud can do no lasting harm.
        said = f"The configs {error.configs} are taken from the paths, as with layout={error.layout!r}."
        boots = f" Their numbers count as repeats. If each is a boot, pass layout={error.as_boots!r}."
        warn(said + (boots if error.as_boots else ""))
        return _collect(paths, AUTO, labels, options)


def _collect_sides(
    sides: Mapping[str, Paths], layout: str | None, labels: FileLabels, options: TableOptions
) -> tuple[Collection, list[str]]:
    """Each config's own files, and a line for each config that names them."""
    if labels.config:
        raise InputError("The dict's keys name the configs, so leave out ", Option("config"), ".")
    if not sides or not all(map(each_of, sides.values())):
        raise InputError('Give each config a file or more, as in {"unpatched": ["old.txt"], "patched": ["new.txt"]}.')
    files = {
        name: _collect(paths, layout, dataclasses.replace(labels, config=str(name)), options).files
        for name, paths in sides.items()
    }
    whose = [f"Files for {name}: {listing((file.candidate.path for file in own), 12)}." for name, own in files.items()]
    return Collection([file for own in files.values() for file in own], {}, []), whose


def import_files(
    paths: Paths,
    *,
    store: PathLike = "results",
    config: str | None = None,
    boot: str | None = None,
    host: str | None = None,
    device: str | None = None,
    system: PathLike | State | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    higher_is_better: bool | None = None,
    layout: str | None = None,
    configs: str | Sequence[str] = (),
    sheet: str | None = None,
    column: Roles = None,
    replace: bool = False,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Read result files into a store.

    An import is stored whole or not at all. What the store already holds is skipped, with a warning.

    Parameters
    ----------
    paths : path or list of paths
        Files and folders.
    store : path or URI, default "results"
        The store.
    config, boot, host, device, system, decimal, unit, higher_is_better, layout, configs, sheet, column : optional
        As for `read`.
    replace : bool, default False
        Let these values take the place of other stored ones for the same config, host, drive, test, and boot or
        time. Without it, such a value stops the import.
    dry_run : bool, default False
        Store nothing. `attrs["account"]` then also says what became of each column.

    Returns
    -------
    pandas.DataFrame
        What was new to the store, as `read` gives it.

    Examples
    --------
    >>> import tempfile
    >>> import spectrebench as sb
    >>> file = next(sb.articles.example_store("review").glob("_raw/*/*.json"))  # what fio printed in an emulated guest
    >>> sb.import_files(file, config="patched", store=tempfile.mkdtemp())["run"].nunique()
    1
    """
    options = TableOptions.of(decimal, unit, higher_is_better, configs, sheet, column)
    labels = FileLabels(config, boot, host, device, state_of(system))
    return _as_frame(store_files(paths, Store(store), layout, labels, options, replace, dry_run))


class Imported(NamedTuple):
    runs: list[pa.Table]
    #: A few lines on how the files were read.
    account: str


def store_files(
    paths: Paths,
    store: Store,
    layout: str | None,
    labels: FileLabels,
    options: TableOptions,
    replace: bool,
    dry_run: bool,
) -> Imported:
    """Import files into a store.

    `import_files` without the frame, which for a large table takes more memory than the import.
    """
    collection = _collect(paths, layout, labels, options)
    sources = KeptSources(store)
    pasts = {file: past for file in collection.files if (past := past_of(file, sources, store))}
    stored = saving.stored_beside(store, collection.files, bool(pasts))
    admission = admitting.admit(collection.files, stored, pasts, replace)
    if dry_run:
        new = [run for _, runs in admission.files for run in runs]
        return Imported(new, "\n".join([*account.account(collection), *account.in_detail(collection, admission)]))
    return Imported(saving.write(store, admission, sources), "\n".join(account.account(collection)))


def _collect(paths: Paths, layout: str | None, labels: FileLabels, options: TableOptions) -> Collection:
    collection = collect(paths, layout, labels, options)
    for caveat in list(account.caveats(collection)):  # an error among them comes first
        warn(*caveat)
    return collection


def _as_frame(imported: Imported) -> pd.DataFrame:
    table = pa.concat_tables([COMPACT_SCHEMA.empty_table(), *imported.runs])
    frame = in_reading_order(to_frame(with_plain_text(table, except_for=("study",))))
    frame.attrs["account"] = imported.account
    return frame
