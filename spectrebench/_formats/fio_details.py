"""What fio's output holds beyond the metrics that are stored: the whole tail of latency, and the speed over time."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Tail(NamedTuple):
    """The latencies of one repeat's reads, or of its writes."""

    #: Seconds, for each percentile that fio printed.
    percentiles: Mapping[float, float]
    requests: float
    #: Whether they leave out the system call that submits.
    is_of_completion: bool


class SpeedCurve(NamedTuple):
    """A repeat's throughput over time."""

    #: When each stretch ended, and the bytes for each second within it.
    seconds: list[float]
    speeds: list[float]

    @classmethod
    def of_totals(cls, seconds: Sequence[float], totals: Sequence[float]) -> "SpeedCurve":
        """From the bytes that had been moved by each of some rising times."""
        return cls(list(seconds), (np.diff([0, *totals]) / np.diff([0, *seconds])).tolist())


def read_bandwidth_log(text: str) -> SpeedCurve | None:
    """All threads and directions of fio's bandwidth log, added up. None where it has too few lines.

    Each line has the milliseconds, the KiB/s since the line before, and the direction. One thread follows another, and
    their times do not quite agree. So each is turned into its bytes so far, which can be read off at any time.
    """
    threads: dict[str, list[list[tuple[float, float]]]] = defaultdict(list)
    for milliseconds, kibibytes, direction in re.findall(r"^(\d{1,12}), *(\d{1,15}), *(\d)", text, re.MULTILINE):
        second, own = int(milliseconds) / 1000, threads[direction]
        if not own or second < own[-1][-1][0]:
            own.append([(0, 0)])
        earlier, moved = own[-1][-1]
        if second > earlier:
            own[-1].append((second, moved + 1024 * int(kibibytes) * (second - earlier)))
    series = [np.array(points).T for own in threads.values() for points in own if len(points) > 1]
    if not series:
        return None
    # Beyond the first thread's last line, the sum would lack that thread and look like a fall.
    end = min(times[-1] for times, _ in series)
    seconds = max((times[(times > 0) & (times <= end)] for times, _ in series), key=len)
    totals = np.sum([np.interp(seconds, times, moved) for times, moved in series], axis=0)
    return SpeedCurve.of_totals(seconds.tolist(), totals.tolist()) if len(seconds) > 1 else None
