"""`perf bench`: its benchmarks of system calls, scheduling, futexes, epoll's waits and memory."""

import re

from spectrebench._formats.reading import Reading
from spectrebench._formats.typed_commands import CommandOptions
from spectrebench._model.errors import FormatError

#: perf counts round trips through a pipe, and each switches to the other process and back.
SWITCHES_A_ROUND_TRIP = 2
TYPED = CommandOptions(
    "perf",
    {"loops": r"messaging(?: \S+)*? (?:-l|--nr_loops)"},
    {"through_pipes": "-p|--pipe", "nonblocking": "-n|--nonblocking"},
)

_TITLE = re.compile(r"# Running '?(\w+/[\w-]+)'? benchmark")
_NAMES = {"syscall/basic": "getppid", "sched/pipe": "context-switch"}
# A count, grouped as the user's locale does it.
_COUNT = r"(\d[\d.,' \u202f\u2019]*)"
_RATES = (rf"Averaged {_COUNT} operations/sec", rf"(?m)^\s*{_COUNT} ops/sec")
_TIMES = {
    r"(?m)^\s*(?:Wokeup|Requeued|Avg per-thread latency|Awoke and Requeued).* in (\d+[.,]\d+) ms": 1e-3,
    r"Total time: (\d+[.,]\d+) \[sec\]": 1,
}
_SETTINGS = {
    "processes": r"== (\d+) \w+ run",
    "threads": r"Run summary.*?(\d+) threads",
    "futexes": r"operating on (\d+)",
    "descriptors": r"(\d+) file-descriptors",
    "sharing": r"\[(shared)\]",
    "tasks": r"(?:between two|sender and receiver) (threads)",
}


def recognises(text: str) -> bool:
    return "# Running " in text and bool(_TITLE.search(text))


def read(text: str) -> list[Reading]:
    _, *parts = _TITLE.split(text)
    return [reading for name, report in zip(parts[::2], parts[1::2], strict=True) for reading in _read(name, report)]


def _read(name: str, report: str) -> list[Reading]:
    workload = _NAMES.get(name, name.replace("/", "-"))
    if name.startswith("mem/") and (copies := _read_memory(workload, report)):
        return copies
    parameters: dict[str, object] = {
        key: int(found[1]) if found[1].isdigit() else found[1]
        for key, pattern in _SETTINGS.items()
        if (found := re.search(pattern, report))
    }
    if rate := next(filter(None, (re.search(pattern, report) for pattern in _RATES)), None):
        factor = SWITCHES_A_ROUND_TRIP if workload == "context-switch" else 1
        return [Reading(workload, {"rate": float(re.sub(r"\D", "", rate[1])) * factor}, parameters, "perf")]
    for pattern, seconds in _TIMES.items():
        if time := re.search(pattern, report):
            return [Reading(workload, {"duration": float(time[1].replace(",", ".")) * seconds}, parameters, "perf")]
    raise FormatError(f"perf's benchmark {name} is cut short, or is one that spectrebench cannot read. Remove it.")


def _read_memory(workload: str, report: str) -> list[Reading]:
    """perf's prefixes are powers of 1024."""
    copies = re.findall(r"# function '(\S+)'.*\s+# Copying (\S+) bytes.*\s+(\d+[.,]\d+) ([KMG])B/sec", report)
    return [
        Reading(
            f"{workload}-{function}",
            {"throughput": float(speed.replace(",", ".")) * 1024 ** " KMG".index(prefix)},
            {"bytes": size},
            "perf",
        )
        for function, size, speed, prefix in copies
    ]
