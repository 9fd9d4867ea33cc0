"""sysbench's final report: its OLTP, CPU, memory and file tests."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._model.errors import FormatError

_BANNER = re.compile(r"sysbench (\d+\.\d[\w.]*)")
# Each test: its primary metric, and where its figure stands.
_TESTS = {
    "oltp": ("tps", r"transactions: +\d+ +\(([\d.]+) per sec"),
    "cpu": ("rate", r"events per second: +([\d.]+)"),
    "memory": ("rate", r"(?:Total operations|Operations performed): \d+ \( ?([\d.]+) (?:per second|ops/sec)"),
    "fileio": ("iops", r"reads/s: +([\d.]+)\s+writes/s: +([\d.]+)"),
}
_SETTINGS = {
    "threads": r"Number of threads: (\d+)",
    "prime_limit": r"Prime numbers limit: (\d+)",
    "block": r"[Bb]lock size:? (\w+)",
    "access": r"operation: (\w+)|Doing (.{1,40}) test",
}


def recognises(text: str) -> bool:
    is_report = "General statistics:" in text or "SQL statistics:" in text or " thds: " in text
    return is_report and ("sysbench" in text or "Threads fairness" in text)


def read(text: str) -> list[Reading]:
    if failure := re.search(r"FATAL: .*", text):
        raise FormatError(f"sysbench failed ({failure[0][:200]}), so this is no result. Run it again.")
    preamble, *parts = _BANNER.split(text)
    reports = [(None, preamble), *zip(parts[::2], parts[1::2], strict=True)]
    return [_reading(report, version) for version, report in reports if re.search("statistics:| thds: ", report)]


def _reading(report: str, version: str | None) -> Reading:
    for test, (metric, pattern) in _TESTS.items():
        if figures := re.search(pattern, report):
            reading = Reading(f"sysbench-{test}", {metric: sum(map(float, figures.groups()))})
            break
    else:
        events, seconds = (re.search(rf"{name}: +([\d.]+)", report) for name in ("number of events", "total time"))
        if not events or not seconds:
            raise FormatError("a run of sysbench has no final report. Save the whole output, or remove that run.")
        reading = Reading("sysbench", {"rate": float(events[1]) / float(seconds[1])})
    reading.tool, reading.tool_version = "sysbench", version
    for metric, label in (
        ("latency_mean", "avg"),
        ("latency_p95", "95th percentile"),
        ("latency_p99", "99th percentile"),
    ):
        if (latency := re.search(rf"{label}: +([\d.]+)", report)) and float(latency[1]):
            reading.metrics[metric] = float(latency[1]) / 1000
    for name, pattern in _SETTINGS.items():
        if setting := re.search(pattern, report):
            value = setting[setting.lastindex or 0]
            reading.parameters[name] = int(value) if value.isdigit() else value
    if threads := re.search(r"thds: (\d+)", report):
        reading.parameters["threads"] = int(threads[1])
    # The report does not name its script, but read-only and read-write differ in this.
    if (queries := re.search(r"read: +(\d+)\s+write: +(\d+)", report)) and (
        count := re.search(r"transactions: +(\d+)", report)
    ):
        reads, writes = (round(int(number) / int(count[1])) for number in queries.groups())
        reading.parameters["queries"] = f"{reads} reads and {writes} writes"
    return reading
