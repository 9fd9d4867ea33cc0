"""wrk's report. With --latency it has percentiles."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model import units
from spectrebench._model.errors import FormatError

TYPED = CommandOptions("wrk", {"script": "-s|--script", "header": "-H|--header", "rate": "-R|--rate"})
_START = re.compile(r"Running (\w+) test @ (\S+)\s+(\d+) threads and (\d+) connections")
_TIME = r"([\d.]+)(us|ms|s|m)\b"
_TOLERATED_FAILURES = 0.01


def recognises(text: str) -> bool:
    return " test @ " in text and bool(_START.search(text))


def read(text: str) -> list[Reading]:
    starts = list(_START.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    return [_reading(start, text[start.end() : end]) for start, end in zip(starts, ends, strict=False)]


def _reading(start: re.Match[str], report: str) -> Reading:
    rate, total = re.search(r"Requests/sec: +([\d.]+)", report), re.search(r"(\d+) requests in", report)
    if not rate or not total:
        raise FormatError("a report of wrk is cut short. Save the whole output.")
    counts = re.findall(r"(?:Non-2xx or 3xx responses:|connect|read|write|timeout) (\d+)", report)
    failed = sum(map(int, counts))
    if not int(total[1]):
        raise FormatError("no request of wrk was answered, so this is no result. Run it again.")
    if failed >= _TOLERATED_FAILURES * int(total[1]):
        raise FormatError(f"{failed} of wrk's {total[1]} requests failed, so its rate is no result. Run it again.")
    metrics = {"rate": float(rate[1])}
    for metric, label in (
        ("latency_mean", "Latency"),
        ("latency_p50", "50(?:.000)?%"),
        ("latency_p99", "99(?:.000)?%"),
    ):
        if time := re.search(rf"\s{label} +{_TIME}", report):
            metrics[metric] = float(time[1]) * units.to_base("min" if time[2] == "m" else time[2])[1]
    path = re.sub(r"^\w+://[^/]*", "", start[2]) or "/"
    parameters: dict[str, object] = {"threads": int(start[3]), "connections": int(start[4]), "runtime": start[1]}
    if "Thread calibration" in report:  # wrk2, which always holds a rate
        parameters["rate_limited"] = True
    notes = [f"Under 1% of wrk's requests for {path} failed."] if failed else []
    return Reading(f"http {path}", metrics, parameters, "wrk", notes=notes)
