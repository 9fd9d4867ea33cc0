"""A whole comparison for a terminal, for Markdown and for a notebook: the short answer, or every detail."""

import html
import textwrap

from spectrebench._compare.findings import Findings
from spectrebench._compare.forms import answer, causes, sentences, tables
from spectrebench._compare.forms import narrow as side_by_side
from spectrebench._compare.view import phrases, warnings
from spectrebench._model.text_table import TextTable, escape_markdown, notebook_html, printable
from spectrebench._model.words import joined

_TERMINAL = 80


def paragraph(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def narrow_parts(findings: Findings, all_metrics: bool, width: int) -> tuple[list[TextTable], list[TextTable]]:
    """The answer's own table, unless it would only repeat the one table of tests, and the tables behind it."""
    if findings.is_screening and not all_metrics:
        return [answer.words(findings).table], causes.short_tables(findings)
    tests = list(side_by_side.narrow_tables(findings, all_metrics, width))
    is_a_repeat = len(tests) == 1 and len(findings.analysis.configs) == 2 and len(findings.lines) == 1
    return [] if is_a_repeat or not findings.answer.lines else [answer.words(findings).table], tests


def key_lines(said: answer.Words) -> list[str]:
    return [f"{config}: {meaning}" for config, meaning in said.key.items()]


def text(findings: Findings, all_metrics: bool, details: bool) -> str:
    """The answer comes last, where a terminal leaves it in sight."""
    said = answer.words(findings)
    own, tests = narrow_parts(findings, all_metrics, _TERMINAL)
    behind = [table.narrow(_TERMINAL) for table in tests]
    if details:
        behind = [*(table.text() for table in _detailed_tables(findings, all_metrics)), printable(_details(findings))]
    parts = [
        *behind,
        *(paragraph(alarm, _TERMINAL) for alarm in warnings.kexec_warnings(findings.analysis)),
        paragraph(said.headline, _TERMINAL),
        *(table.narrow(_TERMINAL) for table in own),
        "\n".join(paragraph(line, _TERMINAL) for line in key_lines(said)),
        joined(
            paragraph(said.remarks_and_marks, _TERMINAL),
            paragraph(said.step.text, _TERMINAL),
            said.step.command and f"  {printable(said.step.command)}",
            separator="\n",
        ),
    ]
    return joined(*parts, separator="\n\n")


def markdown(findings: Findings, all_metrics: bool, details: bool) -> str:
    said = answer.words(findings)
    shown = [
        said.table if findings.is_screening and not all_metrics else side_by_side.wide_table(findings, all_metrics)
    ]
    notes = [*key_lines(said), *warnings.warnings(findings)]
    parts = [
        *map(escape_markdown, warnings.kexec_warnings(findings.analysis)),
        f"**{escape_markdown(said.headline)}** {escape_markdown(said.remarks_and_marks)}",
        *(table.markdown() for table in (_detailed_tables(findings, all_metrics) if details else shown)),
        *map(escape_markdown, _details(findings).splitlines() if details else []),
        "\n".join(f"- {escape_markdown(note)}" for note in notes),
    ]
    return joined(*parts, separator="\n\n")


def notebook(findings: Findings) -> str:
    said = answer.words(findings)
    behind = causes.short_tables(findings) if findings.is_screening else [side_by_side.wide_table(findings, False)]
    notes = [*key_lines(said), *(text for text in warnings.warnings(findings) if text not in said.alarms)]
    parts = [
        *(f"<p><strong>Warning.</strong> {html.escape(alarm)}</p>" for alarm in said.alarms),
        f"<p><strong>{html.escape(said.headline)}</strong></p>",
        said.table.html(),
        f"<p>{html.escape(joined(said.remarks_and_marks, said.step.text, separator=' '))} ",
        f"<code>{html.escape(said.step.command)}</code></p>" if said.step.command else "</p>",
        f"<ul>{''.join(f'<li>{html.escape(note)}</li>' for note in notes)}</ul>",
        f"<details><summary>Each test</summary>{''.join(table.html() for table in behind)}</details>",
    ]
    return notebook_html("".join(parts))


def _details(findings: Findings) -> str:
    analysis = findings.analysis
    cost = sentences.total_of_screening(findings) if findings.is_screening else sentences.each_summary(findings)
    lines = [cost, causes.responsible(findings), causes.next_experiment(findings.follow_up)]
    return phrases.without_serials(analysis, joined(*lines, separator="\n"))


def _detailed_tables(findings: Findings, all_metrics: bool) -> list[TextTable]:
    analysis, found = findings.analysis, []
    if all_metrics or not findings.is_screening:
        found += tables.difference_tables(findings.fairness.differences, analysis.baseline)
        found += tables.result_tables(analysis, all_metrics)
    if findings.effects:
        found += causes.effect_tables(findings.effects, workloads=findings.is_screening)
    return [table.retitled(phrases.without_serials(analysis, table.title)) for table in found]
