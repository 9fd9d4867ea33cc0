"""A recommendation in words and as a frame."""

import html
import textwrap

import pandas as pd

from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._model.devices import short_names, shortened
from spectrebench._model.text_table import TextTable, notebook_html
from spectrebench._model.units import show_change
from spectrebench._model.words import joined, listing
from spectrebench._recommend import exposure_words
from spectrebench._recommend.advice import Cost, ProtectionAdvice
from spectrebench._recommend.gaps import Assessment, Gap
from spectrebench._recommend.protection.decisions import Decision
from spectrebench._system.catalogue import Vector

_LACKS, _UNKNOWN = "This machine LACKS protection that you need:", "This is UNKNOWN, so do not take it for safe:"
_NOT_MEASURED = "not measured"
_COLUMNS = (
    "mitigation",
    "decision",
    "reason",
    "parameters",
    "exposes",
    "cves",
    "cost",
    "ratio",
    "ci_low",
    "ci_high",
    "verdict",
    "opt_in",
    "source",
)
_ONLY_WHO_ASKS = "It is opt-in: among programs, it covers only those that ask for it, by prctl or seccomp."
SIBLINGS_LEFT_OUT = "With no_cross_thread, what code can read from the other thread of its core is not reported."
_CHANGE_NOTHING = "Nothing may go, so add nothing to the kernel's command line."
_WIDTH = 110


def _on(group: Group | None) -> str:
    """Where a figure was measured, such as ` on db1`."""
    return shortened(f" on {group.label}", short_names(group.key)) if group and group.label else ""


def _cost(cost: Cost | None) -> str:
    if cost is None:
        return _NOT_MEASURED
    finding = cost.overall.finding
    interval = phrases.interval(finding)
    text = f"{show_change(finding.ratio)} ({joined(interval, finding.verdict)})"
    if not cost.is_shown and not cost.is_nothing:
        text = f"inconclusive, at {show_change(finding.ratio)} ({interval or 'no interval'})"
    if cost.slowed and not finding.verdict.is_loss:
        worst = min(cost.slowed, key=lambda one: one.finding.ratio)
        text += f", and {show_change(worst.finding.ratio)} in {worst.response.label}"
        if worst.response.group is not cost.overall.response.group:
            text += _on(worst.response.group)
    return f"{text}, measured together as {' and '.join(cost.mitigations)}" if len(cost.mitigations) > 1 else text


def _decision(decision: Decision) -> str:
    return "drop" if decision.parameters else "keep"


def _reason(decision: Decision) -> str:
    if decision.needed_by:
        return f"the protection against {listing(map(exposure_words.name, decision.needed_by))} is built on it"
    return decision.why.value


def frame(advice: ProtectionAdvice) -> pd.DataFrame:
    rows: list[dict[str, object]] = []
    for decision in advice.decisions:
        entry, cost = decision.mitigation, advice.costs.get(decision.mitigation.name)
        row: dict[str, object] = {
            "mitigation": entry.name,
            "decision": _decision(decision),
            "reason": _reason(decision),
            "parameters": " ".join(decision.parameters),
            "exposes": entry.exposes,
            "cves": " ".join(entry.cves),
            "cost": _cost(cost),
            "opt_in": decision.covers_only_who_asks,
            "source": str(entry.source),
        }
        if cost:
            finding = cost.overall.finding
            row |= {"ratio": finding.ratio, "ci_low": finding.ci_low, "ci_high": finding.ci_high}
            row["verdict"] = finding.verdict.value
        rows.append(row)
    for name in advice.uncatalogued:
        words = {
            "reason": "it is not in the catalogue",
            "exposes": "Not known.",
            "cost": _NOT_MEASURED,
            "opt_in": False,
        }
        rows.append({"mitigation": name, "decision": "keep", "parameters": "", "cves": "", "source": "", **words})
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def gain(advice: ProtectionAdvice) -> str:
    dropped = [decision.mitigation for decision in advice.decisions if decision.parameters]
    if not dropped:
        return ""
    if advice.gain is None:
        return "The gain has not been measured. `spectrebench plan screening` finds what each mitigation costs."
    finding, group = advice.gain, advice.group
    interval = phrases.interval(finding)
    text = f"Expect performance to change by {show_change(finding.ratio)}{_on(group)}"
    text += f" (interval {interval})." if interval else "."
    if not finding.is_firm:
        text += " That is provisional."
    unmeasured = [
        entry.name
        for entry in dropped
        if entry.is_active(advice.assessment.protection.state) and entry.name not in advice.costs
    ]
    if unmeasured and advice.costs:
        text += f" That leaves out {listing(unmeasured)}, which was not measured."
    if any("nosmt" in parameter for parameter in advice.parameters):
        text += " Turning SMT off has a cost of its own, which is not in this figure."
    if group and any(series.emulated for series in group.series):
        text += " The machine was emulated, so this says nothing about hardware."
    return text


