"""Suites: workloads for one tool, with their defaults, from TOML or a dictionary."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

from spectrebench._measure.workloads.driver import Assignment, Driver
from spectrebench._measure.workloads.options import Options, Settings, SuiteKeys
from spectrebench._measure.workloads.registry import DRIVERS, TOOL_OPTIONS
from spectrebench._model.bundled import DATA
from spectrebench._model.errors import InputError
from spectrebench._model.files import PathLike, local_path
from spectrebench._model.validation import Strict, load_toml, validate

SuiteSource = PathLike | Mapping[str, Any]

_MAX_WORKLOADS = 2000
_QUICK_SECONDS = 8


@dataclass(frozen=True)
class Suite:
    name: str
    driver: type[Driver[Any]]
    specs: list[Any]
    keys: SuiteKeys
    #: The folder of its file.
    source: Path

    def assignment(self, options: Options) -> Assignment[Any]:
        return Assignment(self.specs, self.keys, options, self.settings(options), self.source)

    def settings(self, options: Options) -> Settings:
        repeats, runtime, size, warmup = self.keys.repeats, self.keys.runtime, self.keys.size, self.keys.warmup
        if options.quick:
            quick = self.keys.quick
            repeats = quick.repeats or (2 if len(self.specs) <= 16 else 1)
            runtime = quick.runtime or round(min(0.3, max(0.05, _QUICK_SECONDS / len(self.specs))), 2)
            size, warmup = quick.size, False
        return Settings(
            repeats=options.repeats or repeats,
            runtime=options.runtime or runtime,
            size=options.size or size,
            warmup=warmup if options.warmup is None else options.warmup,
        )

    def seconds(self, options: Options) -> float:
        """Roughly how long a run takes, without preparation."""
        settings = self.settings(options)
        rounds = settings.repeats + 1 if settings.warmup else settings.repeats
        return rounds * self.driver.round_seconds(self.assignment(options))

    def job_count(self, options: Options) -> int:
        return self.driver.job_count(self.assignment(options))

    def measurement_count(self, options: Options) -> int:
        return self.job_count(options) * self.settings(options).repeats

    def programs(self, options: Options) -> dict[str, str]:
        """Each program that it needs, with its package."""
        return self.driver.programs(self.assignment(options))


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "suites").glob("*.toml"))}


def load_suite(source: SuiteSource, folder: Path = Path()) -> Suite:
    """A built-in suite by name, a TOML file (relative to `folder`), or a dictionary in that file's form."""
    if isinstance(source, Mapping):
        return _parse(source, "custom", "The suite", folder)
    path = built_in().get(str(source).lower(), folder / local_path(source))
    if not path.is_file():
        raise InputError(f"There is no suite {str(source)!r}. Choose {', '.join(built_in())}, or a TOML file.")
    return _parse(load_toml(path), path.stem, str(source), path.parent)


def _parse(content: Mapping[str, Any], default_name: str, where: str, folder: Path) -> Suite:
    tool = content.get("tool", SuiteKeys.model_fields["tool"].default)
    if (driver := DRIVERS.get(str(tool).lower())) is None:
        raise InputError(f"{where}: tool: there is no {tool!r}. Choose {', '.join(DRIVERS)}.")
    keys = validate(driver.suite_keys, content, where, folder)
    take_lists = {name for name, field in driver.spec.model_fields.items() if get_origin(field.annotation) is list}
    specs: list[Strict] = []
    for number, entry in enumerate(keys.workloads, 1):
        # Elsewhere, a list stands for one workload with each of its values.
        grid = {
            key: value if isinstance(value, list) and key not in take_lists else [value] for key, value in entry.items()
        }
        too_many = InputError(f"{where}: workload {number} has an empty list, or makes over {_MAX_WORKLOADS} in all.")
        if not 0 < math.prod(map(len, grid.values())) <= _MAX_WORKLOADS:
            raise too_many
        for values in itertools.product(*grid.values()):
            spec = validate(driver.spec, dict(zip(grid, values, strict=True)), f"{where}: workload {number}", folder)
            specs += driver.expand(spec)
            if len(specs) > _MAX_WORKLOADS:
                raise too_many
    return Suite(keys.name or default_name, driver, specs, keys, folder.absolute())


def refuse_unused(options: Options, suites: list[Suite]) -> None:
    """An option that no suite's tool knows would be ignored in silence."""
    for name in sorted(TOOL_OPTIONS):
        tools = [tool for tool, driver in DRIVERS.items() if name in driver.option_keys.model_fields]
        if getattr(options, name) and not any(suite.driver.tool in tools for suite in suites):
            raise InputError(f"{name} applies only to suites that use the tool {' or '.join(tools)}. Leave it out.")
