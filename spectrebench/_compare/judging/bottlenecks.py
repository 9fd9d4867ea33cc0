"""What limits each fio test, the CPU or the drive, by fio's own figures of their use."""

import math
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from spectrebench._compare.judging.results import Analysis, Row
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.labels import CPU_COUNT, DRIVE_USE

_BUSY_CPU, _BUSY_DRIVE = 0.9, 0.9
_IDLE_CPU = 0.5
# With one request at a time, the CPU and the drive take turns, and each is a limit for its share of the time.
_IDLE_CPU_IN_TURNS = 0.1


class Limit(StrEnum):
    CPU = "CPU"
    DRIVE = "drive"
    UNCLEAR = "not clear"


class Limits(NamedTuple):
    """One test's limit on each side."""

    baseline: Limit
    config: Limit

    def are_both(self, limit: Limit) -> bool:
        return self.baseline is self.config is limit


class Use(NamedTuple):
    """How hard one test worked the machine. NaN stands for what is not known."""

    #: The CPU-seconds that fio used in each second.
    busy_cpus: float
    #: The share of the time in which the drive had a request.
    drive: float
    cpus: float
    threads: int
    queue_depth: int

    @property
    def limit(self) -> Limit:
        """A drive with a request at every moment may have room for more, so it is the limit only if the CPU is idle.

        Where the count of CPUs is not known, each answer must hold whatever it was.
        """
        fewest, most = (1, self.threads) if math.isnan(self.cpus) else (min(self.threads, self.cpus),) * 2
        if self.busy_cpus >= _BUSY_CPU * most:
            return Limit.CPU
        idle = _IDLE_CPU if self.queue_depth > 1 else _IDLE_CPU_IN_TURNS
        return Limit.DRIVE if self.drive >= _BUSY_DRIVE and self.busy_cpus <= idle * fewest else Limit.UNCLEAR


def find_limits(analysis: Analysis) -> dict[Row, Limits]:
    """The limits of each row of a fio test, whatever its metric."""
    rows = [row for row in analysis.rows if row.series.descriptions[0].tool == "fio"]
    values = {(row.group, row.config, row.label, row.series.metric): row.values for row in rows}

    @cache
    def means(group: Group, label: str, config: str) -> list[float]:
        return list(group.label_means(label, analysis.configs[config]).tolist())

    def limit(row: Row, side: int) -> Limit:
        config = (analysis.baseline, row.config)[side]
        described = row.series.described_by(config)
        cpu_per_op, iops = (values.get((row.group, row.config, row.label, name)) for name in ("cpu_per_op", "iops"))
        if not (cpu_per_op and iops and described):
            return Limit.UNCLEAR
        drive, cpus = (means(row.group, label, config)[row.index] for label in (DRIVE_USE, CPU_COUNT))
        threads, depth = (str(cell).removesuffix(".0") for cell in (described[0].threads, described[0].queue_depth))
        if not (threads.isdecimal() and depth.isdecimal()):
            return Limit.UNCLEAR
        return Use(cpu_per_op[side] * iops[side], drive, cpus, int(threads), int(depth)).limit

    return {row: Limits(limit(row, 0), limit(row, 1)) for row in rows}
