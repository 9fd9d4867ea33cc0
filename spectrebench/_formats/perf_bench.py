"""`perf bench`, for the benchmarks that print operations a second."""

import re

from spectrebench._formats.reading import Reading

#: perf counts round trips through a pipe, and each switches to the other process and back.
SWITCHES_A_ROUND_TRIP = 2

_TITLE = re.compile(r"# Running '?(\w+/[\w-]+)'? benchmark")
_NAMES = {"syscall/basic": "getppid", "sched/pipe": "context-switch"}


def recognises(text: str) -> bool:
    return "# Running " in text and bool(_TITLE.search(text))


def read(text: str) -> list[Reading]:
    found = []
    _, *parts = _TITLE.split(text)
    for name, report in zip(parts[::2], parts[1::2], strict=True):
        workload = _NAMES.get(name, name.replace("/", "-"))
        if rate := re.search(r"(\d[\d,]*) ops/sec", report):
            factor = SWITCHES_A_ROUND_TRIP if workload == "context-switch" else 1
            found.append(Reading(workload, {"rate": float(rate[1].replace(",", "")) * factor}, tool="perf"))
        elif total := re.search(r"Total time: ([\d.]+) \[sec\]", report):
            processes = re.search(r"== (\d+) \w+ run", report)
            parameters: dict[str, object] = {"processes": int(processes[1])} if processes else {}
            found.append(Reading(workload, {"duration": float(total[1])}, parameters, "perf"))
    return found
