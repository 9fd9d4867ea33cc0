"""The report's tables, each of whose rows draws its own interval. So a figure and its mark cannot disagree."""

import math
from dataclasses import dataclass, field

from spectrebench._compare.findings import Findings
from spectrebench._compare.forms import causes, tables
from spectrebench._compare.forms import narrow as side_by_side
from spectrebench._compare.judging.results import Result, Row
from spectrebench._compare.view import phrases
from spectrebench._compare.view.titles import readable
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_quantity
from spectrebench._stats.inference import Finding

# Per cent between ticks. A few labels fit a phone without touching.
_STEPS, _MOST_STEPS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000), 4


@dataclass(frozen=True)
class Axis:
    """Changes in per cent, from `low` to `high`."""

    low: float
    high: float

    @classmethod
    def holding(cls, findings: list[Finding], margin: float) -> "Axis":
        """One wild interval runs off the edge, so that it does not squash the rest."""
        drawn = [finding for finding in findings if not math.isnan(finding.ratio)]
        least, most = (pick([1 + sign * margin, *(one.ratio for one in drawn)]) for pick, sign in ((min, -1), (max, 1)))
        ends = [end for one in drawn for end in (one.ci_low, one.ci_high) if not math.isnan(end)]
        slack = max(most - least, 0.05) / 2
        low, high = max(min([least, *ends]), least - slack, 0), min(max([most, *ends]), most + slack, 31)
        padding = (high - low) / 40 + 0.001
        return cls(100 * (low - padding - 1), 100 * (high + padding - 1))

    def at(self, ratio: float) -> float:
        """Per cent of the way along."""
        return round(min(max((100 * (ratio - 1) - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = next(step for step in _STEPS if self.high - self.low <= _MOST_STEPS * step)
        changes = range(step * math.ceil(self.low / step), math.floor(self.high) + 1, step)
        return [(self.at(1 + change / 100), f"{change:+}%" if change else "0") for change in changes]


@dataclass(frozen=True)
class PageRow:
    #: By their headings, the cells that come before the figures.
    names: dict[str, str]
    finding: Finding
    is_mean: bool = False
    #: The cells that follow the verdict.
    extras: dict[str, str] = field(default_factory=dict)
    #: What the filters match.
    config: str = ""
    host: str = ""
    #: A test's name in the store, by which it can be found too.
    stored_name: str = ""

    @property
    def is_interaction(self) -> bool:
        return " x " in self.names.get("factor", "")

    @property
    def figures(self) -> list[str]:
        return tables.short_cells(self.finding)


@dataclass(frozen=True)
class PageTable:
    rows: list[PageRow]
    axis: Axis
    footnote: str

    @property
    def has_intervals(self) -> bool:
        return any(not math.isnan(row.finding.ci_low) for row in self.rows)


def _table(findings: Findings, rows: list[PageRow], footnote: str | None = None) -> PageTable:
    judged = [row.finding for row in rows]
    axis = Axis.holding(judged, findings.analysis.thresholds.margin)
    return PageTable(rows, axis, tables.footnote(judged) if footnote is None else footnote)


def of_the_answer(findings: Findings, said: TextTable) -> PageTable:
    pairs = zip(said.rows, findings.answer.lines, strict=True)
    return _table(findings, [PageRow({"": cells[0]}, line.finding) for cells, line in pairs], said.footnote)


def of_the_tests(findings: Findings) -> tuple[PageTable, PageTable]:
    """The primary metrics with their means, and the other metrics."""
    analysis = findings.analysis
    named = list(side_by_side.named_results(findings, all_metrics=True))
    if analysis.hosts:
        named += [(phrases.row_name(row), row) for row in analysis.hosts.primary_rows]
    places = {result.group: None for _, result in named}
    order = {group: position for position, group in enumerate(places)}
    configs = {config: position for position, config in enumerate(analysis.configs)}
    primary: list[PageRow] = []
    secondary: list[PageRow] = []
    for name, result in sorted(named, key=lambda pair: (order[pair[1].group], configs[pair[1].config])):
        rows = secondary if isinstance(result, Row) and not result.series.primary else primary
        rows.append(_test_row(findings, name, result, has_places=len(places) > 1))
    return _table(findings, primary), _table(findings, secondary)


def _test_row(findings: Findings, name: str, result: Result, has_places: bool) -> PageRow:
    analysis, values = findings.analysis, ["", ""]
    stored = phrases.without_serials(analysis, name)
    if isinstance(result, Row):
        name = readable(result.label) + name.removeprefix(result.label)
        values = [show_quantity(value, result.series.unit, result.series.metric) for value in result.values]
    names = {"test": phrases.without_serials(analysis, name)}
    if has_places:
        names["where"] = phrases.without_serials(analysis, result.group.label)
    if len(analysis.configs) > 2:
        names["config"] = result.config
    extras = {"baseline": values[0], "measured": values[1], "evidence": phrases.evidence(result.finding)}
    hosts = result.group.series[result.members[0]].values("host")
    host = hosts[0] if len(hosts) == 1 else ""
    return PageRow(names, result.finding, not isinstance(result, Row), extras, result.config, host, stored)


def of_the_causes(findings: Findings) -> PageTable:
    effects = causes.shown_effects(findings.effects, findings.is_screening) if findings.effects else []
    shares = {
        (share.cost.response.group, share.cost.response.label, share.cost.name): f"{share.share:.0%}"
        for share in findings.shares
        if not math.isnan(share.share)
    }
    has_places = len({effect.response.group for effect in effects}) > 1
    rows = []
    for effect in effects:
        response = effect.response
        names = {"factor": effect.name, "test": readable(response.label)}
        if has_places:
            names["where"] = phrases.without_serials(findings.analysis, response.group.label)
        extras = {"share of the cost": shares.get((response.group, response.label, effect.name), "")} if shares else {}
        rows.append(PageRow(names, effect.finding, extras=extras))
    return _table(findings, rows)
