"""A command's figures, from its times or from what it printed."""

import re

from spectrebench._formats import numerals
from spectrebench._formats.reading import Reading
from spectrebench._formats.registry import read_as
from spectrebench._measure.workloads.command_keys import CommandSpec, MetricKeys
from spectrebench._model import units
from spectrebench._model.errors import FormatError

_REQUESTS = {
    "wrk": r"(\d+) requests in",
    "redis-benchmark": r"(\d+) requests completed",
    "sockperf": r"Total Run.*SentMessages=(\d+)",
}


def counts_requests(spec: CommandSpec) -> bool:
    return bool(spec.requests) or spec.format in _REQUESTS


def requests_in(spec: CommandSpec, output: str) -> int:
    """The number of requests that a command's output reports, or 0 where it does not say."""
    counts = re.findall(spec.requests or _REQUESTS[str(spec.format)], output, re.MULTILINE)
    return sum(int(count) for count in counts if count.isdigit())


def declared_units(spec: CommandSpec) -> dict[str, tuple[str, bool | None]]:
    """Each metric's base unit and direction, as far as the suite says."""
    if not spec.figures:
        return {} if spec.format else {spec.primary_metric: ("s", bool(spec.higher_is_better))}
    declared = {}
    for name, keys in spec.figures.items():
        unit = units.to_base(keys.unit or (units.unit_for(name) if spec.metrics else None) or "")[0]
        declared[name] = (unit, units.direction(name, unit) if keys.higher_is_better is None else keys.higher_is_better)
    return declared


def reading_of(spec: CommandSpec, output: str, seconds: float) -> Reading:
    if spec.format:
        readings = read_as(spec.format, output)
        if len(readings) != 1:
            raise FormatError(f"the output of {spec.format} holds {len(readings)} results, and a workload has one.")
        (reading,) = readings
        if spec.metric and spec.metric not in reading.metrics:
            raise FormatError(f"the output of {spec.format} has no {spec.metric}.")
        # The primary metric comes first.
        reading.metrics = dict(sorted(reading.metrics.items(), key=lambda pair: pair[0] != spec.metric))
        return reading
    reading = Reading("", {} if spec.figures else {spec.primary_metric: seconds}, units=declared_units(spec))
    for name, keys in spec.figures.items():
        reading.metrics[name], unit = _figure(keys, output)
        declared, direction = reading.units[name]
        if unit and declared not in ("", unit):
            raise FormatError(f"{name} was printed in {unit}, and should be in {declared}.")
        reading.units[name] = (declared or unit, direction)
    return reading


def _figure(keys: MetricKeys, output: str) -> tuple[float, str]:
    """A figure in base units, and its unit. One that is printed with its unit brings that unit."""
    matches = re.findall(keys.pattern, output, re.MULTILINE)
    quantity = numerals.split(matches[0]) if len(matches) == 1 else None
    number = numerals.parse(quantity.number, ".") if quantity else None
    if quantity is None or number is None:
        raise FormatError(f"the pattern {keys.pattern!r} must match one number, and matched {matches[:3]}.")
    unit, factor = units.to_base(quantity.unit if units.is_unit(quantity.unit) else keys.unit or quantity.unit)
    return number * quantity.multiplier * factor, unit
