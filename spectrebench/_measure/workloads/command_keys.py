"""The keys of a suite of shell commands."""

import itertools
import math
import re
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from spectrebench._formats.registry import READERS
from spectrebench._measure.workloads.options import SuiteKeys
from spectrebench._model import units
from spectrebench._model.masking import is_secret
from spectrebench._model.validation import Name, Seconds, Strict, VariableName

_MOST_SWEPT = 2000
_Value = str | int | float


def _require_one_group(pattern: str | None) -> str | None:
    try:
        if pattern and re.compile(pattern).groups != 1:
            raise ValueError("pattern needs exactly one group, around the figure")
    except re.error as error:
        raise ValueError(f"pattern is not a regular expression ({error})") from error
    return pattern


class MetricKeys(Strict):
    """One figure in a command's output."""

    #: A regular expression whose one group is the figure, with or without its unit.
    pattern: str
    unit: str = ""
    higher_is_better: bool | None = None

    _check_pattern = field_validator("pattern")(_require_one_group)


class ServiceKeys(Strict):
    """A server that lives through a run."""

    start: str
    #: Succeeds once the server answers.
    ready: str
    timeout: Seconds = 120
    #: How many free ports it gets.
    ports: Annotated[int, Field(ge=1, le=9)] = 1

    @property
    def takes_free_port(self) -> bool:
        return "SPECTREBENCH_PORT" in self.start


class CommandSuiteKeys(SuiteKeys):
    service: ServiceKeys | None = None
    #: Runs once, untimed, before the service starts.
    setup: str | None = None
    #: Prints the version of what is measured.
    version: str | None = None
    #: Whether the figures depend on the drive. By default they do where the user names a directory or a device.
    disk: bool | None = None
    needs: dict[str, str] = Field(default_factory=dict)
    #: By default the user's own. A plan's fingerprint leaves it out, so that older experiments resume.
    locale: Annotated[str | None, Field(pattern=r"^[\w.@-]+$", exclude=True)] = None


class CommandSpec(Strict):
    name: Name
    #: Runs in a shell, in a scratch folder unless `directory` names another.
    command: str
    #: Runs before each repeat, untimed.
    prepare: str | None = None
    #: The figure comes from one of these three. With none, the command is timed.
    pattern: str | None = None
    metrics: dict[Name, MetricKeys] = Field(default_factory=dict)
    format: str | None = None
    metric: Name | None = None
    unit: str = ""
    higher_is_better: bool | None = None
    control: bool = False
    timeout: Seconds | None = None
    needs: dict[str, str] = Field(default_factory=dict)
    #: A list of values makes a workload of each.
    env: dict[VariableName, _Value | Annotated[list[_Value], Field(min_length=1)]] = Field(default_factory=dict)
    directory: str | None = None
    #: A timed command runs again and again in each repeat, for this long. The figure is the mean.
    min_seconds: Annotated[float, Field(ge=0, le=3600)] = 0
    keep_output: bool = True
    #: A pattern for how many requests the service answered.
    requests: str | None = None

    _check_pattern = field_validator("pattern", "requests")(_require_one_group)

    @property
    def is_timed(self) -> bool:
        """Whether its figure is how long it takes, and not something that it prints."""
        return not (self.figures or self.format)

    @property
    def figures(self) -> dict[str, MetricKeys]:
        """What is taken from the output by patterns. The first is the primary metric."""
        if self.pattern:
            keys = MetricKeys(pattern=self.pattern, unit=self.unit, higher_is_better=self.higher_is_better)
            return {self.metric or units.metric_for(self.unit): keys}
        return self.metrics

    @property
    def primary_metric(self) -> str:
        return next(iter(self.figures), self.metric or ("rate" if self.format else "duration"))

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if [bool(self.pattern), bool(self.metrics), bool(self.format)].count(True) > 1:
            raise ValueError("give only one of pattern, metrics and format")
        if not self.is_timed and (self.min_seconds or not self.keep_output):
            raise ValueError("min_seconds and keep_output are for a command that is timed, with no pattern or format")
        if self.min_seconds and self.prepare:
            raise ValueError("with min_seconds, only the first run would follow prepare. Give one or the other")
        if self.format and self.format not in READERS:
            raise ValueError(f"format: there is no {self.format!r} (the formats are {', '.join(READERS)})")
        return self

    @model_validator(mode="after")
    def _has_known_figures(self) -> Self:
        if self.metrics and (self.metric or self.unit or self.higher_is_better is not None):
            raise ValueError("with metrics, give unit and higher_is_better inside each metric")
        for name, keys in self.figures.items():
            if keys.higher_is_better is None and units.direction(name, keys.unit) is None:
                raise ValueError(f"set higher_is_better for {name}, since neither the metric nor the unit tells")
        if math.prod(len(value) for value in self.env.values() if isinstance(value, list)) > _MOST_SWEPT:
            raise ValueError(f"env makes over {_MOST_SWEPT} workloads")
        return self

    def swept(self) -> list["CommandSpec"]:
        """A workload for each combination of the lists in `env`, named after its values. A secret is numbered."""
        lists = {name: value for name, value in self.env.items() if isinstance(value, list)}
        specs = []
        for values in itertools.product(*lists.values()):
            chosen = dict(zip(lists, values, strict=True))
            name = self.name
            for variable, value in chosen.items():
                placeholder = f"{{{variable}}}"
                shown = f"#{lists[variable].index(value) + 1}" if is_secret(variable, value) else str(value)
                name = name.replace(placeholder, shown) if placeholder in name else f"{name} {variable}={shown}"
            specs.append(self.model_copy(update={"name": name, "env": self.env | chosen}))
        return specs
