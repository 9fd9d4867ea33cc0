"""Any shell command: timed, or with a figure taken from its output."""

import math
import re
import shlex
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from spectrebench import _units
from spectrebench._errors import FormatError
from spectrebench._formats.reading import Reading
from spectrebench._schema import Row
from spectrebench._toml import Name, Seconds, Strict
from spectrebench._workloads.driver import Driver, Job, Outcome, elapsed, timed


class CommandSpec(Strict):
    name: Name
    #: Runs in a shell, in a scratch folder.
    command: str
    #: Runs before each repeat, untimed.
    prepare: str | None = None
    #: A regular expression whose one group is the figure.
    pattern: str | None = None
    metric: Name | None = None
    unit: str = ""
    higher_is_better: bool | None = None
    control: bool = False
    timeout: Seconds | None = None
    needs: dict[str, str] = Field(default_factory=dict)

    @property
    def metric_name(self) -> str:
        return self.metric or (_units.metric_for(self.unit) if self.pattern else "duration")

    @property
    def direction(self) -> bool | None:
        known = _units.direction(self.metric_name, self.unit if self.pattern else "s")
        return known if self.higher_is_better is None else self.higher_is_better

    @model_validator(mode="after")
    def _usable(self) -> Self:
        try:
            if self.pattern and re.compile(self.pattern).groups != 1:
                raise ValueError("pattern needs exactly one group, around the figure")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression ({error})") from error
        if self.direction is None:
            raise ValueError("set higher_is_better, since neither the metric nor the unit tells")
        return self


class CommandDriver(Driver[CommandSpec]):
    tool = "command"
    spec = CommandSpec

    def check(self) -> None:
        self.target.require({name: package for spec in self.specs for name, package in spec.needs.items()})

    def _environment(self) -> dict[str, int]:
        return {"RUNTIME": math.ceil(self.settings.runtime), "SIZE": self.settings.size or 2**30}

    def jobs(self) -> list[Job]:
        jobs = []
        for spec in self.specs:
            used = {
                name.lower(): value
                for name, value in self._environment().items()
                if f"SPECTREBENCH_{name}" in f"{spec.command} {spec.prepare}"
            }
            parameters = {"command": spec.command, "prepare": spec.prepare, **used}
            unit = _units.to_base(spec.unit)[0] if spec.pattern else "s"
            columns: Row = {"unit": unit, "higher_is_better": spec.direction, "control": spec.control}
            if spec.control:  # it belongs to the machine, whichever folder it ran in
                columns |= {"device": None, "filesystem": None}
            measure, seconds = partial(self._measure, spec), math.ceil(self.settings.runtime)
            jobs.append(Job(spec.name, measure, spec.metric_name, seconds, parameters, columns=columns))
        return jobs

    def _measure(self, spec: CommandSpec) -> Outcome:
        exports = "".join(f"export SPECTREBENCH_{name}={value}\n" for name, value in self._environment().items())
        if spec.prepare:
            self.in_folder(exports + spec.prepare, spec.timeout).check(f"The preparation of {spec.name}")
        result = self.in_folder(exports + timed(f"eval {shlex.quote(spec.command)}"), spec.timeout).check(spec.name)
        output = result.stdout + result.stderr
        factor = _units.to_base(spec.unit)[1]
        value = _figure(spec.pattern, output) * factor if spec.pattern else elapsed(result.stdout)
        return Outcome(Reading("", {spec.metric_name: value}), output)


def _figure(pattern: str, output: str) -> float:
    matches = re.findall(pattern, output, re.MULTILINE)
    try:
        (figure,) = matches
        return float(figure)
    except ValueError as error:
        raise FormatError(f"the pattern {pattern!r} must match one number, and matched {matches[:3]}.") from error
