"""Each test under all configs in one table: narrow for a terminal or a mail, and wide for Markdown."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.findings import Findings
from spectrebench._compare.forms import answer, tables
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Result, Row
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change, show_quantity
from spectrebench._model.verdicts import Verdict
from spectrebench._model.words import joined
from spectrebench._stats.inference import Finding

_SIGNS = {"=": "within the margin", "~": "provisional", "?": "could be noise"}
_GAP, _ROOM_FOR_NAMES, _LONGEST_HEADING = 2, 20, 14


@dataclass
class _Test:
    name: str
    group: Group
    baseline: str = ""
    under: dict[str, Result] = field(default_factory=dict)


def named_results(findings: Findings, all_metrics: bool = False) -> Iterator[tuple[str, Result]]:
    """Each test, the mean of each kind of work where there are several, and the mean of all."""
    analysis = findings.analysis
    for row in analysis.rows if all_metrics else analysis.primary_rows:
        yield phrases.row_name(row), row
    lines: dict[Group, list[WorkResult]] = defaultdict(list)
    for line in findings.lines:
        lines[line.group].append(line)
    has_kinds = {group: len({line.work for line in own}) > 1 for group, own in lines.items()}
    for own in (own for group, own in lines.items() if has_kinds[group]):
        for name, line in zip(answer.line_names(analysis, own), own, strict=True):
            if line.summary and len(line.members) > 1:
                yield f"mean of {name}", line.summary
    counts = Counter((summary.group, summary.config) for summary in analysis.summaries)
    for summary in (summary for summary in analysis.summaries if len(summary.rows) > 1):
        if counts[summary.group, summary.config] == 1:
            yield GEOMETRIC_MEAN, summary
        elif not has_kinds.get(summary.group):
            yield f"{GEOMETRIC_MEAN} of {summary.suite}", summary


def _tests(findings: Findings, all_metrics: bool) -> dict[Group, list[_Test]]:
    tests: dict[Group, dict[tuple[str, bool], _Test]] = defaultdict(dict)
    for name, result in named_results(findings, all_metrics):
        shown = phrases.without_serials(findings.analysis, name)
        test = tests[result.group].setdefault((name, isinstance(result, Row)), _Test(shown, result.group))
        test.under[result.config] = result
        test.baseline = test.baseline or _value(result, 0)
    return {group: list(own.values()) for group, own in tests.items()}


def _value(result: Result, side: int) -> str:
    if not isinstance(result, Row):
        return ""
    return show_quantity(result.values[side], result.series.unit, result.series.metric)


def _configs(findings: Findings, tests: list[_Test]) -> list[str]:
    return [config for config in findings.analysis.configs if any(config in test.under for test in tests)]


def _sign(finding: Finding) -> str:
    if finding.verdict in (Verdict.INCONCLUSIVE, Verdict.UNTESTED):
        return "?"
    return "~" if not finding.is_firm else "=" if finding.verdict is Verdict.EQUIVALENT else ""


def _signed_change(finding: Finding) -> str:
    return "untested" if math.isnan(finding.ratio) else f"{_sign(finding)} {show_change(finding.ratio)}".strip()


def _in_full(finding: Finding) -> str:
    change, span, verdict = tables.short_cells(finding)
    return joined(change, span and f"({span})", verdict, separator=" ")


def _cells(tests: list[_Test], config: str, text: Callable[[Finding], str]) -> list[str]:
    return [text(test.under[config].finding) if config in test.under else "" for test in tests]


def _columns_of_one(findings: Findings, tests: list[_Test], config: str) -> list[list[str]]:
    """Each column begins with its heading."""
    results = [test.under[config] for test in tests]
    figures = zip(tables.short_header(findings.analysis), *(tables.short_cells(one.finding) for one in results))  # noqa: B905
    return [
        [findings.analysis.baseline, *(test.baseline for test in tests)],
        [config, *(_value(result, 1) for result in results)],
        *(list(column) for column in figures if any(column[1:])),
    ]


def _table(tests: list[_Test], columns: list[list[str]], title: str = "", footnote: str = "") -> TextTable:
    header, *rows = zip(["test", *(test.name for test in tests)], *columns, strict=True)
    return TextTable(header, rows, title, footnote)


def _star_note(tests: list[_Test]) -> str:
    return tables.footnote([result.finding for test in tests for result in test.under.values()])


def narrow_tables(findings: Findings, all_metrics: bool, width: int) -> Iterator[TextTable]:
    """A table for each group. Configs that find no room go on in another."""
    analysis = findings.analysis
    for group, tests in _tests(findings, all_metrics).items():
        room = width - min(max(len(test.name) for test in tests), _ROOM_FOR_NAMES)
        place, configs = phrases.without_serials(analysis, group.label), _configs(findings, tests)
        marks = phrases.marks(result for test in tests for result in test.under.values() if isinstance(result, Row))
        subject = configs[0] if len(configs) == 1 else "The change in speed"
        title = joined(f"{subject} against {analysis.baseline}", place, separator=" on ")
        title += f" ({'; '.join(marks)})" if marks else ""
        if len(configs) == 1:
            columns = list(map(_with_folded_heading, _columns_of_one(findings, tests, configs[0])))
            for value_column in (1, 0):  # the verdict matters more than the values
                if sum(map(_width, columns)) > room:
                    del columns[value_column]
            yield _table(tests, columns, title, _star_note(tests))
            continue
        baseline = _with_folded_heading([analysis.baseline, *(test.baseline for test in tests)])
        columns = [_with_folded_heading([config, *_cells(tests, config, _signed_change)]) for config in configs]
        for some in _in_parts(columns, room - _width(baseline)):
            used = {cell[:1] for column in some for cell in column[1:]}
            key = "   ".join(f"{sign} {meaning}" for sign, meaning in _SIGNS.items() if sign in used)
            yield _table(tests, [baseline, *some], title, key)


def _in_parts(columns: list[list[str]], room: int) -> list[list[list[str]]]:
    parts = [columns[:1]]
    for column in columns[1:]:
        if sum(map(_width, [*parts[-1], column])) > room:
            parts.append([])
        parts[-1].append(column)
    return parts


def _with_folded_heading(column: list[str]) -> list[str]:
    """A heading breaks after a _, a + or a -, so that it is little wider than its cells."""
    parts = re.findall(r"[^ _+-]*[ _+-]?", column[0])
    width = max(*map(len, column[1:]), min(max(map(len, parts)), _LONGEST_HEADING))
    lines = [""]
    for part in (piece for whole in parts for piece in textwrap.wrap(whole, width, drop_whitespace=False)):
        if len((lines[-1] + part).rstrip()) > width:
            lines.append("")
        lines[-1] += part
    return ["\n".join(line.rstrip() for line in lines), *column[1:]]


def _width(column: list[str]) -> int:
    return _GAP + max(len(line) for cell in column for line in cell.split("\n"))


def wide_table(findings: Findings, all_metrics: bool) -> TextTable:
    """Every group and config in one table."""
    analysis, groups = findings.analysis, _tests(findings, all_metrics)
    tests = [test for own in groups.values() for test in own]
    configs = _configs(findings, tests)
    if len(configs) == 1:
        columns = _columns_of_one(findings, tests, configs[0])
    else:
        columns = [[analysis.baseline, *(test.baseline for test in tests)]]
        columns += [[config, *_cells(tests, config, _in_full)] for config in configs]
    if len(groups) > 1:
        columns.insert(0, ["where", *(phrases.without_serials(analysis, test.group.label) for test in tests)])
    return _table(tests, columns, footnote=_star_note(tests))
