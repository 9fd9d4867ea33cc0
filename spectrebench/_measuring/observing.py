"""The rate at which something that is already running enters the kernel. This only reads."""

import shlex
from collections import defaultdict

from spectrebench._model.errors import InputError
from spectrebench._targets.base import Target
from spectrebench._targets.perf import EntryCounter

# Less CPU time than this gives no rate worth the name.
_LEAST_CPU_SECONDS = 0.01
_STOPPED_BY_TIMEOUT = (124, 137)


def observe_rate(target: Target, pid: int | None, command: str | None, seconds: float) -> float:
    """Kernel entries for each CPU-second of a process and its descendants, of a command, or of the whole machine."""
    counter = EntryCounter(target)
    if counter.obstacle:
        raise InputError(f"Cannot count kernel entries: {counter.obstacle} Or pass a rate that you have, with --rate.")
    if command is None:
        counts = counter.observe(seconds, [] if pid is None else _with_descendants(target, pid))
    else:
        result, counts = counter.count(
            f"timeout -k 2 {seconds:g} sh -c {shlex.quote(command)} >/dev/null", seconds + 120
        )
        if result.code not in _STOPPED_BY_TIMEOUT:
            result.check("The command")
    if counts.cpu_seconds < _LEAST_CPU_SECONDS:
        raise InputError("It used almost no CPU time while it was observed, so it has no rate. Observe it under load.")
    return sum(counts.rates)


def _with_descendants(target: Target, pid: int) -> list[str]:
    """A server's work is usually done by its children."""
    children = defaultdict(list)
    for line in target.execute("grep -s ^PPid: /proc/[0-9]*/status").stdout.splitlines():
        children[line.split()[-1]].append(line.split("/")[2])
    if not any(str(pid) in processes for processes in children.values()):
        raise InputError(f"There is no process {pid}. Check it with ps.")
    family = [str(pid)]
    for member in family:
        family += children[member]
    # The command that listed them has ended since.
    script = f"for id in {' '.join(family)}; do [ ! -d /proc/$id ] || echo $id; done"
    return target.output(script, "Listing the processes").split()
