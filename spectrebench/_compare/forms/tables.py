"""A comparison's results as tables of text."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spectrebench._compare.caveats.fairness import StateDifference
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Analysis, Result, Row, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change, show_quantity
from spectrebench._model.verdicts import Reason
from spectrebench._model.words import joined
from spectrebench._stats.inference import Finding

FINDING_HEADER = ("change", "interval", "p adj.", "verdict", "basis")
MANY_TESTS_NOTE = f"* Undecided: {Reason.MANY_TESTS}."


def verdict_cell(finding: Finding) -> str:
    """The verdict, with a star where `MANY_TESTS_NOTE` explains it."""
    return f"{finding.verdict}*" if finding.reason is Reason.MANY_TESTS else finding.verdict.value


def footnote(findings: Sequence[Finding]) -> str:
    return MANY_TESTS_NOTE if any(finding.reason is Reason.MANY_TESTS for finding in findings) else ""


def short_header(analysis: Analysis) -> list[str]:
    return ["change", f"{phrases.percent(analysis.thresholds.confidence)} interval", "verdict"]


def short_cells(finding: Finding) -> list[str]:
    return [show_change(finding.ratio), phrases.interval(finding.ci_low, finding.ci_high), verdict_cell(finding)]


def finding_cells(finding: Finding) -> list[str]:
    p_value = ""
    if not math.isnan(finding.p_adjusted):
        p_value = "<0.001" if finding.p_adjusted < 0.001 else f"{finding.p_adjusted:.3f}"
    change, interval, verdict = short_cells(finding)
    return [change, interval, p_value, verdict, phrases.evidence(finding)]


def result_tables(analysis: Analysis, all_metrics: bool) -> list[TextTable]:
    """For each group and config, its workloads above its summaries. Pooled hosts' own tables follow."""
    results: dict[tuple[Group, str], list[Result]] = defaultdict(list)
    for row in analysis.rows if all_metrics else analysis.primary_rows:
        results[row.group, row.config].append(row)
    for summary in analysis.summaries:
        results[summary.group, summary.config].append(summary)
    tables = [_result_table(analysis.baseline, together) for together in results.values()]
    return tables + (result_tables(analysis.hosts, all_metrics) if analysis.hosts else [])


def _result_table(baseline: str, results: list[Result]) -> TextTable:
    several_summaries = sum(isinstance(result, Summary) for result in results) > 1
    has_times = any(phrases.is_time(result) for result in results)
    rows = []
    for result in results:
        if isinstance(result, Row):
            values = (show_quantity(value, result.series.unit, result.series.metric) for value in result.values)
            cells = [phrases.row_name(result), *values]
        else:
            cells = [f"{GEOMETRIC_MEAN} of {result.suite}" if several_summaries else GEOMETRIC_MEAN, "", ""]
        cells += finding_cells(result.finding)
        if has_times:
            cells.append(phrases.as_time(result.finding.ratio) if phrases.is_time(result) else "")
        rows.append(cells)
    config = results[0].config
    title = joined(f"{config} against {baseline}", results[0].group.label, separator=" on ")
    if marks := phrases.marks(result for result in results if isinstance(result, Row)):
        title += f" ({'; '.join(marks)})"
    header = ["workload", baseline, config, *FINDING_HEADER, *(["takes"] if has_times else [])]
    return TextTable(header, rows, title, footnote([result.finding for result in results]))


def difference_tables(differences: Sequence[StateDifference], baseline: str) -> list[TextTable]:
    """What differed in the mitigation state. Groups that agree share a table."""
    lines: dict[tuple[str, Group], list[tuple[str, ...]]] = defaultdict(list)
    for one in differences:
        texts = (text or "not reported" for text in (one.in_baseline, one.in_config))
        lines[one.config, one.group].append((one.name, *texts))
    places: dict[tuple[str, tuple[tuple[str, ...], ...]], list[str]] = defaultdict(list)
    for (config, group), rows in lines.items():
        places[config, tuple(rows)].append(group.label)
    groups_disagree = len(places) > len({config for config, _ in places})
    tables = []
    for (config, cells), labels in places.items():
        title = "What differed in the mitigation state"
        if groups_disagree:
            title += f" on {'; '.join(labels)}"
        tables.append(TextTable(("", baseline, config), cells, title))
    return tables
