"""Every driver. A new tool takes one file, and one line here."""

from typing import Any

from spectrebench._measure.workloads import command, copying, fio, kernel_entry, pgbench, replay, tpch
from spectrebench._measure.workloads.driver import Driver
from spectrebench._measure.workloads.options import Options
from spectrebench._model.validation import merged

_ALL: list[type[Driver[Any]]] = [
    fio.FioDriver,
    replay.ReplayDriver,
    copying.CopyDriver,
    pgbench.PgbenchDriver,
    tpch.TpchDriver,
    kernel_entry.KernelEntryDriver,
    command.CommandDriver,
]

DRIVERS = {driver.tool: driver for driver in _ALL}
#: The common options and every driver's own, in one model.
ALL_OPTIONS: type[Options] = merged(Options, [driver.option_keys for driver in _ALL])
#: The options that only some tools have.
TOOL_OPTIONS = {name: field for name, field in ALL_OPTIONS.model_fields.items() if name not in Options.model_fields}
