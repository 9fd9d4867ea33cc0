"""What a reader should do about a comparison."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from spectrebench._compare.answer.claims import RuledOut
from spectrebench._compare.answer.sides import Sides
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.judging.precision import SampleSize, sample_size
from spectrebench._compare.judging.results import Analysis, Summary
from spectrebench._model.verdicts import Verdict
from spectrebench._system.compilers import BUILD_VARIABLES


class Advice(Enum):
    """The next steps that need no figures."""

    MEND_THE_COMPARISON = auto()
    MEASURE_WHAT_IS_ABSENT = auto()
    MEASURE_BOOTS = auto()
    PLAN_BOOTS = auto()
    RULE_OUT_CHANCE = auto()
    WEIGH_THE_BUILD = auto()
    WEIGH_THE_SWITCH = auto()
    FIND_THE_CAUSE = auto()


@dataclass(frozen=True)
class MeasureAlike:
    #: The columns and parameters that differ between the sides.
    differing: tuple[str, ...]


@dataclass(frozen=True)
class MeasureMore:
    """How much more it takes to settle an inconclusive result."""

    summary: Summary
    needed: SampleSize
    is_in_one_boot: bool
    #: The direction in which a cost would show: -1 for a loss, and 1 for a gain against a protected baseline.
    sign: int


@dataclass(frozen=True)
class SeeWhatMayGo:
    #: The store that holds the measured machine's state, with the host to choose there. None where there is none.
    store: str | None = None
    host: str | None = None


NextStep = Advice | MeasureAlike | MeasureMore | SeeWhatMayGo | RuledOut


def obstacle(analysis: Analysis, results: list[WorkResult], is_void: bool) -> NextStep | None:
    """What must be put right before any figure is acted on. `is_void` says that a warning undoes the comparison."""
    findings = [*(result.finding for result in results), *(row.finding for row in analysis.primary_rows)]
    if is_void:
        return Advice.MEND_THE_COMPARISON
    if differing := next((one.estimate.differing for one in findings if one.estimate.differing), None):
        return MeasureAlike(differing)
    return Advice.MEND_THE_COMPARISON if all(math.isnan(one.ratio) for one in findings) else None


def measure_more(analysis: Analysis, summary: Summary, sign: int) -> MeasureMore | None:
    if summary.finding.verdict is not Verdict.INCONCLUSIVE or not summary.finding.is_firm:
        return None
    return MeasureMore(summary, sample_size(analysis, summary), analysis.in_one_boot(summary), sign)


def after_a_cost(sides: Sides, lead: WorkResult, has_effects: bool, store: str | None) -> NextStep:
    """The advice where the mitigations were shown to cost. It depends on what kind they are."""
    changes = {name for config in sides.configs for name in config.changes}
    if changes and changes <= {f"env {name}" for name in BUILD_VARIABLES}:
        return Advice.WEIGH_THE_BUILD
    if changes and all(name.startswith("process ") for name in changes):
        return Advice.WEIGH_THE_SWITCH
    factors = {name for config in sides.configs for name in config.factors}
    if not has_effects and 1 not in (len(changes), len(factors)):
        return Advice.FIND_THE_CAUSE
    if not store or not any(machine.flaws for machine in sides.machines):
        return SeeWhatMayGo()
    hosts = lead.group.series[lead.members[0]].values("host")
    is_one_of_several = len(hosts) == 1 and len({machine.host for machine in sides.machines}) > 1
    return SeeWhatMayGo(store, hosts[0] if is_one_of_several else None)
