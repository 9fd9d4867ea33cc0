"""Google Benchmark's JSON and CSV. The time is for one iteration."""

import re
from collections.abc import Mapping
from typing import Any

from spectrebench._formats.reading import Reading, csv_records, json_documents
from spectrebench._model import units
from spectrebench._model.errors import FormatError

_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")


def recognises(text: str) -> bool:
    return "real_time" in text and "cpu_time" in text and "iterations" in text


def read(text: str) -> list[Reading]:
    if '"benchmarks"' in text:
        runs = [run for document in json_documents(text, "context") for run in document["benchmarks"]]
    else:
        runs = list(csv_records(text, "real_time"))
    failed = [run["name"] for run in runs if str(run.get("error_occurred")).lower() == "true" or run.get("skipped")]
    times = {run["name"] for run in runs if not _AGGREGATE.fullmatch(run["name"])}
    found = []
    for run in (run for run in runs if run["name"] not in failed):
        aggregate = _AGGREGATE.fullmatch(run["name"]) if run.get("run_type") != "iteration" else None
        if not aggregate:
            found.append(_reading(run["name"], run))
        elif aggregate[2] == "mean" and aggregate[1] not in times:  # only the aggregates were reported
            found.append(_reading(aggregate[1], run))
    if failed and not found:
        raise FormatError(f"{failed[0]} failed, so this is no result. Run it again.")
    if failed:
        found[0].notes.append(f"These reported an error, and are left out: {', '.join(dict.fromkeys(failed))}.")
    return found


def _reading(name: str, run: Mapping[str, Any]) -> Reading:
    factor = units.to_base(run.get("time_unit") or "ns")[1]
    duration, cpu = (float(str(run[key]).replace(",", ".")) * factor for key in ("real_time", "cpu_time"))
    return Reading(name, {"duration": duration, "cpu_per_op": cpu}, tool="google-benchmark")
