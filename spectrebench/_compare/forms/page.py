"""A comparison as one self-contained HTML page."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from spectrebench import __version__
from spectrebench._compare.charts.saving import SIGNATURE
from spectrebench._compare.findings import Findings
from spectrebench._compare.forms import answer, causes, report_rows, tables
from spectrebench._compare.forms import pictures as report_charts
from spectrebench._compare.judging.precision import MORE_BOOTS
from spectrebench._compare.view import phrases, warnings
from spectrebench._model.text_table import TextTable
from spectrebench._model.verdicts import Basis
from spectrebench._model.words import joined

#: A report with more rows than this gets a way to find and sort tests.
_LONG = 15
_MOST_MACHINES = 40


def _beside_this(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def page(findings: Findings, title: str | None, is_redacted: bool = False) -> str:
    analysis, said = findings.analysis, answer.words(findings)
    tests, other_metrics = report_rows.of_the_tests(findings)
    script = _beside_this("report.js") if len(tests.rows) > _LONG else ""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(_beside_this("report.html")).render(
        signature=f"{SIGNATURE} {__version__}",
        style=_beside_this("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        title=title,
        said=said,
        machine=_lead_machine(findings),
        is_redacted=is_redacted,
        answer=report_rows.of_the_answer(findings, said.table),
        tests=tests,
        other_metrics=other_metrics,
        effects=report_rows.of_the_causes(findings),
        about_effects=joined(
            findings.effects and causes.not_additive(findings.effects),
            causes.next_experiment(findings.follow_up),
            separator=" ",
        ),
        pictures=report_charts.pictures(analysis),
        warnings=[warning for warning in warnings.warnings(findings) if warning not in said.alarms],
        differences=tables.difference_tables(findings.fairness.differences, analysis.baseline),
        advice=_advice(findings),
        baseline=analysis.baseline,
        confidence=phrases.percent(analysis.thresholds.confidence),
        margin=analysis.thresholds.margin,
        margin_text=phrases.percent(analysis.thresholds.margin),
        bases={row.finding.basis.value for row in tests.rows},
        machines=_machines(findings),
    )


def _lead_machine(findings: Findings) -> str:
    """Empty where there are several."""
    machines = findings.sides.machines
    if len({machine.host for machine in machines}) != 1:
        return ""
    kernels = {machine.kernel for machine in machines}
    return joined(
        machines[0].host,
        machines[0].cpu,
        f"kernel {kernel}" if len(kernels) == 1 and (kernel := kernels.pop()) else None,
    )


def _advice(findings: Findings) -> TextTable:
    rows = []
    for reach in findings.reaches:
        summary = reach.summary
        name = phrases.without_serials(findings.analysis, joined(summary.config, summary.group.label, summary.suite))
        noun = "hosts" if summary.finding.basis is Basis.HOSTS else "boots"
        rows.append([name, *(f"{loss:.1%}" for loss in (reach.now, *reach.with_more)), noun])
    header = ("summary", "now", *(f"with {count} a side" for count in MORE_BOOTS), "counting")
    return TextTable(header, rows, "The smallest loss that would show four times in five")


def _machines(findings: Findings) -> list[TextTable]:
    found = []
    for machine in findings.sides.machines[:_MOST_MACHINES]:
        facts = {name: getattr(machine, name) for name in ("cpu", "microcode", "kernel", "cmdline", "governor")}
        rows = [(name, str(text)) for name, text in (facts | dict(machine.flaws)).items() if text is not None]
        if rows:
            found.append(TextTable(("", ""), rows, f"{machine.config} on {machine.host or 'an unnamed host'}"))
    return found
