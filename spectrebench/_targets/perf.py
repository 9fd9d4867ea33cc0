"""Counting kernel entries with perf. Counting slows a program, so it never happens in a timed repeat."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spectrebench._targets.base import Completed, Target

# Ubuntu's `perf` refuses to start unless its package matches the running kernel; any build will do.
_FIND_PERF = (
    'for perf in perf /usr/lib/linux-tools/*/perf; do "$perf" --version >/dev/null 2>&1 && echo "$perf" && break; done'
)
_SYSTEM_CALLS = "raw_syscalls:sys_enter"
_EVENTS = (_SYSTEM_CALLS, "context-switches", "page-faults", "task-clock")
# As root, perf mounts tracefs where it is missing. In a namespace of its own, that leaves the machine as it was.
_NEEDS_NAMESPACE = '[ "$(id -u)" = 0 ] && ! grep -qw tracefs /proc/mounts && unshare --mount true'
_COUNT_LINE = re.compile(rf"^([\d.]+|<not counted>),(\w*),({'|'.join(_EVENTS)}),.*\n?", re.MULTILINE)
INSTALL_PERF = "perf is not installed. Install the package linux-perf (Ubuntu: linux-tools-generic)."


def find_perf(target: Target) -> str | None:
    """The command that starts perf."""
    return shlex.quote(found) if (found := target.execute(_FIND_PERF).stdout.strip()) else None


@dataclass(frozen=True)
class Counts:
    system_calls: float = 0
    context_switches: float = 0
    page_faults: float = 0
    cpu_seconds: float = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def rates(self) -> tuple[float, float, float]:
        """System calls, context switches and page faults for each CPU-second."""
        return (
            self.system_calls / self.cpu_seconds,
            self.context_switches / self.cpu_seconds,
            self.page_faults / self.cpu_seconds,
        )


class EntryCounter:
    """Counts a script's kernel entries, with those of processes that are already running."""

    def __init__(self, target: Target) -> None:
        self._target = target
        perf = find_perf(target)
        #: Why nothing can be counted here, if so.
        self.obstacle = None if perf else INSTALL_PERF
        if perf:
            namespace = "unshare --mount " if target.succeeds(_NEEDS_NAMESPACE) else ""
            self._stat = f"{namespace}{perf} stat -x, -e {','.join(_EVENTS)}"
            trial = target.execute(f"{self._stat} true", timeout=120)
            # Without the rights, perf either refuses or counts in user space only, where no switch happens.
            if trial.code or len(_COUNT_LINE.findall(trial.stderr)) != len(_EVENTS):
                self.obstacle = (
                    f"perf cannot read {_SYSTEM_CALLS} here. It needs root (or kernel.perf_event_paranoid = -1 "
                    "and a readable tracefs), and a kernel with system call tracepoints."
                )

    def count(self, script: str, timeout: float | None, processes: Sequence[str] = ()) -> tuple[Completed, Counts]:
        """Run `script`, and count it together with `processes`."""
        # perf's own exit status does not always follow the script's.
        reporting = f'sh -c {shlex.quote(script)}\necho "exit_status: $?" >&2'
        command = f"{self._stat} -- sh -c {shlex.quote(reporting)}"
        if processes:
            command = f"{self._stat} -p {','.join(processes)} -- {command}"
        result = self._target.execute(command, timeout)
        status = re.findall(r"exit_status: (\d+)$", result.stderr, re.MULTILINE)
        own_errors = _COUNT_LINE.sub("", re.sub(r"exit_status: \d+\n", "", result.stderr))
        return replace(result, code=int(status[-1]) if status else 1, stderr=own_errors), _parse(result.stderr)


def _parse(output: str) -> Counts:
    totals = dict.fromkeys(_EVENTS, 0.0)
    for count, unit, event in _COUNT_LINE.findall(output):
        if count[0] != "<":
            seconds_per_tick = 1e-3 if unit == "msec" else 1e-9
            totals[event] += float(count) * (seconds_per_tick if event == "task-clock" else 1)
    return Counts(*totals.values())
