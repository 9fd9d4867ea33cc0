"""A program's own pauses between its requests, without the delay that strace adds to every call."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from spectrebench._measure.tracing import strace
from spectrebench._measure.tracing.following import Access
from spectrebench._model.errors import CommandError

_TRIAL_BYTES = 1000
# strace's delay wavers, so a gap that is too short for it passes the rest on. The limit keeps long pauses whole.
_MOST_OWED_SECONDS = 0.005


class Delay(NamedTuple):
    """The seconds that strace adds within each call, and between one call and the next."""

    within: float
    between: float


def measure_delay(log: Path) -> Delay:
    """Trace a program that does nothing between its calls, and next to nothing within them."""
    trial = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={_TRIAL_BYTES}", "status=none"]
    if strace.run(trial, ["read", "write"], log):
        raise CommandError(
            "strace cannot trace a program here, as its message above says. It needs version 5.3 or later, and "
            "leave to use ptrace, which some containers withhold."
        )
    calls = list(strace.read_calls(log.read_text(encoding="ascii").splitlines()))[-2 * _TRIAL_BYTES :]
    gaps = (later.began - earlier.began - earlier.seconds for earlier, later in pairwise(calls))
    return Delay(fmean(call.seconds for call in calls), fmean(gaps))


def clocks(accesses: Sequence[Access], call_times: Sequence[float], delay: Delay) -> Iterator[int]:
    """For each access, the microseconds of pause before it since the first. Time within an access is no pause.

    Both lists are in order of time. `call_times` says when each traced call began, kept or not.
    """
    clock, owed = 0.0, 0.0
    busy_until = accesses[0].began
    for access in accesses:
        if (gap := access.began - busy_until) > 0:
            others = bisect_left(call_times, access.began) - bisect_left(call_times, busy_until)
            pause = gap - delay.between - others * (delay.within + delay.between) - owed
            clock += max(pause, 0)
            owed = min(max(-pause, 0), _MOST_OWED_SECONDS)
        busy_until = max(busy_until, access.ended)
        yield round(clock * 1e6)
