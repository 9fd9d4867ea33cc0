"""hyperfine's --export-json, its --export-csv, and what it prints, in versions 1 and 2."""

import re
from typing import Any

from spectrebench._formats.reading import Reading, csv_records, json_documents
from spectrebench._model import units
from spectrebench._model.errors import FormatError

_WALL_CLOCK = "time_wall_clock"
_CSV_HEADER = re.compile(
    r"(?i)command\W{1,4}mean\W{1,4}stddev\W{1,4}median|median\W{1,4}stddev\W{1,4}mean\W{1,4}command"
)
_CSV_HEADER_OF_2 = re.compile(r"(?i)time[ _]wall[ _]clock[ _]stddev")
_TITLE = re.compile(r"^[ >]*Benchmark #?\d+: (.*?)(?: \(\d+ runs?\))?$", re.MULTILINE)
_PRINTED = re.compile(r"(?:Time \((?:mean|abs) [^)]{1,9}\):|Wall Time) +([\d.]+) (\S{1,2}s|s)\b")


def recognises(text: str) -> bool:
    if ("Time (" in text or ("Wall Time" in text and _TITLE.search(text))) and _PRINTED.search(text):
        return True
    is_json = all(key in text for key in ('"results"', '"command"', '"mean"'))
    return is_json or (("stddev" in text or "STDDEV" in text or "Stddev" in text) and _is_csv(text))


def _is_csv(text: str) -> bool:
    return bool(_CSV_HEADER.search(text) or _CSV_HEADER_OF_2.search(text))


def read(text: str) -> list[Reading]:
    if _is_csv(text):
        return _read_csv(text)
    return _read_json(text) if '"results"' in text else _read_console(text)


def _seconds(number: object, unit: str) -> float:
    base, factor = units.to_base(unit)
    if base != "s":
        raise FormatError(f"hyperfine gives a time in {unit!r}, which is no unit of time. Save its output unchanged.")
    return float(str(number).replace(",", ".")) * factor


def _read_console(text: str) -> list[Reading]:
    """It has only each command's mean, which is then one value."""
    above, *parts = _TITLE.split(text)
    if _PRINTED.search(above):
        raise FormatError("a time of hyperfine has no line `Benchmark 1:` above it, which names its command. Add that.")
    found = []
    for command, report in zip(parts[::2], parts[1::2], strict=True):
        time = _PRINTED.search(report)
        if not time or "non-zero exit code" in report:
            raise FormatError(f"{command!r} failed or was cut short, so it has no result. Fix it and run again.")
        found.append(Reading(command, {"duration": _seconds(*time.groups())}, tool="hyperfine"))
    return found


def _read_csv(text: str) -> list[Reading]:
    """It has only each command's mean, which is then one value."""
    found = []
    prefix = f"{_WALL_CLOCK}_" if _CSV_HEADER_OF_2.search(text) else ""
    for row in csv_records(text, f"{prefix}stddev"):
        parameters: dict[str, object] = {key: cell for key, cell in row.items() if key.startswith("parameter_")}
        mean = _seconds(row[f"{prefix}mean"], row.get(f"{prefix}unit", "s"))
        found.append(Reading(row["command"], {"duration": mean}, parameters, "hyperfine"))
    return found


def _read_json(text: str) -> list[Reading]:
    documents = json_documents(text, "schema_version" if '"schema_version"' in text else "results")
    return [reading for document in documents for result in document["results"] for reading in _read_result(result)]


def _read_result(result: dict[str, Any]) -> list[Reading]:
    command = str(result["command"])
    if "measurements" in result:  # version 2
        exit_codes = [run["exit_code"] for run in result["measurements"]]
        times = [_seconds(run[_WALL_CLOCK]["value"], run[_WALL_CLOCK]["unit"]) for run in result["measurements"]]
    else:
        exit_codes = result.get("exit_codes") or []
        times = [float(time) for time in result.get("times") or [result["mean"]]]
    if any(str(code) != "0" for code in exit_codes):
        raise FormatError(f"{command!r} failed in some runs, so its times are no result. Fix it and run again.")
    notes = [] if all(times) else [f"{command!r} has times of 0 s, which give no ratio. Time it with --shell=none."]
    parameters: dict[str, object] = {f"parameter_{key}": value for key, value in result.get("parameters", {}).items()}
    return [Reading(command, {"duration": time}, parameters, "hyperfine", notes=notes) for time in times]
