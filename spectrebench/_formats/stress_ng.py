"""stress-ng's table of metrics (--metrics or --metrics-brief)."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError

TYPED = CommandOptions("stress-ng", {"method": r"--\w+-method", "bytes": r"--\w+-bytes", "load": "-l|--cpu-load"})
# Stressor, operations, real, user and system time, and operations a second of real time.
_ROW = re.compile(r"stress-ng: \w+: +\[(\d+)\] ([\w-]+) +(\d+)(?: +[\d.]+){3} +([\d.]+) +[\d.]+")
_WORKERS = re.compile(r"\[(\d+)\] dispatching hogs: (.*)")


def recognises(text: str) -> bool:
    return "stress-ng: " in text and "bogo ops" in text


def read(text: str) -> list[Reading]:
    if "unsuccessful run" in text:
        raise FormatError("stress-ng reports an unsuccessful run, so this is no result. Run it again.")
    workers = {
        run: {name: count for count, name in re.findall(r"(\d+) ([\w-]+)", hogs)}
        for run, hogs in _WORKERS.findall(text)
    }
    found = []
    for run, stressor, operations, rate in _ROW.findall(text):
        if not int(operations):
            raise FormatError(f"stress-ng's {stressor} did nothing, so this is no result. Run it again.")
        running: dict[str, str] = workers.get(run, {})
        parameters: dict[str, object] = {"workers": int(running.get(stressor, 1))}
        if len(running) > 1:
            parameters["beside"] = " ".join(sorted(set(running) - {stressor}))
        found.append(Reading(f"stress-ng-{stressor}", {"rate": float(rate)}, parameters, "stress-ng"))
    return found
