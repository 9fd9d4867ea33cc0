"""sysbench's final report: its OLTP, CPU, memory, file, threads and mutex tests, from 0.4 on."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import PROMPT, CommandOptions
from spectrebench._model.errors import FormatError

_UNSEEN = ("memory-access-mode", "thread-yields", "thread-locks", "mutex-num", "mutex-locks", "mutex-loops", "tables")
TYPED = CommandOptions(
    "sysbench", {name.replace("-", "_"): f"--{name}" for name in (*_UNSEEN, "table-size", "rand-type")}
)
_BANNER = re.compile(r"sysbench (\d+\.\d[\w.]*)")
_REPORT = re.compile("General statistics:|SQL statistics:|Test execution summary:| thds: ")
# Each test: its primary metric, and where its figure stands.
_TESTS = {
    "oltp": ("tps", r"transactions: +\d+ +\(([\d.]+) per sec"),
    "cpu": ("rate", r"events per second: +([\d.]+)"),
    "memory": ("rate", r"(?:Total operations|Operations performed): \d+ \( ?([\d.]+) (?:per second|ops/sec)"),
    "fileio": ("iops", r"reads/s: +([\d.]+)\s+writes/s: +([\d.]+)|([\d.]+) Requests/sec executed"),
}
# These print only their events and their time. 0.4 says which it is, and later ones do not.
_ANNOUNCED = {"Doing CPU": "cpu", "Doing thread": "threads", "Doing mutex": "mutex"}
_SETTINGS = {
    "threads": r"Number of threads: (\d+)",
    "prime_limit": r"Prime numbers limit: (\d+)|checked in CPU test: (\d+)",
    "scope": r"scope: (local)",
    "rate_limited": r"Target transaction rate: (\d+)",
    "block": r"[Bb]lock size:? (\w+)",
    "access": r"operation: (\w+)|Doing (?!CPU|thread|mutex)(.{1,40}) test",
    # The file test's modes. Only what differs from sysbench's defaults is named.
    "io_mode": r"Using (?!synchronous)(.{1,40}) I/O mode",
    "open_flags": r"Extra file open flags: (?!\(none\)|0\b)(.+)",
    "reads_per_write": r"ratio for combined random IO test: (?!1\.50)([\d.]+)",
    "fsync": r"fsync\(\) (each (?!100 )\d+ requests|after each write)",
}


def recognises(text: str) -> bool:
    is_report = any(words in text for words in _REPORT.pattern.split("|"))
    return is_report and ("sysbench" in text or "Threads fairness" in text)


def read(text: str) -> list[Reading]:
    if failure := re.search(r"FATAL: .*", text):
        raise FormatError(f"sysbench failed ({failure[0][:200]}), so this is no result. Run it again.")
    preamble, *parts = _BANNER.split(text)
    reports = [(None, preamble), *zip(parts[::2], parts[1::2], strict=True)]
    found, above = [], ""
    for version, report in reports:
        if _REPORT.search(report):
            typed = re.findall(rf"(?m){PROMPT}.*\bsysbench\b.*?[\s=/](threads|mutex|[\w-]+\.lua)(?=\s)", f"{above}\n")
            found.append(_reading(report, version, typed[-1] if typed else None))
        above = report
    return found


def _unnamed_test(report: str, typed: str | None, events: float) -> str:
    """In the mutex test each thread has one event."""
    announced = next((test for words, test in _ANNOUNCED.items() if words in report), None)
    threads = re.search(_SETTINGS["threads"], report)
    test = announced or typed or ("mutex" if threads and int(threads[1]) == events else None)
    return f"sysbench-{test}" if test else "sysbench"


def _main_figure(report: str, typed: str | None) -> Reading:
    """The test's own figure, or else its rate of events."""
    for test, (metric, pattern) in _TESTS.items():
        if figures := re.search(pattern, report):
            return Reading(f"sysbench-{test}", {metric: sum(map(float, filter(None, figures.groups())))})
    events, seconds = (re.search(rf"{name}: +([\d.]+)", report) for name in ("number of events", "total time"))
    if not events or not seconds:
        raise FormatError("a run of sysbench has no final report. Save the whole output, or remove that run.")
    return Reading(_unnamed_test(report, typed, float(events[1])), {"rate": float(events[1]) / float(seconds[1])})


def _reading(report: str, version: str | None, typed: str | None) -> Reading:
    reading = _main_figure(report, typed)
    if not next(iter(reading.metrics.values())):
        raise FormatError("a run of sysbench did nothing, so this is no result. Run it again.")
    reading.tool, reading.tool_version = "sysbench", version
    for metric, label in (
        ("latency_mean", "avg"),
        ("latency_p95", "95(?:th)? percentile"),
        ("latency_p99", "99th percentile"),
    ):
        if (latency := re.search(rf"{label}: +([\d.]+)", report)) and float(latency[1]):
            reading.metrics[metric] = float(latency[1]) / 1000
    reading.parameters |= _parameters(report)
    return reading


def _parameters(report: str) -> dict[str, object]:
    parameters: dict[str, object] = {}
    for name, pattern in _SETTINGS.items():
        if setting := re.search(pattern, report):
            value = setting[setting.lastindex or 0]
            parameters[name] = int(value) if value.isdigit() else value
    if "I/O mode" in report and not re.search("Periodic FSYNC|after each write", report):
        parameters["fsync"] = "never"
    if threads := re.search(r"thds: (\d+)", report):
        parameters["threads"] = int(threads[1])
    # The report does not name its script, but read-only and read-write differ in this.
    if (queries := re.search(r"read: +(\d+)\s+write: +(\d+)", report)) and (
        count := re.search(r"transactions: +(\d+)", report)
    ):
        reads, writes = (round(int(number) / int(count[1])) for number in queries.groups())
        parameters["queries"] = f"{reads} reads and {writes} writes"
    return parameters
