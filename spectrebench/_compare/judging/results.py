"""What a comparison finds, as records."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.sorting.newest import Superseded
from spectrebench._compare.sorting.series import Series
from spectrebench._compare.sorting.states import are_the_same
from spectrebench._model.verdicts import Basis
from spectrebench._model.words import joined
from spectrebench._stats.inference import Finding, Thresholds
from spectrebench._stats.panel import known

#: What stands for a summary in a column of workloads.
GEOMETRIC_MEAN = "geometric mean"


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """One metric of one workload, under one config against the baseline."""

    group: Group
    config: str
    #: An index into the group's series.
    index: int
    finding: Finding
    value_baseline: float
    value_config: float
    #: System calls, context switches and page faults for each CPU-second, under this config. NaN where not counted.
    entry_rate: float

    @property
    def values(self) -> tuple[float, float]:
        return self.value_baseline, self.value_config

    @property
    def series(self) -> Series:
        return self.group.series[self.index]

    @property
    def members(self) -> list[int]:
        return [self.index]

    @property
    def label(self) -> str:
        return self.series.label


@dataclass(frozen=True, slots=True)
class Summary:
    """The geometric mean of some rows."""

    group: Group
    config: str
    suite: str | None
    rows: list[Row]
    finding: Finding
    #: The workloads, boots and repeats that had gaps.
    left_out: list[str]

    @property
    def members(self) -> list[int]:
        return [row.index for row in self.rows]

    @property
    def label(self) -> str:
        return GEOMETRIC_MEAN

    @property
    def worst(self) -> Row:
        return min(self.rows, key=lambda row: row.finding.ratio)

    @property
    def worst_device(self) -> tuple[str | None, float]:
        """The device whose workloads lose most, and their geometric mean."""
        log_ratios: dict[str, list[float]] = defaultdict(list)
        for row in self.rows:
            if len(devices := row.series.values("device")) == 1:
                log_ratios[devices[0]].append(row.finding.estimate.log_ratio)
        ratios = {device: math.exp(sum(logs) / len(logs)) for device, logs in log_ratios.items()}
        return min(ratios.items(), key=lambda pair: pair[1], default=(None, math.nan))


Result = Row | Summary


@dataclass(frozen=True, eq=False)
class Analysis:
    """Every config against the baseline."""

    frame: pd.DataFrame
    groups: list[Group]
    #: Each config's code in the panels.
    configs: dict[str, int]
    baseline: str
    by: tuple[str, ...]
    thresholds: Thresholds
    rows: list[Row]
    summaries: list[Summary]
    #: The same for each host by itself, where a group pools several.
    hosts: "Analysis | None" = None
    #: The columns and parameters that are meant to differ between configs.
    vary: frozenset[str] = frozenset()
    #: The older experiments of the same plan, which were left out.
    superseded: Superseded | None = None

    @property
    def primary_rows(self) -> list[Row]:
        return [row for row in self.rows if row.series.primary]

    @property
    def headline_results(self) -> list[Result]:
        """What a reader is shown: the summaries, and the primary rows."""
        return [*self.summaries, *self.primary_rows]

    @property
    def has_kexec_leftovers(self) -> bool:
        return any(group.leftovers for group in self.groups)

    @property
    def is_settled(self) -> bool:
        """Whether more blocks could add nothing to what a reader is shown. A control need not be decided."""
        results: list[Result] = [*self.summaries, *(row for row in self.primary_rows if not row.series.control)]
        return bool(results) and all(result.finding.verdict.is_decided for result in results)

    def weights(self, config: str) -> dict[int, float]:
        return {self.configs[self.baseline]: -1.0, self.configs[config]: 1.0}

    def is_of_one_state(self, result: Result) -> bool:
        """Whether nothing differed between a result's sides: neither the mitigation state, nor what was to vary."""
        series = [result.group.series[index] for index in result.members]
        ours, theirs = (
            [one for each in series for one in each.described_by(name)] for name in (self.baseline, result.config)
        )
        return not self.vary and are_the_same(ours, theirs)

    def in_one_boot(self, result: Result) -> bool:
        """Whether a result's blocks all lie in one boot that both sides shared, as with per-process switches."""
        samples = result.group.panel.samples
        boots = samples.boot[np.isin(samples.config, list(self.weights(result.config)))]
        return result.finding.basis is Basis.BLOCKS and len(known(boots)) == 1


@dataclass(frozen=True)
class Provenance:
    """Where some figures come from. It must be said wherever they are shown."""

    emulated: bool
    origin: str | None
    #: Whose they are, where they were published.
    publisher: str = ""

    @classmethod
    def of(cls, group: Group, members: Sequence[int]) -> "Provenance":
        series = [group.series[index] for index in members]
        origins = sorted({origin for one in series for origin in one.values("origin")})
        sources = {source for one in series for source in one.values("source")} if "published" in origins else ()
        publishers = (_without_its_address(source) for source in sorted(sources))
        return cls(any(one.emulated for one in series), joined(*origins) or None, joined(*publishers, separator="; "))


def _without_its_address(source: str) -> str:
    """`ComputerBase, April 2018, computerbase.de/2018-04/...` up to its date."""
    return joined(*(part for part in source.split(", ") if "/" not in part))
