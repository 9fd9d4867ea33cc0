"""What an answer can claim. Each claim holds the rows that it rests on, and cannot be made unless they prove it."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from spectrebench._compare.answer.protection import MitigationDifference
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.judging.bottlenecks import Limit, Limits
from spectrebench._compare.judging.results import Result, Row
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.verdicts import Verdict
from spectrebench._stats.inference import Finding


class UnprovenClaimError(Exception):
    """A fault of our own: the rows that a claim was given do not prove it."""


def _require(is_proven: bool, claim: object) -> None:
    if not is_proven:
        raise UnprovenClaimError(type(claim).__name__)


@dataclass(frozen=True)
class WorkChanges:
    """One kind of work, or one test, changes as its own finding says."""

    result: WorkResult
    protection: MitigationDifference

    @property
    def finding(self) -> Finding:
        return self.result.finding


@dataclass(frozen=True)
class SomeTestsChange:
    """Several tests all change in one direction, which the mean of their kind of work does not show."""

    result: WorkResult
    protection: MitigationDifference
    rows: list[Row]

    def __post_init__(self) -> None:
        verdicts = {row.finding.verdict for row in self.rows}
        are_its_own = all(row in self.result.rows for row in self.rows)
        _require(len(self.rows) > 1 and are_its_own and len(verdicts) == 1 and verdicts.pop().is_change, self)

    @property
    def finding(self) -> Finding:
        """The finding of the test that changes most."""
        return max((row.finding for row in self.rows), key=lambda finding: finding.size)


Headline = WorkChanges | SomeTestsChange


@dataclass(frozen=True)
class Evidence:
    """What a headline was measured over."""

    headline: Headline
    is_in_one_boot: bool
    is_of_one_state: bool
    #: The number of hosts and drives, where one of so many could show its change by chance. Otherwise 0.
    chances: int = 0


@dataclass(frozen=True)
class LargestChange:
    """Among all the tests that change in one direction, one changes most."""

    row: Row
    among: list[Row]

    def __post_init__(self) -> None:
        signs = {row.finding.verdict.sign for row in self.among}
        is_largest = self.row.finding.size == max(row.finding.size for row in self.among)
        _require(self.row in self.among and is_largest and signs in ({-1}, {1}), self)


@dataclass(frozen=True)
class LargestUntested:
    """Among all the tests that have one value on a side, one came out furthest in one direction."""

    row: Row
    among: list[Row]

    def __post_init__(self) -> None:
        ratios = [row.finding.ratio for row in self.among]
        is_extreme = self.row.finding.ratio == (min(ratios) if self.row.finding.ratio < 1 else max(ratios))
        _require(is_extreme and all(row.finding.verdict is Verdict.UNTESTED for row in self.among), self)


class Extent(Enum):
    ALL = auto()
    MOST = auto()
    PART = auto()


@dataclass(frozen=True)
class Contribution:
    """A factor that differs between the sides, with its effect on the headline's own tests."""

    factor: str
    is_on_in_config: bool
    #: Of the config's setting against the baseline's.
    effect: Effect


@dataclass(frozen=True)
class Cause:
    """All, most or a part of a headline's change comes from the first of `causes`, and some from the others."""

    headline: Headline
    extent: Extent
    causes: list[Contribution]
    #: The factors that work against that change, as PCID does against PTI's.
    offsets: list[Contribution]

    def __post_init__(self) -> None:
        result, sign = self.headline.result, self.headline.finding.verdict.sign
        _require(bool(self.causes) and sign != 0, self)
        for direction, contributions in ((sign, self.causes), (-sign, self.offsets)):
            for effect in (one.effect for one in contributions):
                is_same_work = effect.response.group is result.group and {*effect.response.members} <= {*result.members}
                _require(is_same_work and effect.finding.verdict.sign == direction, self)


@dataclass(frozen=True)
class CpuCost:
    """Some tests keep their speed, and one side takes more CPU time for each of their requests."""

    #: Each test's CPU time, the largest change first.
    rows: list[Row]

    def __post_init__(self) -> None:
        _require(bool(self.rows) and all(row.series.metric == "cpu_per_op" for row in self.rows), self)
        _require(all(row.finding.verdict.is_change for row in self.rows), self)


@dataclass(frozen=True)
class LimitedBy:
    """The drive limits some tests that show no change, on both sides. Or the CPU limits some that change."""

    limit: Limit
    tests: dict[Row, Limits]

    def __post_init__(self) -> None:
        _require(bool(self.tests) and all(limits.are_both(self.limit) for limits in self.tests.values()), self)
        _require({row.finding.verdict.is_change for row in self.tests} == {self.limit is Limit.CPU}, self)


@dataclass(frozen=True)
class RebuiltCode:
    """How much of the measured program got the compiler's flags, and whether its layout was varied."""

    #: Of its CPU time. NaN where that is not known.
    share: float
    #: Where most of that time is, if in one place that was not rebuilt.
    most_time_in: str | None
    has_layouts: bool

    def __post_init__(self) -> None:
        _require(not self.most_time_in or self.share <= 0.5, self)


@dataclass(frozen=True)
class Absent:
    """One side lacks some tests that the other has, so nothing is known of them."""

    config: str
    tests: list[tuple[Group, str]]


@dataclass(frozen=True)
class NoVerdict:
    """Some tests have no ratio, so the answer leaves them out."""

    rows: list[Row]

    def __post_init__(self) -> None:
        _require(bool(self.rows) and all(math.isnan(row.finding.ratio) for row in self.rows), self)


@dataclass(frozen=True)
class RuledOut:
    """No test changes in one direction by more than `bound`."""

    #: Every test of the comparison.
    rows: list[Row]
    #: -1 for a loss. 1 for a gain, which is what a cost looks like against a protected baseline.
    sign: int

    def __post_init__(self) -> None:
        _require(bool(self.rows) and self.is_shown_by(self.rows, self.sign), self)

    @staticmethod
    def is_shown_by(rows: list[Row], sign: int) -> bool:
        return all(row.finding.is_firm and row.finding.verdict.sign != sign for row in rows)

    @property
    def bound(self) -> float:
        """The largest change that any interval allows, as a fraction. It is not above 0 where none allows one."""
        if self.sign < 0:
            return 1 - min(row.finding.ci_low for row in self.rows)
        return max(row.finding.ci_high for row in self.rows) - 1


@dataclass(frozen=True)
class HostVerdicts:
    """What each host of a pooled summary shows by itself."""

    hosts: dict[Verdict, list[Result]]


#: What the headline speaks for.
Coverage = RebuiltCode | Absent | NoVerdict | HostVerdicts
Remark = Evidence | LargestChange | LargestUntested | Cause | CpuCost | LimitedBy | Coverage
