"""Suites: workloads for one tool, with their defaults, from TOML or a dictionary."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from spectrebench._bundled import DATA
from spectrebench._errors import InputError
from spectrebench._text import PathLike
from spectrebench._toml import Count, Name, Seconds, Size, Strict, load_toml, validate
from spectrebench._workloads.command import CommandDriver
from spectrebench._workloads.copying import CopyDriver
from spectrebench._workloads.driver import Driver, Options, Settings
from spectrebench._workloads.fio import FioDriver
from spectrebench._workloads.kernel_entry import KernelEntryDriver
from spectrebench._workloads.pgbench import PgbenchDriver
from spectrebench._workloads.replay import ReplayDriver
from spectrebench._workloads.tpch import TpchDriver

SuiteSource = PathLike | Mapping[str, Any]

_ALL: list[type[Driver[Any]]] = [
    FioDriver,
    ReplayDriver,
    CopyDriver,
    PgbenchDriver,
    TpchDriver,
    KernelEntryDriver,
    CommandDriver,
]
DRIVERS = {driver.tool: driver for driver in _ALL}
_TOOL_OPTIONS = frozenset().union(*(driver.accepts for driver in _ALL))
_MAX_WORKLOADS = 2000
_QUICK_SECONDS = 8


class _Quick(Strict):
    repeats: Count | None = None
    runtime: Seconds | None = None
    size: Size = 32 * 2**20


class _SuiteFile(Strict):
    name: Name | None = None
    description: str = ""
    tool: str = "fio"
    repeats: Count = 5
    runtime: Seconds = 5
    size: Size | None = None
    warmup: bool = True
    quick: _Quick = _Quick()
    workloads: Annotated[list[dict[str, Any]], Field(min_length=1)]


@dataclass(frozen=True)
class Suite:
    name: str
    driver: type[Driver[Any]]
    specs: list[Any]
    defaults: _SuiteFile

    def settings(self, options: Options) -> Settings:
        repeats, runtime, size = self.defaults.repeats, self.defaults.runtime, self.defaults.size
        if options.quick:
            quick = self.defaults.quick
            repeats = quick.repeats or (2 if len(self.specs) <= 16 else 1)
            runtime = quick.runtime or round(min(0.3, max(0.05, _QUICK_SECONDS / len(self.specs))), 2)
            size = quick.size
        warmup = self.defaults.warmup and not options.quick if options.warmup is None else options.warmup
        return Settings(options.repeats or repeats, options.runtime or runtime, options.size or size, warmup, options)

    def seconds(self, options: Options) -> float:
        """Roughly how long a run takes, without preparation."""
        settings = self.settings(options)
        passes = self.driver.passes(self.specs, options)
        return passes * (settings.repeats + settings.warmup) * (settings.runtime + 0.3)

    def measurements(self, options: Options) -> int:
        return self.driver.passes(self.specs, options) * self.settings(options).repeats

    def programs(self) -> dict[str, str]:
        """Each program that it needs, with its package."""
        own = {name: package for spec in self.specs for name, package in getattr(spec, "needs", {}).items()}
        return {**self.driver.needs, **own}


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "suites").glob("*.toml"))}


def load_suite(source: SuiteSource, folder: Path = Path()) -> Suite:
    """A built-in suite by name, a TOML file (relative to `folder`), or a dictionary in that file's form."""
    if isinstance(source, Mapping):
        return _parse(source, "custom", "The suite", folder)
    path = built_in().get(str(source).lower(), folder / Path(source).expanduser())
    if not path.is_file():
        raise InputError(f"There is no suite {str(source)!r}. Choose {', '.join(built_in())}, or a TOML file.")
    return _parse(load_toml(path), path.stem, str(source), path.parent)


def _parse(content: Mapping[str, Any], default_name: str, where: str, folder: Path) -> Suite:
    file = validate(_SuiteFile, content, where)
    if file.tool.lower() not in DRIVERS:
        raise InputError(f"{where}: tool: there is no {file.tool!r}. Choose {', '.join(DRIVERS)}.")
    driver = DRIVERS[file.tool.lower()]
    specs: list[Strict] = []
    for number, entry in enumerate(file.workloads, 1):
        # A list of plain values stands for one workload with each.
        grid = {key: value if isinstance(value, list) and key != "phases" else [value] for key, value in entry.items()}
        if not 0 < math.prod(map(len, grid.values())) <= _MAX_WORKLOADS - len(specs):
            raise InputError(f"{where}: workload {number} has an empty list, or makes over {_MAX_WORKLOADS} in all.")
        specs += [
            validate(driver.spec, dict(zip(grid, values, strict=True)), f"{where}: workload {number}", folder)
            for values in itertools.product(*grid.values())
        ]
    return Suite(file.name or default_name, driver, specs, file)


def refuse_unused(options: Options, suites: list[Suite]) -> None:
    unused = _TOOL_OPTIONS.difference(*(suite.driver.accepts for suite in suites))
    for name in sorted(name for name in unused if getattr(options, name)):
        tools = " or ".join(tool for tool, driver in DRIVERS.items() if name in driver.accepts)
        raise InputError(f"{name} applies only to suites that use the tool {tools}. Leave it out.")
