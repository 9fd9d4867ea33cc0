"""Commands that add to a store, or look after it."""

from typing import Annotated

from typer import Argument, Option

import spectrebench as sb
from spectrebench._cli.shared import (
    Column,
    Decimal,
    Device,
    Direction,
    Host,
    Sheet,
    Store,
    System,
    TableConfigs,
    Unit,
    names,
    print_frame,
    tell,
)
from spectrebench._model.text_table import printable
from spectrebench._model.words import counted


def import_files(
    files: Annotated[list[str], Argument(help="Result files, or folders of them.")],
    config: Annotated[str | None, Option(metavar="NAME", help="For files that do not name their own.")] = None,
    boot: Annotated[str | None, Option(metavar="NAME", help="Your name for the boot that they are from.")] = None,
    host: Host = None,
    device: Device = None,
    system: System = None,
    store: Store = "results",
    decimal: Decimal = None,
    unit: Unit = None,
    higher_is_better: Direction = None,
    layout: Annotated[
        str | None, Option(metavar="GLOB", help="What the paths say, such as '{host}/{config}/*.log', or auto.")
    ] = None,
    configs: TableConfigs = "",
    sheet: Sheet = None,
    column: Column = None,
    replace: Annotated[bool, Option("--replace", help="These values correct stored ones.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show how the files are read, and store nothing.")] = False,
) -> None:
    """Store results from fio, CrystalDiskMark, pgbench and other tools, or from your own table."""
    from spectrebench._formats.options import TableOptions
    from spectrebench._import.importing import store_files
    from spectrebench._import.labelling import FileLabels
    from spectrebench._store import location
    from spectrebench._targets.probing import state_of

    labels = FileLabels(config, boot, host, device, state_of(system))
    options = TableOptions.of(decimal, unit, higher_is_better, names(configs), sheet, column)
    imported = store_files(files, location.Store(store), layout, labels, options, replace, dry_run)
    values = counted(sum(map(len, imported.runs)), "new value")
    if dry_run:
        print(printable(f"{imported.account}\nThis would store {values}. Nothing was stored."))
    else:
        tell(f"{imported.account}\nStored {values}.")


def runs(
    location: Annotated[str | None, Argument(metavar="[STORE]", help="The same as --store.")] = None,
    store: Store = "results",
) -> None:
    """List the runs in a store."""
    listed = sb.list_runs(location or store)
    print_frame(listed.assign(boot=listed["boot"].str[:8]).drop(columns=["time", "origin"]))


def remove(
    run: Annotated[str, Argument(help="A run's id, from `spectrebench runs`.")],
    store: Store = "results",
) -> None:
    """Delete one run, with its raw output."""
    sb.remove_run(run, store)
    tell(f"Removed {run}.")
