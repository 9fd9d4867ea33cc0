"""What ran tonight, and what should have. A night of a job can span several boots, hosts and drives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectrebench._model.arrays import Floats

#: A test is expected tonight once it has run on each of so many nights before.
NIGHTS_TO_BE_EXPECTED = 3
# What began within this part of the job's usual interval is one night.
_SPAN = 0.75
_RECENT_RUNS = 8


@dataclass(frozen=True)
class Schedule:
    """The job's last nights, newest first. Each is the time in seconds after which it began."""

    after: list[float]

    @classmethod
    def of(cls, runs: Sequence[Floats]) -> "Schedule":
        """`runs` has, for each test, the sorted times at which it ran."""
        gaps = np.concatenate([np.diff(np.unique(times[-_RECENT_RUNS:])) for times in runs])
        span = _SPAN * float(np.median(gaps)) if len(gaps) else math.inf
        times = np.concatenate(runs)
        after: list[float] = []
        while len(times) and len(after) <= NIGHTS_TO_BE_EXPECTED:
            after.append(float(times.max()) - span)
            times = times[times <= after[-1]]
        return cls(after)

    def ran_tonight(self, times: Floats) -> bool:
        return bool(times[-1] > self.after[0])

    def is_expected(self, times: Floats) -> bool:
        """Whether it ran on each of the nights before tonight. A young history has fewer than three."""
        earlier = list(zip(self.after[1:], self.after, strict=False))
        return bool(earlier) and all(((start < times) & (times <= stop)).any() for start, stop in earlier)
