"""Which lines a busy reader is shown, and which of them leads."""

import math
from dataclasses import dataclass

from spectrebench._compare.answer.work_results import WorkResult, for_each_test
from spectrebench._compare.causes.design import FactorDesign
from spectrebench._compare.judging.results import Analysis, Row
from spectrebench._model.verdicts import Verdict

MOST_LINES = 10


@dataclass(frozen=True)
class Answer:
    #: Applications come first.
    lines: list[WorkResult]
    #: The one that the headline speaks of. None where only controls were measured.
    lead: WorkResult | None
    #: How many lines found no room.
    left_out: int
    #: A test that loses more than the lead's mean shows.
    worst_test: Row | None
    #: The number of hosts and drives, where one of so many could show the lead's change by chance. Otherwise 0.
    chances: int
    #: The tests without a ratio, where the lead has one.
    unjudged: list[Row]


def choose(analysis: Analysis, every: list[WorkResult], design: FactorDesign | None) -> Answer:
    lines = _fitting(every, design)
    tests = [part for line in lines for part in for_each_test(line)]
    shown = tests if len(tests) <= MOST_LINES else lines
    if not shown:
        return Answer([], None, 0, None, 0, [])
    lead = min(shown, key=_news)
    ordered = sorted(shown, key=lambda line: (not line.work.is_application, _loss(line)))
    unjudged = [row for row in analysis.primary_rows if math.isnan(row.finding.ratio) and lead.finding.ratio > 0]
    worst_test, chances = _worst_test(lead, every), _chances(analysis, lead, every)
    return Answer(ordered, lead, len(every) - len(lines), worst_test, chances, unjudged)


def _loss(line: WorkResult) -> float:
    return math.inf if math.isnan(line.finding.ratio) else line.finding.ratio


def _news(line: WorkResult) -> tuple[int, bool, float]:
    """A loss comes before a doubt, and that before good news. Within each, an application comes first."""
    verdict = line.finding.verdict
    is_open = verdict in (Verdict.INCONCLUSIVE, Verdict.UNTESTED) and not math.isnan(line.finding.ratio)
    ranks = [verdict is Verdict.SLOWER, verdict.is_loss, is_open and line.finding.ratio < 1, verdict.is_change, is_open]
    return [*ranks, not math.isnan(line.finding.ratio), True].index(True), not line.work.is_application, _loss(line)


def _fitting(lines: list[WorkResult], design: FactorDesign | None) -> list[WorkResult]:
    """Too many lines are thinned: to one config, then to each kind's worst place, and then to the chief news."""
    if len(lines) > MOST_LINES and len({line.work for line in lines}) > 1:
        config = _main_config(lines, design)
        lines = [line for line in lines if line.config == config]
    if len(lines) <= MOST_LINES:
        return lines
    worst_places = {(line.work, line.config): line for line in sorted(lines, key=_news, reverse=True)}
    if len(worst_places) > 1:
        lines = list(worst_places.values())
    return sorted(lines, key=_news)[:MOST_LINES]


def _main_config(lines: list[WorkResult], design: FactorDesign | None) -> str | None:
    """The one with every factor on, which is what users run. Without it, the one that brings the chief news."""
    all_on = design.configs_with((True,) * len(design.factors)) if design else []
    return min([line for line in lines if line.config in all_on] or lines, key=_news).config


def _worst_test(lead: WorkResult, every: list[WorkResult]) -> Row | None:
    """A mean can hide a loss. Where the lead shows none, any other line's may be the hidden one."""
    among = [lead] if lead.finding.verdict.is_loss else every
    losing = (row for line in among if len(line.rows) > 1 for row in line.rows if row.finding.verdict.is_loss)
    return min(losing, key=lambda row: row.finding.ratio, default=None)


def _chances(analysis: Analysis, lead: WorkResult, every: list[WorkResult]) -> int:
    """Each host and drive is judged by itself, and the lead is the pick of them all."""
    count, finding = len({line.group for line in every}), lead.finding
    is_doubtful = finding.verdict.is_change and count > 1 and finding.p_adjusted * count > analysis.thresholds.alpha
    return count if is_doubtful else 0