def wrapped(line: str, indent: int = 0, hanging: int = 0) -> str:
    first, further = " " * indent, " " * (indent + hanging)
    return textwrap.fill(line, _WIDTH, initial_indent=first, subsequent_indent=further, break_on_hyphens=False)


def _listed_gaps(heading: str, gaps: list[Gap], assessment: Assessment) -> str:
    lines = [heading]
    for remedy, sentences in exposure_words.by_remedy(gaps, assessment).items():
        lines += [*(wrapped(f"- {sentence}", 2, 2) for sentence in sentences), wrapped(remedy, 2)]
    return "\n".join(lines) if gaps else ""


def _gaps(assessment: Assessment) -> str:
    return joined(
        _listed_gaps(_LACKS, assessment.lacking, assessment),
        wrapped(exposure_words.other_remedies(assessment), 2),
        _listed_gaps(_UNKNOWN, assessment.unknown, assessment),
        separator="\n\n",
    )


def _heading(advice: ProtectionAdvice) -> str:
    state, demand = advice.assessment.protection.state, advice.assessment.demand
    machine = joined(state.host, state.cpu.model) or "this machine"
    lines = [f"For {machine}, protecting {listing(sorted(demand.vectors)) or 'no vector'}:"]
    if implied := demand.vectors - demand.asked:
        lines.append(f"That includes {listing(sorted(implied))}, since whoever reads the kernel reads all memory.")
    if demand.vectors == {Vector.CROSS_THREAD}:
        lines.append(
            "By itself, cross_thread leaves the kernel open. Add user_kernel or guest_host if code is hostile."
        )
    if demand.accepts_siblings:
        lines.append(SIBLINGS_LEFT_OUT)
    if advice.measured_elsewhere:
        lines.append("The measurements are from another kind of CPU, so their costs are not used.")
    return "\n".join(lines)


def _rows(advice: ProtectionAdvice) -> list[str]:
    return [
        joined(
            f"{str(row.decision).upper():5} {row.mitigation}, since {row.reason}.",
            wrapped(_ONLY_WHO_ASKS, 6) if row.opt_in else "",
            wrapped(f"Cost: {row.cost}.", 6),
            wrapped(f"Without it: {row.exposes} {row.cves}", 6),
            separator="\n",
        )
        for row in frame(advice).sort_values("decision", kind="stable").itertuples()
    ]


def _variants(advice: ProtectionAdvice) -> str:
    if not advice.variants:
        return ""
    names = listing(" ".join(variant.parameters) for variant in advice.variants)
    return wrapped(
        f"Cheaper forms of what is kept would still protect you, and are in the plan below: {names}. A kernel can be "
        "built without such a form, so ask again once you have booted with one.",
        0,
    )


def _command_line(advice: ProtectionAdvice) -> str:
    if not advice.parameters:
        return "Nothing may go." if advice.assessment.lacking else _CHANGE_NOTHING
    overruling = f"Take {' '.join(advice.overruling)} off it, which asks for the opposite." if advice.overruling else ""
    lines = ("Add this to the kernel's command line:", f"    {' '.join(advice.parameters)}", overruling, gain(advice))
    return joined(*lines, separator="\n")


def text(advice: ProtectionAdvice, plan: str) -> str:
    confirm = f"Nothing has been changed. To confirm it first, run this plan with `spectrebench experiment`:\n\n{plan}"
    return joined(
        _gaps(advice.assessment),
        _heading(advice),
        *_rows(advice),
        _variants(advice),
        _command_line(advice),
        confirm.rstrip() if plan else "",
        separator="\n\n",
    )


def for_a_notebook(advice: ProtectionAdvice, plan: str) -> str:
    def as_it_is(text: str) -> str:
        return f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>' if text else ""

    rows = [
        [
            row.mitigation,
            row.decision,
            joined(f"{row.reason}.", _ONLY_WHO_ASKS if row.opt_in else "", separator=" "),
            row.cost,
            f"{row.exposes} {row.cves}",
        ]
        for row in frame(advice).sort_values("decision", kind="stable").itertuples()
    ]
    parts = [
        as_it_is(_gaps(advice.assessment)),
        f"<p>{html.escape(_heading(advice))}</p>",
        TextTable(
            ("mitigation", "advice", "since", "cost", "without it"), [list(map(str, row)) for row in rows]
        ).html(),
        as_it_is(joined(_variants(advice), _command_line(advice), separator="\n\n")),
        plan
        and f"<details><summary>Nothing has been changed. This plan confirms it.</summary>{as_it_is(plan)}</details>",
    ]
    return notebook_html("".join(parts))
